package profdata

import (
	"fmt"
	"slices"
)

// A Report says what became of a merge's inputs. It is plain data.
type Report struct {
	_ [0]func()

	// Merged counts the inputs that were added.
	Merged int

	// Empty has the paths of inputs of no bytes, which a program leaves when it
	// is killed. They are passed over, as by llvm-profdata.
	Empty []string

	// Failed has the inputs that [MergeOptions.SkipBadInputs] passed over.
	Failed []*InputError

	// Omissions are the parts that were left out of inputs that were added.
	Omissions []Omission

	// Conflicts are in the order in which they came up.
	Conflicts []Conflict

	// Saturated has the sorted names of the functions in which a counter
	// stopped at [MaxCount].
	Saturated []string
}

// A ConflictKind says how two functions of one name differ. More may be added.
type ConflictKind int

// The kinds of conflicts. After a HashConflict the profile has both functions,
// and a compiler takes the one that matches its source. After any other it has
// only the first.
const (
	HashConflict    ConflictKind = iota
	CounterConflict              // in the number of counters, or in having [Hot] or [Warm] for counts
	BitmapConflict               // in the size of the bitmap
	SiteConflict                 // in the number of value sites
)

// String returns what differs, such as "hash".
func (k ConflictKind) String() string {
	if names := [...]string{"hash", "counters", "bitmap size", "value sites"}; k >= 0 && int(k) < len(names) {
		return names[k]
	}
	return fmt.Sprintf("ConflictKind(%d)", int(k))
}

// A Conflict is a function that differs between inputs, usually because they
// come from different builds. The counts of the two are never mixed. It is plain
// data.
type Conflict struct {
	_ [0]func()

	Kind ConflictKind
	Name string
	Hash uint64 // in the input at Path

	FirstPath string // the input that had the name first
	Path      string // the first input to differ from it in this way

	// LeftOut is how many records of the function are not in the sum.
	LeftOut int
}

// String describes the conflict and its outcome, on one line.
func (c Conflict) String() string {
	outcome := "both are kept, apart"
	if c.Kind != HashConflict {
		outcome = fmt.Sprintf("records left out: %d", c.LeftOut)
	}
	return fmt.Sprintf("%s: function %q differs in its %v from the one in %s; %s",
		c.Path, c.Name, c.Kind, c.FirstPath, outcome)
}

type conflictKey struct {
	functionKey
	kind ConflictKind
}

// differs compares functions of one name and hash.
func (fn *Function) differs(other *Function) (ConflictKind, bool) {
	a, b := &fn.Sites, &other.Sites
	switch {
	case len(fn.Counters) != len(other.Counters) || fn.hasPseudoCount() != other.hasPseudoCount():
		return CounterConflict, true
	case len(fn.Bitmap) != len(other.Bitmap):
		return BitmapConflict, true
	case len(a.Calls) != len(b.Calls) || len(a.Sizes) != len(b.Sizes) || len(a.VTables) != len(b.VTables):
		return SiteConflict, true
	}
	return 0, false
}

// conflict records that fn differs from first, once however often it does.
func (m *Merger) conflict(kind ConflictKind, path string, fn *Function, first *sum) {
	key := conflictKey{functionKey{fn.Name, fn.Hash}, kind}
	i, ok := m.reported[key]
	if !ok {
		i = len(m.conflicts)
		m.reported[key] = i
		c := Conflict{Kind: kind, Name: fn.Name, Hash: fn.Hash, FirstPath: first.path, Path: path}
		m.conflicts = append(m.conflicts, c)
	}
	if kind != HashConflict {
		m.conflicts[i].LeftOut++
	}
}

// Report returns what the merger has met so far.
func (m *Merger) Report() *Report {
	r := &Report{Merged: m.added, Omissions: slices.Clone(m.omissions), Conflicts: slices.Clone(m.conflicts)}
	for _, s := range m.functions {
		if s.saturated {
			r.Saturated = append(r.Saturated, s.Name)
		}
	}
	slices.Sort(r.Saturated)
	r.Saturated = slices.Compact(r.Saturated)
	return r
}
