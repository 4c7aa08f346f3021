package gccbuild

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/internal/sat"
)

// This file counts a line by its statements. Its hottest instruction can mislead: one that GCC
// has hoisted out of a rare branch runs every time, and one of a copied block only some times.
// But GCC marks where each statement begins, and a mark stays in its block and is copied with it.
//
//	marks of a line                            are                        and so
//	of one column, in several blocks           copies of one statement    add up
//	of one column, several at one address      the statements of a macro  the hottest counts
//	of several columns                         several statements         the hottest counts
//	where paths join, with no code of the line perhaps before the label   are only an upper bound
//
// A line without marks keeps the count of its hottest instruction. One without code stays out
// of the profile, since package fit would take it for a line that has moved.

// A tally adds up the marks of one column of a line.
type tally struct {
	last *elfload.Statement // the latest mark
	// sure has the count of each block that holds a mark, and doubtful of each that may.
	sure, doubtful []uint64
	isMacro        bool
}

// A column is where a statement is, in one inlined copy of its function.
type column struct {
	node          *node
	at            position
	number        int
	discriminator uint32
}

// bounds returns the least and the most times that the statement can have run.
func (t *tally) bounds() (least, most uint64) {
	combine := sat.Add
	if t.isMacro {
		combine = func(x, y uint64) uint64 { return max(x, y) }
	}
	for _, n := range t.sure {
		least = combine(least, n)
	}
	most = least
	for _, n := range t.doubtful {
		most = combine(most, n)
	}
	return least, most
}

// countStatements corrects the lines of a body, whose instructions have been counted.
func (b *builder) countStatements(body *body) {
	if body.builtBy == 0 || body.weight == 0 {
		return
	}
	statements := b.table.Statements(body.code.Spans[0].Start)
	if len(statements) == 0 {
		return
	}
	slices.SortStableFunc(statements, func(x, y elfload.Statement) int { return cmp.Compare(x.Addr, y.Addr) })
	graph := b.table.Graph(body.code)
	index := b.indexSource(body, graph)
	if !index.hasUnmarkedLine(statements) {
		return
	}
	setCounts(b.tallyMarks(body, graph, index, statements))
}

// tallyMarks sorts a body's statements, which are given by address, into their columns.
func (b *builder) tallyMarks(
	body *body, graph *cfg.Graph, index *sourceIndex, statements []elfload.Statement,
) map[column]*tally {
	isJoin := findJoins(graph)
	tallies := make(map[column]*tally)
	for i := range statements {
		s := &statements[i]
		block := graph.BlockAt(s.Addr)
		if block == nil {
			continue
		}
		owner, hasCode := index.ownerOf(s, block)
		if owner.node == nil {
			continue
		}
		frame := elfload.Frame{Line: s.Line, StartLine: owner.startLine, Discriminator: s.Discriminator}
		key := column{owner.node, b.stepOf(body, owner.node.fn, frame).at, s.Column, s.Discriminator}
		if tallies[key] == nil {
			tallies[key] = new(tally)
		}
		t := tallies[key]
		isInNewBlock := t.last == nil || t.last.Addr < block.Start()
		isDoubtful := s.Addr == block.Start() && isJoin[block.Index] && !hasCode
		switch {
		case !isInNewBlock:
			t.isMacro = t.isMacro || t.last.Addr == s.Addr
		case isDoubtful:
			t.doubtful = append(t.doubtful, b.executions(s.Addr))
		default:
			t.sure = append(t.sure, b.executions(s.Addr))
		}
		t.last = s
	}
	return tallies
}

// findJoins tells of each block whether several ways lead to it.
func findJoins(graph *cfg.Graph) []bool {
	isEntered := make([]bool, len(graph.Blocks))
	isJoin := make([]bool, len(graph.Blocks))
	enter := func(block *cfg.Block) {
		isJoin[block.Index] = isEntered[block.Index]
		isEntered[block.Index] = true
	}
	for _, block := range graph.Blocks {
		for _, edge := range block.Edges {
			enter(edge.To)
		}
	}
	for _, table := range graph.Tables {
		for _, target := range table.Targets {
			enter(target)
		}
	}
	return isJoin
}

// setCounts gives each line the count of its hottest statement.
func setCounts(tallies map[column]*tally) {
	counts := make(map[*line]uint64)
	for key, t := range tallies {
		least, most := t.bounds()
		if key.at.Line == 0 {
			key.node.entries = max(key.node.entries, least)
		}
		l := key.node.lines[key.at]
		if l == nil || key.node.hasNumberedCopies[key.at.Location] {
			continue
		}
		counts[l] = max(counts[l], least, min(l.hottest, most))
	}
	for l, n := range counts {
		l.count = n
	}
}

// executions returns how often the instruction at vaddr ran.
func (b *builder) executions(vaddr uint64) uint64 {
	i := sort.Search(len(b.executed), func(i int) bool { return b.executed[i].End >= vaddr })
	if i == len(b.executed) || b.executed[i].Start > vaddr {
		return 0
	}
	return b.executed[i].count
}
