package match

import (
	"fmt"

	"github.com/pgokit/pgokit/internal/arch"
)

// Evidence is how well the samples of a candidate fit its binary's code.
type Evidence struct {
	// Sources are false if they are no branch instructions.
	Sources Check
	// Addresses are those that were sampled. They are false if they begin no
	// instruction, and are looked at only if there are no branches.
	Addresses Check
	Detail
}

// Detail is the evidence that is gathered only where [Candidate.NeedsDetail] says so.
type Detail struct {
	// Distinct has each sampled address once. One hot instruction, which the kernel
	// may have patched, proves little.
	Distinct Check
	// Samples has each as often as it was sampled.
	Samples Check
	// Returns are the return addresses of call stacks. They are false if they follow no call.
	Returns Check
	// HasManySources says that the branches have at least [MinSources] different ones.
	HasManySources bool
	// AddressSum is the sum of the different sampled addresses, by which two readings
	// of the same samples are told apart.
	AddressSum uint64
}

// A Check is how many things were held against the code, and how many did not fit.
type Check struct{ All, False uint64 }

// exceeds reports whether more than one part in so many is false.
func (c Check) exceeds(tolerance uint64) bool { return c.False > c.All/tolerance }

func (c Check) falseShare() float64 { return float64(c.False) / float64(max(c.All, 1)) }

// How much of the evidence may be false, as one part in so many.
const (
	// A guess holds only with this little. Interrupts account for a few false sources.
	guessTolerance = 4
	// With more than this, a file of the binary's name is of another build.
	mismatchTolerance = 2
	// With more than this, the user is told that it may be.
	noteTolerance = 20
)

// A finding is a check, and what is wrong with its false part.
type finding struct {
	Check
	fault string
}

func (f finding) String() string { return fmt.Sprintf("%d of %d %s", f.False, f.All, f.fault) }

const (
	falseSources   = "branch sources are no branch instructions"
	falseAddresses = "sampled addresses begin no instruction"
	falseReturns   = "return addresses follow no call"
)

// main returns the finding that a candidate is judged by.
func (e Evidence) main() finding {
	if e.Sources.All > 0 {
		return finding{e.Sources, falseSources}
	}
	return finding{e.Addresses, falseAddresses}
}

// branchesProve reports whether the branches are enough to make a guess hold.
func (e Evidence) branchesProve() bool {
	return e.Sources.All > 0 && !e.Sources.exceeds(guessTolerance)
}

// How many different places must fit to prove a guess. On x86-64 one address in three
// begins an instruction by chance, and one in twenty a branch.
const (
	minDistinct = 12
	MinSources  = 3
)

// provesCode reports whether the samples alone show that they are of the binary's code.
func (c *Case) provesCode() bool {
	if c.Sources.All > 0 {
		return c.branchesProve() && c.HasManySources
	}
	return c.addressesFit() && c.Binary.addressesTell() && c.Distinct.All >= minDistinct
}

func (e Evidence) addressesFit() bool {
	return e.Distinct.False == 0 && !e.Returns.exceeds(guessTolerance)
}

// addressesTell reports whether a sampled address can be false. Where all instructions
// have one size, any address in the code begins one.
func (b *Binary) addressesTell() bool {
	spec, ok := arch.For(b.File.Machine())
	return !ok || spec.Align < spec.MaxInstSize
}
