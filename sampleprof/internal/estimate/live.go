package estimate

import "github.com/pgokit/pgokit/internal/cfg"

// Only live blocks get a count. Those are the blocks that must have run, and the
// likeliest paths that lead to them from the entry and from them to an exit. The
// likeliest path has the fewest instructions, since it took no sample.
//
// A detour is a further path from one block that must have run to another. If it is
// short, it can run often and yet take no sample.

// The costs of paths, in instructions.
const (
	// maxDetour is about what a processor retires in two cycles.
	maxDetour = 12
	// unseenCallCost stands for a whole function that took no sample.
	unseenCallCost = 50
	// rareCost is that of what a program seldom does: to throw, to trap, or to exit.
	rareCost = 1000
)

// A detourPolicy says whether detours are live.
type detourPolicy bool

const (
	withDetours    detourPolicy = true
	withoutDetours detourPolicy = false
)

// chooseBlocks finds the live functions, their live blocks, and the calls in those.
func (p *program) chooseBlocks(detours detourPolicy) {
	for _, f := range p.live {
		f.isLive = false
		f.calls = nil
		f.callers = nil
	}
	p.live = nil
	for _, f := range p.witnessed {
		p.makeLive(f)
	}
	for next := 0; next < len(p.live) && p.table.OK(); next++ {
		f := p.live[next]
		p.newPathFinder(f).choose(detours)
		f.numLive = 0
		for b := range f.liveBlocks() {
			f.numLive++
			if b.evidence.Cost == 0 { // It is live for the first time.
				p.weigh(b)
			}
			p.addCalls(f, b)
		}
	}
}

// A pathFinder sees a function as a graph whose nodes are its blocks, and after
// them its jump tables.
type pathFinder struct {
	f                        *function
	successors, predecessors [][]int
	costs                    []int
	mustRun                  []bool
	// explainsCallee marks the blocks that call a function whose callers no stack shows.
	explainsCallee []bool
}

func (p *program) newPathFinder(f *function) *pathFinder {
	n := len(f.blocks) + len(f.graph.Tables)
	finder := &pathFinder{
		f:              f,
		successors:     make([][]int, n),
		predecessors:   make([][]int, n),
		costs:          make([]int, n),
		mustRun:        make([]bool, n),
		explainsCallee: make([]bool, n),
	}
	for i := range f.blocks {
		b := &f.blocks[i]
		finder.mustRun[i] = b.mustRun
		if !b.mustRun {
			p.findCost(finder, b)
		}
		for _, edge := range b.Edges {
			finder.connect(i, edge.To.Index)
			if edge.Kind == cfg.Unwind && !f.blocks[edge.To.Index].mustRun {
				finder.costs[edge.To.Index] += rareCost
			}
		}
		if b.Table != nil {
			finder.connect(i, len(f.blocks)+b.Table.Index)
		}
	}
	for _, table := range f.graph.Tables {
		node := len(f.blocks) + table.Index
		if table.Guessed {
			finder.costs[node] = unseenCallCost
		}
		for _, target := range table.Targets {
			finder.connect(node, target.Index)
		}
	}
	return finder
}

// findCost finds the cost of a block that took no sample.
func (p *program) findCost(finder *pathFinder, b *block) {
	finder.costs[b.Index] += len(b.Insts)
	for _, inst := range b.Insts {
		fn := p.directCallee(b, inst)
		callee := p.byFunc[fn]
		switch {
		case callee != nil && callee.isWitnessed:
			finder.explainsCallee[b.Index] = finder.explainsCallee[b.Index] || !callee.isOnStacks
		case fn != nil:
			finder.costs[b.Index] += unseenCallCost
		}
		for _, seen := range p.stackCalls[inst.Addr] {
			finder.explainsCallee[b.Index] = finder.explainsCallee[b.Index] || seen.isGuess
		}
	}
}

