package lbr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/internal/sentinel"
)

// ErrOtherBuild reports an attempt to add the counts of one build to those of another.
// It is the same error as those of its name in packages mmap and profgen.
var ErrOtherBuild = sentinel.ErrOtherBuild

// An Origin says which build some [Counts] are of, and what they count. It keeps them from
// being added to the counts of another build or unit, and from being applied to another
// build. It is a plain value, and an empty field means unknown.
type Origin struct {
	_ [0]func()
	// Build identifies the binary whose addresses were counted.
	Build Build
	// Binary is the base name of that binary's file. It is for people, and does not
	// identify the binary.
	Binary string
	// Events are the names of the events that were sampled, such as "cycles:u".
	Events []string
	// Unit is what a count of 1 stands for.
	Unit Unit
}

// A Build identifies one build of a binary, stripped or not. It is the GNU build id
// in lower-case hexadecimal, or for a binary without one "code-" and a hash of its
// code. The BuildKey method of an *elfload.File returns it.
type Build string

// A Unit is what a count of 1 stands for. A sampled address counts as many events as its
// sample stands for, so the name of any event can be a Unit.
type Unit string

// The usual units.
const (
	UnitExecutions  Unit = "executions"  // seen in branch stacks, whatever event set those off
	UnitNanoseconds Unit = "nanoseconds" // of a clock
	UnitCycles      Unit = "cycles"      // of a processor
	UnitSamples     Unit = "samples"     // of a nameless event whose periods were not recorded
)

// Origin returns what the counts are of, with its Events sorted. It is unknown unless
// it has been set, as package profgen does for all that it counts.
func (c *Counts) Origin() Origin {
	o := c.origin
	o.Events = slices.Clone(o.Events)
	return o
}

// SetOrigin says what the counts are of.
func (c *Counts) SetOrigin(o Origin) {
	o.Events = slices.Compact(slices.Sorted(slices.Values(o.Events)))
	c.origin = o
}

// checkMerge returns why other's counts cannot be added to c's, or nil.
func (c *Counts) checkMerge(other *Counts) error {
	ours, theirs := c.origin, other.origin
	switch {
	case differ(ours.Build, theirs.Build):
		return sentinel.New(ErrOtherBuild,
			fmt.Sprintf("counts of %s and of another build, %s, do not add up", theirs.describe(), ours.describe()))
	case differ(ours.Unit, theirs.Unit):
		return sentinel.New(ErrKindMismatch,
			fmt.Sprintf("counts in %s and in %s do not add up", theirs.Unit, ours.Unit))
	case c.addressesOnly != other.addressesOnly && c.Len() > 0 && other.Len() > 0:
		return ErrKindMismatch
	}
	return nil
}

// differ reports whether two values are both known, and not the same.
func differ[T Build | Unit](a, b T) bool { return a != "" && b != "" && a != b }

func (o Origin) describe() string {
	if o.Binary == "" {
		return string(o.Build)
	}
	return fmt.Sprintf("%s (%s)", o.Binary, o.Build)
}

// mergeOrigin gives c what either knows of the origin, whichever comes first.
func (c *Counts) mergeOrigin(other *Counts) {
	ours, theirs := c.origin, other.origin
	c.SetOrigin(Origin{
		Build:  cmp.Or(ours.Build, theirs.Build),
		Binary: cmp.Or(min(ours.Binary, theirs.Binary), ours.Binary, theirs.Binary),
		Events: slices.Concat(ours.Events, theirs.Events),
		Unit:   cmp.Or(ours.Unit, theirs.Unit),
	})
}
