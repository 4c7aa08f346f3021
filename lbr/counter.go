package lbr

import (
	"cmp"
	"strconv"
	"sync"

	"github.com/pgokit/pgokit/internal/sat"
)

// Options configure a [Counter]. Nil and the zero value mean flat counts.
type Options struct {
	_ [0]func()

	// Contexts unwinds each sample's call stack, and keeps the counts of each
	// calling context apart.
	Contexts bool

	// ExactStacks says that call stacks never lack a frame, as with a shadow
	// stack or a trace. By default they are taken to come from frame pointers:
	// a sample in a prologue or epilogue is not counted, and a call that the
	// stack does not show is taken for a missing frame.
	ExactStacks bool

	// Bridges also counts each trip outside the binary, A->External and then
	// External->B, as one artificial branch A->B, unless A is a return.
	// See [Context.Bridges].
	Bridges bool

	// AddressesOnly is for machines without branch records: it counts each
	// sampled address, Stack[0], as a [Range] of one instruction, and ignores
	// branches. Such counts measure time rather than executions.
	AddressesOnly bool

	// MaxStackFrames, if positive, bounds the memory that the call stacks of
	// sampled addresses take; see [Counts.FoldStacks].
	MaxStackFrames int

	// Filtered says that the branch stacks hold only some kinds of branch, such as
	// calls. Nothing is known of what ran between two entries, so there are no
	// ranges, contexts or bridges, and any entry may follow itself.
	Filtered bool

	// KeepImpossible counts the entries that their instructions cannot have made,
	// for samples that may be of another build. They are then [Stats.Doubtful].
	KeepImpossible bool
}

// A Sample is what a profiler saw at one moment, in virtual addresses of the
// binary. The zero value holds nothing.
type Sample struct {
	_ [0]func()

	// Branches are the last taken branches, newest first, with none left out.
	Branches []Branch

	// Mispredicted has the indexes in Branches of those that the processor
	// mispredicted, each at most once. They are counted for [Counts.TakenBranches].
	Mispredicted []int

	// Stack is the sampled address and then the return addresses, innermost
	// first; it may be empty. The newest branch's target takes the place of the
	// sampled address, which is often a few instructions late. The stack ends
	// at an address of the binary that follows no call.
	Stack []uint64

	// Weight is how many times the sample counts; 0 means 1.
	Weight uint64
}

// An Outcome says what became of a sample. Values may be added.
type Outcome uint8

// The outcomes of [Counter.Add].
const (
	Counted    Outcome = iota // at least one range or branch was counted
	Outside                   // nothing in it ran in the binary
	InPrologue                // it was taken where its call stack cannot be trusted
	BadRanges                 // none of its ranges can have run, so only its branches were counted
	BadEntries                // nothing was counted, and it has entries that cannot have run
)

// String returns the outcome in words.
func (o Outcome) String() string {
	names := [...]string{"counted", "outside", "in prologue", "bad ranges", "bad entries"}
	if int(o) < len(names) {
		return names[o]
	}
	return "Outcome(" + strconv.Itoa(int(o)) + ")"
}

// Stats tell how well the counted samples fit the code. Each figure is
// weighted. The zero value is that of no samples.
type Stats struct {
	_ struct{}

	// Sources is the number of branches whose source was not [External],
	// whether they were counted or left out.
	Sources uint64
	// FalseSources is how many of those start at no branch instruction, which
	// only an [Outline] can tell. A few come from interrupts; a majority means
	// that the samples are of another build. Where a [Verifier] finds that a
	// branch fits, its source is not false.
	FalseSources uint64
	// Jumps is how many of them are neither calls nor returns. Every program
	// has some, unless its branch stacks were filtered.
	Jumps uint64
	// Ranges is the number of ranges counted.
	Ranges uint64
	// BadRanges is the number left out because they run backwards or through
	// an unconditional jump, which means a gap in the branch stack.
	BadRanges uint64

	// Only a [Verifier] gives the other figures.

	// Repeated is the number of entries that were left out as copies. Such an entry
	// equals its newer neighbour, though its branch cannot be taken twice in a row.
	// Intel's Skylake makes such copies.
	Repeated uint64
	// Impossible is the number of entries left out, with the ranges on both sides,
	// because their instructions cannot have made them.
	Impossible uint64
	// Doubtful is the number of entries that cannot have run as they were recorded,
	// and were counted: see [Verifier.MayLackEntries] and [Options.KeepImpossible].
	Doubtful uint64
}