func (finder *pathFinder) connect(from, to int) {
	finder.successors[from] = append(finder.successors[from], to)
	finder.predecessors[to] = append(finder.predecessors[to], from)
}

// choose marks the function's live blocks.
func (finder *pathFinder) choose(detours detourPolicy) {
	isWanted := finder.mustRun
	if detours == withDetours {
		isWanted = finder.addDetours()
	}
	fromEntry := newSearch(finder.successors, finder.costs)
	fromEntry.startAt(finder.f.graph.Entry.Index, 0)
	lacksWayIn := finder.runToAll(fromEntry, isWanted)

	toExit := newSearch(finder.predecessors, finder.costs)
	finder.startAtExits(toExit)
	lacksWayOut := finder.runToAll(toExit, isWanted)

	isLive := make([]bool, len(isWanted))
	fromEntry.markPaths(isWanted, isLive)
	toExit.markPaths(isWanted, isLive)
	for i := range finder.f.blocks {
		b := &finder.f.blocks[i]
		b.isLive = isLive[i]
		b.lacksWayIn = lacksWayIn[i]
		b.lacksWayOut = lacksWayOut[i]
	}
}

// runToAll runs a search until it has found each wanted block, and returns those
// at which it had to start afresh.
func (finder *pathFinder) runToAll(s *search, isWanted []bool) (isStart []bool) {
	s.run()
	isStart = make([]bool, len(finder.f.blocks))
	for i := range isStart {
		if isWanted[i] && !s.isFound[i] {
			isStart[i] = true
			s.startAt(i, 0)
			s.run()
		}
	}
	return isStart
}

func (finder *pathFinder) startAtExits(s *search) {
	for i, b := range finder.f.graph.Blocks {
		switch b.Exit {
		case cfg.NoExit:
		case cfg.DeadEnd:
			s.startAt(i, finder.costs[i]+rareCost)
		default:
			s.startAt(i, finder.costs[i])
		}
	}
}

// addDetours returns the nodes that must run, and those on detours. It also gives
// each block its origin.
func (finder *pathFinder) addDetours() []bool {
	forward := newSearch(finder.successors, finder.costs)
	backward := newSearch(finder.predecessors, finder.costs)
	finder.startAtExits(backward)
	for node, mustRun := range finder.mustRun {
		if mustRun {
			forward.startAt(node, 0)
			backward.startAt(node, 0)
		}
	}
	forward.run()
	backward.run()

	blocks := finder.f.blocks
	isWanted := make([]bool, len(finder.costs))
	origins := make([]*block, len(finder.costs))
	for _, node := range forward.order {
		if finder.mustRun[node] {
			origins[node] = &blocks[node]
		} else {
			origins[node] = origins[forward.previous[node]]
		}
		length := forward.distance[node] + backward.distance[node] - finder.costs[node]
		isDetour := length <= maxDetour || finder.explainsCallee[node] && length < rareCost
		isWanted[node] = node < len(blocks) && (finder.mustRun[node] || isDetour && backward.isFound[node])
	}
	for i := range blocks {
		blocks[i].origin = origins[i]
	}
	return isWanted
}

// A block that took no sample is kept if it has a fair share of the flow from its
// origin, or so much flow that it should have taken some samples.
const (
	fairShare   = 0.05
	someSamples = 1
)

// keepBusyBlocks marks as having to run the live blocks that the flow has used.
func (p *program) keepBusyBlocks() {
	for _, f := range p.live {
		if f.hasNoFlow {
			continue
		}
		for b := range f.liveBlocks() {
			if b.mustRun || b.origin == nil {
				continue
			}
			b.mustRun = b.count >= fairShare*b.origin.count || b.count*float64(len(b.Insts)) >= someSamples
		}
		for _, c := range f.calls {
			if c.callee.isWitnessed && !c.callee.isOnStacks && c.count >= fairShare*c.callee.entries {
				c.block.mustRun = true
			}
		}
	}
}
