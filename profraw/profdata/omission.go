package profdata

import "fmt"

// An OmissionKind says why counts were left out. More may be added.
type OmissionKind int

// The kinds of omissions.
const (
	// OverwrittenFunction is a function with a counter over
	// [github.com/pgokit/pgokit/profraw.MaxCounter], which
	// [ReadOptions.SkipOverwritten] left out.
	OverwrittenFunction OmissionKind = iota

	// UnclaimedCounts are counts of a counters-only profile that belong to no
	// function that its binary describes.
	UnclaimedCounts
)

// String returns the kind's name, such as "overwritten function".
func (k OmissionKind) String() string {
	names := [...]string{"overwritten function", "unclaimed counts"}
	if k >= 0 && int(k) < len(names) {
		return names[k]
	}
	return fmt.Sprintf("OmissionKind(%d)", int(k))
}

// An Omission is a part of a raw profile that was left out, while the rest was
// read. It is plain data.
type Omission struct {
	_ [0]func()

	Kind     OmissionKind
	Path     string // of the input, in a [Report]
	Function string // the name of an OverwrittenFunction
	Detail   string // for people
}

// String describes what was left out and why, on one line.
func (o Omission) String() string {
	if o.Path == "" {
		return o.Detail
	}
	return o.Path + ": " + o.Detail
}