// A Counter adds up samples. Its memory follows the number of distinct
// branches and contexts, and a sample that brings no new one allocates nothing.
//
// A Counter is safe for concurrent use, so that counts can be taken while a
// profiler runs; for speed, give each goroutine its own and add their counts.
// The zero value is not usable: call [NewCounter].
type Counter struct {
	mu   sync.Mutex
	code Outline
	opts Options

	verifier       Verifier       // nil unless the code is one
	repeats        Stats          // what the entries that follow themselves add to the edges' figures
	repeatVerdicts table[verdict] // by the entry that follows itself
	droppedRepeats []int          // their indexes in the sample at hand

	stubs   stubFinder    // nil unless the code is one
	details []edgeDetails // those of edge n are details[n-1]

	edges     table[edge]
	moved     table[Branch] // the ends of the edges that are counted at other addresses
	spans     table[span]
	prologues table[bool]   // by sampled address
	byContext table[uint64] // by contextKey, and the id of an edge or a span
	stack     callStack
	sampled   sampledStacks

	steps          table[step]
	stepFacts      []stepFacts   // those of step n are stepFacts[n-1]
	stepsByContext table[uint64] // by stepContexts.key, and the id of a step
}

// NewCounter returns an empty Counter for a binary. It makes use of the
// methods of [Outline] and [Verifier] if code has them.
func NewCounter(code Code, opts *Options) *Counter {
	opts = cmp.Or(opts, new(Options))
	c := &Counter{code: outlineOf(code), opts: *opts}
	c.sampled = sampledStacks{code: c.code, maxFrames: c.opts.MaxStackFrames}
	if verifier, ok := code.(Verifier); ok && !opts.AddressesOnly {
		c.verifier = verifier
		c.code = running{verifier}
	}
	c.stubs, _ = code.(stubFinder)
	if opts.Filtered && !opts.AddressesOnly {
		c.opts.Contexts = false
	}
	c.stack = callStack{code: c.code, exact: c.opts.ExactStacks}
	return c
}

// Add counts a sample's ranges and branches. It keeps none of the slices.
func (c *Counter) Add(s Sample) Outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	weight := max(s.Weight, 1)
	if c.opts.AddressesOnly {
		return c.addAddress(s.Stack, weight)
	}
	c.droppedRepeats = c.droppedRepeats[:0]
	var outcome Outcome
	switch {
	case c.opts.Filtered:
		outcome = c.addFiltered(s.Branches, weight)
	case c.untrusted(s.Stack):
		return InPrologue
	default:
		if c.opts.Contexts {
			c.stack.load(s.Stack)
		}
		outcome = c.walk(s.Branches, weight)
	}
	c.countMispredicted(&s, weight)
	return outcome
}

// walk counts branches, newest first, and the ranges between them.
func (c *Counter) walk(branches []Branch, weight uint64) Outcome {
	var seen findings
	var newer Branch // the last branch that touched the binary
	for i := 0; i < len(branches); i++ {
		if n := c.countSteps(branches[i:], newer, weight); n > 0 {
			seen |= entered | goodRange
			i += n
			newer = branches[i-1]
			if i == len(branches) {
				break
			}
		}
		b := branches[i]
		if b.From|b.To <= External { // Each end is external, or empty.
			continue
		}
		e, added := c.edges.at(b.From, b.To)
		if added {
			*e = c.newEdge(b)
		}
		if e.unusual {
			if e.verdict == impossible {
				// Neither of its ends bounds a range, and its effect is not known.
				seen |= badEntry
				newer = Branch{}
				c.stack.lose()
			}
			if !e.touchesCode() {
				e.count = sat.Add(e.count, weight)
				continue
			}
			b = c.ends(e, b)
		}
		if !e.toOut {
			seen |= entered
		}
		r := Range{b.To, newer.From}
		switch {
		case newer.From == 0: // The newest branch has no range after it.
			d := &c.details[e.id-1]
			d.newest = sat.Add(d.newest, weight)
		case r == Range{External, External}:
		case r.Start == External || r.End == External:
			if c.dropRepeat(branches[:i+1], e, weight) {
				continue
			}
			c.stack.lose() // the way out, or the way back in, was not recorded
		default:
			s := c.span(r)
			if s.valid {
				seen |= goodRange
				c.countSpan(s, weight)
				c.addStep(b, r.End, e, s)
				break
			}
			seen |= badRange
			if c.dropRepeat(branches[:i+1], e, weight) {
				continue
			}
			s.count = sat.Add(s.count, weight)
			c.stack.lose()
		}
		e.count = sat.Add(e.count, weight)
		if c.opts.Contexts {
			c.unwindEdge(e, b, newer, weight)
		}
		if c.opts.Bridges && e.toOut && newer.From == External && e.effect != returns {
			c.countBridge(Branch{b.From, newer.To}, weight)
		}
		newer = b
	}
	return seen.outcome()
}

