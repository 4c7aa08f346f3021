// Package estimate turns counts of sampled addresses, which measure time, into
// counts of executions. It is one step from counts to counts, in five parts:
//
//	program.go  gathers the samples and the calls on their stacks, by function
//	live.go     chooses the blocks that may have run
//	model.go    states that their counts are a flow
//	weigh.go    says how far each piece of evidence is to be trusted
//	solve.go    has package flow find the counts, for one group of functions at a time
//
// A block's samples over its number of instructions would be its count, if all
// instructions took the same time. They do not, so that is only evidence. The
// estimate is the likeliest counts in which what enters a block leaves it, and each
// function is entered as often as it is called.
package estimate

import (
	"context"
	"time"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
)

// An Estimate says how often a program's code ran.
type Estimate struct {
	// Counts are as the function that made them says.
	Counts *lbr.Counts
	// WithoutFlow names the functions that were too large or too tangled for a flow.
	WithoutFlow []string
	// CountPerSample is the count at which an instruction is expected to take one sample.
	// It is set only by [Of], and is 0 if the counts are no estimate.
	CountPerSample uint64
}

// Executions makes an estimate from a survey of sampled addresses. The unit is the CPU time
// that counts as one instruction. The counts are flat, with a range for each block that ran, and a
// branch for each call and each direct jump. They are incomplete if the survey's table has an error.
func Executions(ctx context.Context, survey *callstacks.Survey, unit time.Duration) Estimate {
	p, scale := solved(ctx, survey, unit)
	return Estimate{Counts: p.counts(scale), WithoutFlow: p.withoutFlow()}
}

// solved returns the program with its counts, and their scale.
func solved(ctx context.Context, survey *callstacks.Survey, unit time.Duration) (*program, scale) {
	sampled := sampledAddresses(survey.Counts())
	scale := scaleOf(sampled, survey.Counts().Sampling(), unit)
	p := newProgram(survey, sampled, scale)

	// The first solution shows which of the blocks that no sample hit are needed.
	// The second gives the others no share of the flow at all.
	p.chooseBlocks(withDetours)
	p.solve(ctx)
	p.keepBusyBlocks()
	p.chooseBlocks(withoutDetours)
	p.solve(ctx)
	return p, scale
}

func (p *program) withoutFlow() []string {
	var names []string
	for _, f := range p.live {
		if f.hasNoFlow {
			names = append(names, f.name)
		}
	}
	return names
}
