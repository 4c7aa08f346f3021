package lbr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/internal/sentinel"
)

// ErrOtherBuild reports an attempt to add the counts of one build to those of another.
var ErrOtherBuild = errors.New("counts of different builds do not add up")

// An Origin says what some [Counts] are of. With it they cannot be added to counts
// of another build or unit, or be applied to another build. It is a plain value, and
// an empty field means unknown.
type Origin struct {
	_ [0]func()
	// Build is that of the binary whose addresses were counted.
	Build Build
	// Binary is the base name of that binary's file. It identifies nothing.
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

// A Unit is what a count of 1 stands for. Sampled addresses are weighed by their
// periods, so any event's name can be one.
type Unit string

// The usual units.
const (
	Executions  Unit = "executions"  // seen in branch stacks, whatever event set those off
	Nanoseconds Unit = "nanoseconds" // of a clock
	Cycles      Unit = "cycles"      // of a processor
	Samples     Unit = "samples"     // of a nameless event whose periods were not recorded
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
		return fmt.Errorf("%w: these are of %s, and the others of %s",
			ErrOtherBuild, theirs.describe(), ours.describe())
	case c.Len() == 0 || other.Len() == 0:
		return nil
	case c.addressesOnly != other.addressesOnly:
		return ErrKindMismatch
	case differ(ours.Unit, theirs.Unit):
		text := fmt.Sprintf("counts in %s and in %s do not add up", theirs.Unit, ours.Unit)
		return sentinel.New(ErrKindMismatch, text)
	}
	return nil
}

// differ reports whether two values are both known, and not the same.
func differ[T Build | Unit](a, b T) bool { return a != "" && b != "" && a != b }

func (o Origin) describe() string {
	if o.Binary == "" {
		return "build " + string(o.Build)
	}
	return fmt.Sprintf("build %s of %s", o.Build, o.Binary)
}

// mergeOrigin gives c what either knows of the origin, whichever comes first.
func (c *Counts) mergeOrigin(other *Counts) {
	ours, theirs := c.origin, other.origin
	sum := Origin{
		Build:  cmp.Or(ours.Build, theirs.Build),
		Binary: cmp.Or(min(ours.Binary, theirs.Binary), ours.Binary, theirs.Binary),
		Events: slices.Concat(ours.Events, theirs.Events),
		Unit:   cmp.Or(ours.Unit, theirs.Unit),
	}
	// Where nothing was counted, nothing was measured either.
	switch {
	case c.Len() > 0 && other.Len() == 0:
		sum.Events = ours.Events
		sum.Unit = ours.Unit
	case c.Len() == 0 && other.Len() > 0:
		sum.Events = theirs.Events
		sum.Unit = theirs.Unit
	}
	c.SetOrigin(sum)
}
