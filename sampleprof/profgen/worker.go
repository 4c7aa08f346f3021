package profgen

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// A worker counts samples into tables of its own.
type worker struct {
	opts     *CountOptions
	registry *registry
	views    map[spaces]*view
	view     *view // of the sample at hand

	sample  perf.Sample
	local   lbr.Sample // the same, in the addresses of focus
	focus   *claim
	touched []*claim // by the sample at hand, of which no two join

	tallies
}

func newWorker(p *pass) *worker {
	return &worker{opts: p.run.opts, registry: p.registry, views: make(map[spaces]*view), tallies: newTallies()}
}

// look makes the view of the given spaces the current one.
func (w *worker) look(at spaces) {
	if w.view != nil && w.view.spaces == at {
		return
	}
	if w.view = w.views[at]; w.view == nil {
		if len(w.views) == maxViews {
			clear(w.views)
		}
		w.view = &view{spaces: at, registry: w.registry}
		w.views[at] = w.view
	}
}

// guessStyle tells from the first call stacks of a text what their frames are.
func (w *worker) guessStyle(j *job, movedText bool) frameStyle {
	const enough = 64
	votes, voters := 0, 0
	for i := 0; i < j.batch.Len() && voters < enough; i++ {
		if j.batch.SideBand(i) != nil || j.batch.Sample(i, &w.sample) != nil {
			continue
		}
		if !w.sample.Event.HasStacks {
			break
		}
		w.look(j.spaces[i])
		if vote := w.view.vote(&w.sample, movedText); vote != 0 {
			votes, voters = votes+vote, voters+1
		}
	}
	switch {
	case voters == 0:
		return undecided
	case votes > 0:
		return fileOffsets
	}
	return returnAddresses
}

func (w *worker) count(j *job) {
	s := &w.sample
	for i := range j.batch.Len() {
		switch {
		case j.batch.SideBand(i) != nil:
		case j.batch.Sample(i, s) != nil:
			w.malformed++
		default:
			w.look(j.spaces[i])
			w.namelessOffsets = w.namelessOffsets || j.style == fileOffsets && len(s.Stack) > len(s.StackFiles)
			w.view.restoreFrames(s, j.style)
			w.countSample(s)
		}
	}
}

func (w *worker) countSample(s *perf.Sample) {
	if s.Event.BranchFilter&perf.BranchCallStack != 0 {
		w.view.stackFromCalls(s)
	}
	here := s.IP
	if here == 0 && len(s.Branches) > 0 {
		here = s.Branches[0].To
	}
	row := origin{event: s.Event, pid: s.PID, file: w.view.find(here).file, branches: min(len(s.Branches), 2)}
	row.excluded = len(w.opts.PIDs) > 0 && s.PID != mmap.AnyPID && !slices.Contains(w.opts.PIDs, s.PID)
	w.origins.add(row, s.Repeat)
	if row.excluded {
		return
	}

	w.touched = w.touched[:0]
	w.localize(s)
	if i := slices.IndexFunc(w.touched, func(c *claim) bool { return c.joins(w.focus) }); i > 0 {
		w.touched[0], w.touched[i] = w.touched[i], w.touched[0]
	}
	for _, c := range w.touched {
		if !c.joins(w.focus) {
			w.focus = c
			w.localize(s)
		}
		w.credit(c, s, row.file)
	}
}

// localize translates s for the claim in focus, and notes every claim that it
// touches. The focus stays from one sample to the next, so once is mostly enough.
func (w *worker) localize(s *perf.Sample) {
	own := window{first: 1 << 63, delta: lbr.External + 1<<63} // holds only an address that nothing has
	translate := func(addr uint64) uint64 {
		if own.holds(addr) {
			return addr + own.delta
		}
		return w.translate(addr, &own)
	}
	branches := slices.Grow(w.local.Branches[:0], len(s.Branches))[:len(s.Branches)]
	for i, b := range s.Branches {
		branches[i] = lbr.Branch{From: translate(b.From), To: translate(b.To)}
	}
	stack := w.local.Stack[:0]
	if len(s.Stack) == 0 {
		stack = append(stack, translate(s.IP))
	}
	for _, frame := range s.Stack {
		stack = append(stack, translate(frame))
	}
	w.local.Branches, w.local.Stack = branches, stack
}

// translate is the slow way, and leaves the window in own if it is the focus's.
func (w *worker) translate(addr uint64, own *window) uint64 {
	found := w.view.find(addr)
	c := found.claim
	if c == nil {
		return lbr.External
	}
	if !slices.ContainsFunc(w.touched, c.joins) {
		w.touched = append(w.touched, c)
	}
	if !c.joins(w.focus) {
		return lbr.External
	}
	*own = *found
	return addr + found.delta
}

// credit counts the localized sample for a claim. Which way of counting holds
// is known only at the end, so a sample that gives no range is counted in both.
func (w *worker) credit(c *claim, s *perf.Sample, home *mmap.File) {
	a := w.account(s.Event, c, w.opts)
	v := verdict{account: a, home: home, byBranches: NoBranches, byAddress: NoBranches}
	leaf := w.local.Stack[0]
	if len(s.Branches) > 0 {
		sample := lbr.Sample{Branches: w.local.Branches, Weight: s.Repeat}
		if len(s.Stack) > 0 && s.Event.GivesRanges() {
			sample.Stack = w.local.Stack
			if !c.target.kernel {
				sample.Stack = sample.Stack[len(s.Stack)-userFrames(s.Stack):]
			}
		}
		v.byBranches = reasonOf(a.branches.Add(sample))
		if v.byBranches == used && !slices.ContainsFunc(sample.Branches, func(b lbr.Branch) bool { return a.hasLines(b.To) || a.hasLines(b.From) }) {
			v.byBranches = NoDebugInfo
		}
	} else if leaf == lbr.External {
		v.byBranches = elsewhere
	}
	if !w.opts.RequireBranches && (len(s.Branches) < 2 || !s.Event.GivesRanges()) {
		v.byAddress = reasonOf(a.addresses.Add(lbr.Sample{Stack: w.local.Stack, Weight: sat.Mul(s.Period, s.Repeat)}))
		switch {
		case v.byAddress == used && !a.hasLines(leaf):
			v.byAddress = NoDebugInfo
		case v.byAddress == elsewhere && leaf != lbr.External && !c.target.bin.IsStub(leaf):
			v.byAddress = BadAddress
		}
	}
	w.verdicts.add(v, s.Repeat)
}

func reasonOf(outcome lbr.Outcome) Reason {
	switch outcome {
	case lbr.Counted:
		return used
	case lbr.Outside:
		return elsewhere
	case lbr.InPrologue:
		return InPrologue
	default:
		return BadRanges
	}
}
