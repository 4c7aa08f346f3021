package profgen

import (
	"errors"

	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
)

// Why a binary gets no profile. The errors that wrap these say what the
// recordings do hold, and what to do. Errors of reading wrap those of packages
// perf, elfload and lbr instead, which all match the root package's.
var (
	// ErrNoSamples reports that nothing of the binary was sampled.
	ErrNoSamples = symtab.ErrNoSamples
	// ErrOtherBuild reports samples of a file with the binary's name, but with
	// another build id, or that was replaced by the binary.
	ErrOtherBuild = mmap.ErrOtherBuild
	// ErrMismatch reports samples or counts that do not fit the binary's
	// instructions, where no build id could tell.
	ErrMismatch = errors.New("the samples do not fit the binary")
	// ErrNoBranches reports that [CountOptions.RequireBranches] was not met, or
	// branch stacks that must have been filtered though no filter is stated.
	ErrNoBranches = count.ErrNoBranches
	// ErrNoEvent reports that a recording lacks the [CountOptions.Event] or the Events.
	ErrNoEvent = count.ErrNoEvent
	// ErrTooFewUsed reports that [CountOptions.MinUsed] was not met.
	ErrTooFewUsed = errors.New("too few samples were used")
)