// unwindEdge takes the call stack back to before a branch, and counts its edge in that context.
func (c *Counter) unwindEdge(e *edge, b, newer Branch, weight uint64) {
	inside := !e.fromOut && !e.toOut
	if !inside || e.effect != jumps {
		c.stack.undo(b, e.effect, newer)
	}
	if inside {
		c.extend(&e.streak, branchKind, weight)
	}
}

// addFiltered counts a sample for [Options.Filtered].
func (c *Counter) addFiltered(branches []Branch, weight uint64) Outcome {
	var seen findings
	for _, b := range branches {
		if b.From|b.To <= External {
			continue
		}
		e, added := c.edges.at(b.From, b.To)
		if added {
			*e = c.newEdge(b)
		}
		e.count = sat.Add(e.count, weight)
		switch {
		case e.verdict == impossible:
			seen |= badEntry
		case !e.toOut:
			seen |= entered
		}
	}
	return seen.outcome()
}

// findings are what a sample has turned out to hold.
type findings uint8

const (
	entered findings = 1 << iota // a branch into the binary
	goodRange
	badRange
	badEntry
)

func (f findings) outcome() Outcome {
	switch {
	case f&badRange != 0 && f&goodRange == 0:
		return BadRanges
	case f&entered != 0:
		return Counted
	case f&badEntry != 0:
		return BadEntries
	}
	return Outside
}

// span returns what is known of r. The pointer is good until the next call.
func (c *Counter) span(r Range) *span {
	s, added := c.spans.at(r.Start, r.End)
	if added {
		s.id = uint32(c.spans.used)
		s.valid = r.Start <= r.End && c.code.IsInstruction(r.Start) && c.code.FallsThrough(r.Start, r.End)
	}
	return s
}

func (c *Counter) countSpan(s *span, weight uint64) {
	s.count = sat.Add(s.count, weight)
	if c.opts.Contexts {
		c.extend(&s.streak, rangeKind, weight)
	}
}

// countBridge names the bridge by the id of a span with the same two ends,
// since it has no edge of its own.
func (c *Counter) countBridge(b Branch, weight uint64) {
	id := c.span(Range{b.From, b.To}).id
	c.endStreak(&streak{id: id, context: c.stack.context(), n: weight}, bridgeKind)
}

// extend counts an edge or a span in the current context.
func (c *Counter) extend(s *streak, k kind, weight uint64) {
	if context := c.stack.context(); s.context != context {
		c.endStreak(s, k)
		s.context = context
	}
	s.n = sat.Add(s.n, weight)
}

// endStreak moves the count of a streak to its context.
func (c *Counter) endStreak(s *streak, k kind) {
	if s.n > 0 {
		n, _ := c.byContext.at(contextKey(s.context, k), uint64(s.id))
		*n = sat.Add(*n, s.n)
		s.n = 0
	}
}

// contextKey packs a context and a kind into a word, and splitContextKey unpacks them.
func contextKey(context nodeID, k kind) uint64 { return uint64(context)<<8 | uint64(k) }

func splitContextKey(key uint64) (nodeID, kind) { return nodeID(key >> 8), kind(key) }

// untrusted reports whether a walk of frame pointers may have missed a frame.
func (c *Counter) untrusted(stack []uint64) bool {
	if c.opts.ExactStacks || len(stack) == 0 || stack[0] <= External {
		return false
	}
	addr := stack[0]
	in, added := c.prologues.at(addr, 0)
	if added {
		*in = c.code.IsInstruction(addr) && c.code.InPrologueOrEpilogue(addr)
	}
	return *in
}
