package gccbuild

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// A body is one function of the binary: a function of the source, a clone or a part.
type body struct {
	code   *elfload.Func
	symbol gcc.Symbol
	root   *node
	// startLine is the line from which its own offsets count.
	startLine int

	producer string
	builtBy  gcc.Release // 0 for another compiler
	weight   uint64      // about the bytes of its code that were executed
	head     uint64
}

// A node has the counts of a body, or of one function as it was inlined there.
type node struct {
	fn       *function
	lines    map[position]*line
	inlinees map[inlinedCall]*node
	// entries is how often the function began, if a mark on its first line tells.
	entries uint64
	// hasNumberedCopies has the locations whose instructions say which copy of a block they
	// are, or for how many iterations they stand. The marks of statements do not.
	hasNumberedCopies map[sampleprof.Location]bool
}

type inlinedCall struct {
	at     position
	callee *function
}

// A line has the counts of one position.
type line struct {
	count   uint64
	hottest uint64 // the count of its hottest instruction
	// direct and indirect are the calls by their callees, and allIndirect includes
	// those of functions that are unknown.
	direct, indirect map[*function]uint64
	allIndirect      uint64
	// indirectInsts is the number of instructions that call through a pointer, or may.
	indirectInsts int
}

func newNode(fn *function) *node {
	return &node{fn: fn, lines: make(map[position]*line), inlinees: make(map[inlinedCall]*node)}
}

// inlinee returns the node of an inlined call, which it creates if need be.
func (n *node) inlinee(call inlinedCall) *node {
	if n.inlinees[call] == nil {
		n.inlinees[call] = newNode(call.callee)
	}
	return n.inlinees[call]
}

// follow returns the node and the line at the end of a path, which it creates if need be.
func (n *node) follow(path []step) (*node, *line) {
	for i, callee := range path[1:] {
		n = n.inlinee(inlinedCall{path[i].at, callee.fn})
	}
	at := path[len(path)-1].at
	if n.lines[at] == nil {
		n.lines[at] = new(line)
	}
	return n, n.lines[at]
}

// findBodies finds the bodies that ran, and if all is set the others too.
func (b *builder) findBodies(counts *lbr.Context, all bool) {
	for r, n := range counts.Ranges() {
		if body := b.needBodyAt(r.Start); body != nil {
			body.weight = sat.Add(body.weight, sat.Mul(n, r.End-r.Start+1))
		}
	}
	for branch := range counts.Branches() {
		b.needBodyAt(branch.From)
		b.needBodyAt(branch.To)
	}
	if !all {
		return
	}
	for _, f := range b.table.AllFunctions() {
		for span := range f.Spans() {
			b.needBodyAt(span.Start)
		}
	}
}

// needBodyAt returns the body that holds vaddr, or nil if it has no debug information.
func (b *builder) needBodyAt(vaddr uint64) *body {
	site := b.table.Site(vaddr)
	if site.Func == nil {
		return nil
	}
	found := b.byEntry[site.Entry()]
	if found == nil {
		found = &body{code: site.Func, producer: b.table.Producer(vaddr)}
		found.builtBy = gcc.ReleaseOf(found.producer)
		b.identify(found)
		b.byEntry[site.Entry()] = found
		b.bodies = append(b.bodies, found)
	}
	return found
}

// countLines counts every line of the bodies. To GCC a line with the count 0 is cold, and
// a missing one is unknown.
func (b *builder) countLines(counts *lbr.Context) {
	ranges := func(yield func(lbr.Range, uint64) bool) {
		for _, body := range b.bodies {
			for _, span := range body.code.Spans {
				if !yield(lbr.Range{Start: span.Start, End: span.End - 1}, 0) {
					return
				}
			}
		}
		counts.Ranges()(yield)
	}
	for r, n := range lbr.Disjoint(ranges) {
		if !b.table.OK() {
			return
		}
		for inst := range b.table.InstsOf(r) {
			b.countInst(inst, n)
		}
		b.executed = append(b.executed, countedRange{r, n})
	}
}

func (b *builder) countInst(inst elfload.Inst, n uint64) {
	body := b.needBodyAt(inst.Addr)
	path := b.pathAt(body, inst.Addr)
	if len(path) == 0 {
		return
	}
	inner, l := body.root.follow(path)
	last := path[len(path)-1]
	l.hottest = max(l.hottest, sat.Mul(n, last.factor))
	l.count = l.hottest
	if last.at.copy != 0 || last.factor > 1 {
		if inner.hasNumberedCopies == nil {
			inner.hasNumberedCopies = make(map[sampleprof.Location]bool)
		}
		inner.hasNumberedCopies[last.at.Location] = true
	}
	if inst.Kind == elfload.IndirectCall || inst.Kind == elfload.IndirectJump {
		l.indirectInsts++
	}
	if inst.Kind == elfload.IndirectCall {
		l.allIndirect = sat.Add(l.allIndirect, n)
	}
}

// countCalls counts the branches that enter a function.
func (b *builder) countCalls(counts *lbr.Context) {
	for branch, n := range counts.Branches() {
		callee := b.byEntry[branch.To]
		if callee == nil {
			continue
		}
		from := b.table.Site(branch.From)
		caller := b.needBodyAt(branch.From)
		isLoop := caller == callee && !from.IsCall()
		if isLoop || from.Kind == elfload.Return {
			continue
		}
		path := b.pathAt(caller, branch.From)
		if len(path) == 0 {
			callee.head = sat.Add(callee.head, n)
			continue
		}
		inner, l := caller.root.follow(path)
		if callee.symbol.IsPart && inner.fn.isSame(callee.root.fn) {
			continue // The function goes on from its header.
		}
		callee.head = sat.Add(callee.head, n)
		l.addCalls(from.Kind, callee.root.fn, n)
	}
}

func (l *line) addCalls(kind elfload.InstKind, callee *function, n uint64) {
	calls := &l.direct
	if kind == elfload.IndirectCall || kind == elfload.IndirectJump {
		calls = &l.indirect
	}
	if *calls == nil {
		*calls = make(map[*function]uint64)
	}
	(*calls)[callee] = sat.Add((*calls)[callee], n)
	if kind == elfload.IndirectJump {
		l.allIndirect = sat.Add(l.allIndirect, n)
	}
}

// canList reports whether so many direct calls may be listed beside a line's indirect ones.
//
// GCC takes all callees of a line for targets of its indirect call, and so would turn
// "call(argument())" into a call of argument. But a target that the last build promoted
// is called directly too. The counts tell: such a call is made in place of the indirect
// one, and an unrelated call in addition.
func (l *line) canList(direct uint64) bool {
	excess := sat.Sub(sat.Add(direct, l.allIndirect), max(l.count, l.hottest))
	return l.allIndirect == 0 || excess <= min(direct, l.allIndirect)/2
}
