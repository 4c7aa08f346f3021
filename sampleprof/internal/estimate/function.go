package estimate

import (
	"iter"

	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/sampleprof/internal/flow"
)

// A function has the evidence and the estimate for one control-flow graph.
type function struct {
	name   string
	graph  *cfg.Graph
	blocks []block // as in the graph

	// isWitnessed says that a sample or a stack shows it to have run.
	isWitnessed bool
	// isOnStacks says that stacks show where it is called from.
	isOnStacks bool
	// beginsStacks says that some show no caller, or one that has no graph. Those
	// have outsideSamples of the samples in its own code.
	beginsStacks   bool
	outsideSamples float64

	isLive  bool
	numLive int // of its blocks
	// calls are those in its live blocks, by address, and callers those of it.
	calls, callers []*call

	entries      float64
	tableTargets map[*cfg.Table][]tableTarget
	// otherGroupsCalls is how often other groups call it, or 0 if that is not known.
	otherGroupsCalls float64
	// hasNoFlow says that its counts come from the fall-back.
	hasNoFlow bool
}

// A block has the evidence and the estimate for one basic block.
type block struct {
	*cfg.Block
	// A live block has evidence, which is worth at most some number of samples.
	evidence flow.Evidence
	worth    float64

	// mustRun says that it is to get a count, whatever way the flow takes.
	mustRun bool
	isLive  bool
	// A block can have run though the graph has no way to it, or none from it to an exit.
	lacksWayIn, lacksWayOut bool
	// origin is the nearest block before it that must run, or nil.
	origin *block

	// count is how often it runs. The others are how often it then jumps to another
	// block, falls into the next, and jumps through its table.
	count, takenCount, fallCount, tableCount float64
}

// A tableTarget is a block, with how often a jump table leads to it.
type tableTarget struct {
	block *block
	count float64
}

// A call is an instruction in a live block, with one function that it enters.
type call struct {
	inst   cfg.Inst
	block  *block
	caller *function
	stackCall
	// isDirect says that the instruction names the callee, and not a register or a stub.
	isDirect bool

	count float64
	// isInModel says that the count was solved together with the callee's.
	isInModel bool
}

// A stackCall is a callee, with the samples in its own code that stacks have under the call.
type stackCall struct {
	callee  *function
	samples float64
	// isGuess says that those may as well have been under another call.
	isGuess bool
}

// isTailCall reports whether the call is its block's way out of the function.
func (c *call) isTailCall() bool { return !c.inst.IsCall() }

func (f *function) entry() *block { return &f.blocks[f.graph.Entry.Index] }

// liveBlocks yields the blocks that get a count, by address.
func (f *function) liveBlocks() iter.Seq[*block] {
	return func(yield func(*block) bool) {
		for i := range f.blocks {
			if b := &f.blocks[i]; b.isLive && !yield(b) {
				return
			}
		}
	}
}

// callsByInst yields together the calls that each instruction makes.
func (f *function) callsByInst() iter.Seq[[]*call] {
	return func(yield func([]*call) bool) {
		for rest := f.calls; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].inst == rest[0].inst {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
