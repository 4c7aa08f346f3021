package fit

import (
	"fmt"
	"math"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/enumtext"
)

// A Report says how much of a profile still applies. It is plain data, and encodes as JSON.
//
// Weights are in the profile's own unit. That of a sample profile is the sum of the counts
// of its lines, and that of a Go profile the sum of its calls as the compiler weighs them.
type Report struct {
	_ [0]func()

	// Kind says whether the profile was matched by lines, by probes or by calls.
	Kind Kind `json:"kind"`
	// Share is Fitting divided by Total: from 0 to 1.
	Share float64 `json:"share"`
	// Total is the profile's weight, and Fitting the part of it that still applies.
	Total   uint64 `json:"total"`
	Fitting uint64 `json:"fitting"`
	// Unchecked is the part of Fitting that is only assumed to fit. The binaries have its
	// functions, but no lines of them to compare.
	Unchecked uint64 `json:"unchecked"`
	// Stale has each function that loses weight, the largest loss first, and then by name.
	// The losses add up to Total minus Fitting.
	Stale []Function `json:"stale"`
	// Notes are sentences for people, such as a likely cause. Their wording may change.
	Notes []string `json:"notes,omitempty"`
}

// A Function is a function of which some or all samples no longer apply. It is plain data.
type Function struct {
	_ [0]func()

	// Name is the linkage name. If the profile has only its hash, and the binaries
	// do not have the function, it is that hash in decimal.
	Name   string `json:"name"`
	Reason Reason `json:"reason"`
	// Lost is the weight that is lost through this function. It includes that of
	// inlinees which the compiler can no longer find.
	Lost uint64 `json:"lost"`
	// Line is, for [Moved], the first place that loses weight, as the profile has it: an
	// offset from the function's first line, or the index of a probe.
	Line int `json:"line,omitempty"`
	// Shift is the number of lines by which that place has moved down, or up if it is
	// negative. It is 0 if the place was not found again.
	Shift int `json:"shift,omitempty"`
}

// A Kind is the way in which a profile names places in a function. Values may be added.
type Kind uint8

// The kinds of profile.
const (
	Lines   Kind = iota // a sample profile by line offsets
	Probes              // a sample profile by pseudo probes
	GoCalls             // a pprof profile, of which Go's compiler reads the calls
)

var kindNames = []string{"lines", "probes", "go calls"}

// String returns the kind in words, which do not change.
func (k Kind) String() string { return enumtext.Name(k, kindNames) }

// MarshalText returns the same words as String.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (k *Kind) UnmarshalText(text []byte) error { return enumtext.Parse(k, kindNames, text) }

// A Reason says why samples no longer apply. The zero value is no reason. Values may be added.
type Reason uint8

// The reasons.
const (
	_               Reason = iota
	Gone                   // no binary has the function: it was renamed or removed
	ChecksumChanged        // the function's control flow has changed since its probes were counted
	Moved                  // lines or call sites are no longer where the profile has them
)

var reasonNames = []string{"none", "gone", "checksum changed", "moved"}

// String returns the reason in words, which do not change.
func (r Reason) String() string { return enumtext.Name(r, reasonNames) }

// MarshalText returns the same words as String.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (r *Reason) UnmarshalText(text []byte) error { return enumtext.Parse(r, reasonNames, text) }

// The most that String shows.
const (
	maxShown     = 10  // functions
	maxNameWidth = 100 // characters
)

// String returns the share and the ten functions that lose most, demangled, in lines
// for people. Its wording may change.
func (r *Report) String() string {
	var b strings.Builder
	// Rounding down never shows a bound as met when it is missed.
	const nudge = 1e-9 // keeps 0.29 from becoming 28.9%
	fmt.Fprintf(&b, "%.1f%% of the profile fits, by %v\n", math.Floor(r.Share*1000+nudge)/10, r.Kind)
	shown := r.Stale[:min(len(r.Stale), maxShown)]
	for _, f := range shown {
		fmt.Fprintf(&b, "  %6s  %s: %s\n", percentage(f.Lost, r.Total), shortName(f.Name), f.explain(r.Kind))
	}
	if rest := r.Stale[len(shown):]; len(rest) > 0 {
		var lost uint64
		for _, f := range rest {
			lost += f.Lost
		}
		fmt.Fprintf(&b, "  %6s  in %d more\n", percentage(lost, r.Total), len(rest))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "  note: %s\n", note)
	}
	return b.String()
}

func (f *Function) explain(kind Kind) string {
	switch {
	case f.Reason != Moved:
		return f.Reason.String()
	case kind == Probes:
		return fmt.Sprintf("call sites moved (probe %d)", f.Line)
	case f.Shift == 0:
		return fmt.Sprintf("lines or call sites moved (offset %d has changed)", f.Line)
	}
	return fmt.Sprintf("lines or call sites moved (offset %d is now %d)", f.Line, f.Line+f.Shift)
}

func percentage(part, total uint64) string {
	percent := 100 * float64(part) / float64(max(total, 1))
	if percent < 0.05 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", percent)
}

func shortName(name string) string {
	const ellipsis = "..."
	shown := []rune(elfload.Demangle(withoutUniqueSuffix(name)))
	if len(shown) <= maxNameWidth {
		return string(shown)
	}
	return string(shown[:maxNameWidth-len(ellipsis)]) + ellipsis
}
