package estimate

import (
	"context"
	"runtime"
	"sync"

	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/sampleprof/internal/flow"
)

// solve gives a count to each live block and call.
func (p *program) solve(ctx context.Context) {
	if !p.table.OK() {
		return
	}
	groups := divide(p.live, maxGroupBlocks)
	for _, group := range groups {
		recallOtherGroupsCalls(group)
	}
	var workers sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, group := range groups {
		slots <- struct{}{}
		workers.Go(func() {
			solveGroup(ctx, group)
			<-slots
		})
	}
	workers.Wait()
	for _, f := range p.live {
		f.fitCallsToEntries()
	}
}

// solveGroup solves a group as one flow if it can, and otherwise in smaller groups.
func solveGroup(ctx context.Context, group []*function) {
	blocks := liveBlocksIn(group)
	if ctx.Err() != nil || blocks <= maxFunctionBlocks && newModel(group).solve() {
		return
	}
	if len(group) == 1 {
		group[0].useEvidenceAlone()
		return
	}
	for _, smaller := range divide(group, blocks/2) {
		for _, f := range smaller {
			f.otherGroupsCalls = 0 // It no longer has them all.
		}
		solveGroup(ctx, smaller)
	}
}

// The solver begins with a strong belief in its guesses, and loses most of it.
const (
	firstInertia = 10
	inertiaDecay = 0.7
	leastInertia = 0.02
)

// The solver takes at least minSteps, and goes on until the balances hold.
const (
	minSteps = 30
	maxSteps = 150
)

// solve finds the counts and stores them, and reports whether that could be done.
func (m *model) solve() bool {
	solver, err := flow.NewSolver(&m.problem, m.guesses)
	if err != nil {
		return false
	}
	w := &weighing{model: m, solver: solver, evidence: make([]flow.Evidence, m.problem.NumCounts())}
	inertia := float64(firstInertia)
	isBalanced := false
	for step := 0; step < minSteps || !isBalanced; step++ {
		if step == maxSteps {
			return false
		}
		w.update(inertia)
		isBalanced = solver.Step(w.evidence) || isBalanced
		inertia = max(flow.Mul(inertia, inertiaDecay), leastInertia)
	}
	m.store(solver)
	return true
}

func (m *model) store(solver *flow.Solver) {
	valueOf := func(way flow.Count) float64 {
		if way == noWay {
			return 0
		}
		return solver.Value(way)
	}
	for _, b := range m.blocks {
		b.count = solver.Value(b.runs)
		b.takenCount = valueOf(b.taken)
		b.fallCount = valueOf(b.fall)
		b.tableCount = valueOf(b.table)
	}
	for _, f := range m.functions {
		f.hasNoFlow = false
		f.entries = solver.Value(f.entered)
		f.tableTargets = make(map[*cfg.Table][]tableTarget)
		for _, way := range f.tableWays {
			target := tableTarget{way.to, solver.Value(way.count)}
			f.tableTargets[way.table] = append(f.tableTargets[way.table], target)
		}
		for _, c := range f.calls {
			c.count = solver.Value(m.calls[c])
			c.isInModel = m.byFunc[c.callee] != nil
		}
	}
}

// useEvidenceAlone is the fall-back for a function that is too large or too tangled
// for a flow. Each live block gets the count that the samples suggest.
func (f *function) useEvidenceAlone() {
	f.hasNoFlow = true
	for b := range f.liveBlocks() {
		b.count = b.guess()
		b.takenCount = 0
		b.tableCount = 0
	}
	f.entries = f.entry().count
	for calls := range f.callsByInst() {
		var samples float64
		for _, c := range calls {
			samples += c.samples + evenOdds
		}
		for _, c := range calls {
			c.count = flow.Mul(c.block.count, c.samples+evenOdds) / samples
		}
	}
}

// fitCallsToEntries scales a function's calls so that they add up to its entries.
// That is so already if they were solved together with it.
func (f *function) fitCallsToEntries() {
	var inModel, others float64
	for _, c := range f.callers {
		if c.isInModel {
			inModel += c.count
		} else {
			others += c.count
		}
	}
	left := max(f.entries-inModel, 0)
	if f.beginsStacks {
		left = min(left, others) // The rest comes from outside the binary.
	}
	for _, c := range f.callers {
		switch {
		case !c.isInModel && others > 0:
			c.count = flow.Mul(c.count, left) / others
		case inModel > f.entries:
			c.count = flow.Mul(c.count, f.entries) / inModel
		}
	}
}
