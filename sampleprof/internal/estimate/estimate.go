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
	// Counts are flat. They have a range for each block that ran, and a branch for each
	// call and each direct jump that was made.
	Counts *lbr.Counts
	// WithoutFlow names the functions that were too large or too tangled for a flow.
	WithoutFlow []string
}

// Executions makes an estimate from a survey of sampled addresses. The unit is the CPU time
// that counts as one instruction. The result is incomplete if the survey's table has an error.
func Executions(ctx context.Context, survey *callstacks.Survey, unit time.Duration) Estimate {
	scale := scaleOf(survey.Counts(), unit)
	p := newProgram(survey, scale)

	// The first solution shows which of the blocks that no sample hit are needed.
	// The second gives the others no share of the flow at all.
	p.chooseBlocks(withDetours)
	p.solve(ctx)
	p.keepBusyBlocks()
	p.chooseBlocks(withoutDetours)
	p.solve(ctx)

	estimate := Estimate{Counts: p.counts(scale)}
	for _, f := range p.live {
		if f.hasNoFlow {
			estimate.WithoutFlow = append(estimate.WithoutFlow, f.name)
		}
	}
	return estimate
}
