package estimate

import (
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/sampleprof/internal/flow"
)

// A model is the flow through a group of functions. It has a count for each live
// block, each edge between two of them, each exit, and each call. Its balances are:
//
//   - A block runs as often as it is entered, and as often as it is left.
//   - A jump table, and an indirect call, pass on all that reaches them.
//   - A function is entered as often as it is called, from the group or from outside.
type model struct {
	problem flow.Problem
	guesses []float64 // by count

	functions     []*functionCounts
	byFunc        map[*function]*functionCounts
	blocks        []*blockCounts
	calls         map[*call]flow.Count
	indirectCalls []indirectCall
	// choices are the sets of counts among which one flow divides.
	choices [][]flow.Count
}

// functionCounts are the terms of the balance between a function's calls and entries.
type functionCounts struct {
	*function
	balance flow.Balance
	entered flow.Count
	// outside is the calls from other code than the group's. Lost is the calls that
	// enter nothing, of which there are none unless the live blocks recurse without end.
	outside, lost flow.Count

	// callerCounts are the calls from the group, and as the last one outside.
	callerCounts          []callerCount
	hasOtherGroupsCallers bool

	tableWays []tableWay
}

// A callerCount is a count of calls, with the samples in the callee's own code under them.
type callerCount struct {
	count   flow.Count
	samples float64
}

// blockCounts are the counts of a live block, and the balances before and after it.
type blockCounts struct {
	*block
	in, out flow.Balance
	runs    flow.Count
	// exit is valid if the block has one.
	exit flow.Count
	// These ways are noWay if the block lacks them, or they lead to no live block.
	taken, fall, table flow.Count
}

const noWay flow.Count = -1

// A tableWay is the count of the jumps through a table to one of its targets.
type tableWay struct {
	table *cfg.Table
	to    *block
	count flow.Count
}

// An indirectCall is made some number of times, which go to the targets that stacks
// show, or else unseen.
type indirectCall struct {
	made, unseen flow.Count
	targets      []callerCount
}

func newModel(group []*function) *model {
	m := &model{byFunc: make(map[*function]*functionCounts), calls: make(map[*call]flow.Count)}
	// A block has a count of its own and usually two ways out, and a function has three counts.
	const countsEach = 3
	counts := countsEach * (liveBlocksIn(group) + len(group))
	m.problem.Grow(counts)
	m.guesses = make([]float64, 0, counts)
	for _, f := range group {
		m.addFunction(f)
	}
	for _, f := range m.functions {
		m.addBody(f)
	}
	for _, f := range m.functions {
		m.listCallers(f)
	}
	return m
}

func (m *model) newCount(guess float64) flow.Count {
	m.guesses = append(m.guesses, guess)
	return m.problem.NewCount()
}

func (m *model) addChoice(ways []flow.Count) {
	if len(ways) > 1 {
		m.choices = append(m.choices, ways)
	}
}

func (m *model) addFunction(f *function) {
	guess := f.entry().guess()
	counts := &functionCounts{
		function: f,
		balance:  m.problem.NewBalance(),
		entered:  m.newCount(guess),
		outside:  m.newCount(guess),
		lost:     m.newCount(guess),
	}
	m.problem.Enter(counts.balance, counts.outside)
	m.problem.Leave(counts.balance, counts.entered)
	m.problem.Leave(counts.balance, counts.lost)
	m.functions = append(m.functions, counts)
	m.byFunc[f] = counts
}

func (m *model) listCallers(f *functionCounts) {
	outside := callerCount{f.outside, f.outsideSamples}
	for _, c := range f.callers {
		if m.byFunc[c.caller] != nil {
			f.callerCounts = append(f.callerCounts, callerCount{m.calls[c], c.samples})
		} else {
			f.hasOtherGroupsCallers = true
			outside.samples += c.samples
		}
	}
	f.callerCounts = append(f.callerCounts, outside)
}

// A body is the part of a model that is inside one function.
type body struct {
	*model
	byIndex []*blockCounts // nil for a block that is not live
	tables  map[*cfg.Table]flow.Balance

	tableWays []tableWay
}

func (m *model) addBody(f *functionCounts) {
	body := &body{model: m, byIndex: make([]*blockCounts, len(f.blocks)), tables: make(map[*cfg.Table]flow.Balance)}
	for b := range f.liveBlocks() {
		body.addBlock(b)
	}
	m.problem.Enter(body.byIndex[f.graph.Entry.Index].in, f.entered)
	for b := range f.liveBlocks() {
		body.addWays(body.byIndex[b.Index])
	}
	for calls := range f.callsByInst() {
		body.addCalls(calls)
	}
	f.tableWays = body.tableWays
}

func (body *body) addBlock(b *block) {
	counts := &blockCounts{
		block: b,
		in:    body.problem.NewBalance(),
		out:   body.problem.NewBalance(),
		runs:  body.newCount(b.guess()),
		taken: noWay,
		fall:  noWay,
		table: noWay,
	}
	body.problem.Leave(counts.in, counts.runs)
	body.problem.Enter(counts.out, counts.runs)
	if b.lacksWayIn {
		body.problem.Enter(counts.in, body.newCount(b.guess()))
	}
	body.byIndex[b.Index] = counts
	body.blocks = append(body.blocks, counts)
}

// addWays adds the ways out of a block.
func (body *body) addWays(from *blockCounts) {
	var ways []flow.Count
	newWay := func(guess float64) flow.Count {
		way := body.newCount(min(guess, from.guess()))
		body.problem.Leave(from.out, way)
		ways = append(ways, way)
		return way
	}
	for _, edge := range from.Edges {
		to := body.byIndex[edge.To.Index]
		if to == nil {
			continue
		}
		way := newWay(to.guess())
		body.problem.Enter(to.in, way)
		switch edge.Kind {
		case cfg.Taken:
			from.taken = way
		case cfg.FallThrough:
			from.fall = way
		}
	}
	if table, ok := body.tableBalance(from.Table); ok {
		from.table = newWay(from.guess())
		body.problem.Enter(table, from.table)
	}
	if from.Exit != cfg.NoExit || from.lacksWayOut {
		from.exit = newWay(from.guess())
	}
	body.addChoice(ways)
}

// noBalance is the balance of a jump table that has no live target.
const noBalance flow.Balance = -1

// tableBalance returns the balance of a jump table, which may be nil. It adds the
// table when it is first asked for.
func (body *body) tableBalance(table *cfg.Table) (_ flow.Balance, ok bool) {
	if table == nil {
		return noBalance, false
	}
	if _, isAdded := body.tables[table]; !isAdded {
		body.tables[table] = body.addTable(table)
	}
	return body.tables[table], body.tables[table] != noBalance
}

func (body *body) addTable(table *cfg.Table) flow.Balance {
	balance := noBalance
	var ways []flow.Count
	for _, target := range table.Targets {
		to := body.byIndex[target.Index]
		if to == nil {
			continue
		}
		if balance == noBalance {
			balance = body.problem.NewBalance()
		}
		way := body.newCount(to.guess())
		body.problem.Leave(balance, way)
		body.problem.Enter(to.in, way)
		ways = append(ways, way)
		body.tableWays = append(body.tableWays, tableWay{table, to.block, way})
	}
	body.addChoice(ways)
	return balance
}

// addCalls adds the calls that one instruction makes.
func (body *body) addCalls(calls []*call) {
	first := calls[0]
	made := body.byIndex[first.block.Index].runs
	if first.isTailCall() {
		made = body.byIndex[first.block.Index].exit
	}
	if first.isDirect {
		body.addCall(first, made)
		return
	}
	balance := body.problem.NewBalance()
	body.problem.Enter(balance, made)
	guess := first.block.guess() / float64(len(calls))
	var targets []callerCount
	for _, c := range calls {
		way := body.newCount(guess)
		body.problem.Leave(balance, way)
		body.addCall(c, way)
		targets = append(targets, callerCount{way, c.samples})
	}
	unseen := body.newCount(guess)
	body.problem.Leave(balance, unseen)
	body.indirectCalls = append(body.indirectCalls, indirectCall{made, unseen, targets})
}

func (m *model) addCall(c *call, count flow.Count) {
	m.calls[c] = count
	if callee := m.byFunc[c.callee]; callee != nil {
		m.problem.Enter(callee.balance, count)
	}
}
