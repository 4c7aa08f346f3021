package symtab

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
)

// This file undoes identical code folding. Each twin gets a copy of the shared code at
// addresses of its own, where the Table finds that twin's name, lines and probes. So whoever
// moves counts there needs to know nothing more of folding.
//
// The addresses of a copy differ from the real ones in the bits that no machine uses,
// which have the twin's index. The first twin stays where the code is.
const (
	twinShift = 48
	maxTwins  = 1 << 15
	twinBits  = (maxTwins - 1) << twinShift
)

type unfolderMaker interface{ Unfolder() *elfload.Unfolder }

// A Fold is code that several functions share.
type Fold struct {
	// Names and Merged are as in [elfload.Fold].
	Names  []string
	Merged bool
	Entry  uint64
	// HasProfile is false for code without probes in a Table that goes by probes.
	HasProfile bool

	fold   *elfload.Fold
	copies map[int]*twinCopy // of the twins that have been asked for
}

// A twinCopy is a twin at its own addresses. It never changes.
type twinCopy struct {
	twin   *elfload.Twin
	mask   uint64 // turns a real address into the copy's, and back
	part   *elfload.Func
	probes []*elfload.ProbeNode
}

type foldedSpan struct {
	elfload.Span
	fold *Fold
}

// folds is what a Table knows of folding.
type folds struct {
	unfolder *elfload.Unfolder
	byEntry  map[uint64]*Fold // nil for a function that is in no fold
	spans    []foldedSpan     // by address
	last     foldedSpan
}

// FoldAt returns the fold that holds a real address, or nil. From then on the Table has the
// first twin there. A Table and its forks must not be used by others meanwhile.
func (t *Table) FoldAt(vaddr uint64) *Fold {
	if last := t.folds.last; last.Start <= vaddr && vaddr < last.End {
		return last.fold
	}
	maker, ok := t.sym.(unfolderMaker)
	if !ok {
		return nil
	}
	if t.folds.unfolder == nil {
		t.folds.unfolder = maker.Unfolder()
		t.folds.byEntry = make(map[uint64]*Fold)
	}
	part := t.rawPartAt(vaddr)
	if part == nil {
		part = t.partFromSymbol(vaddr)
	}
	if part == nil || len(part.Spans) == 0 {
		return nil
	}
	entry := part.Spans[0].Start
	fold, known := t.folds.byEntry[entry]
	if !known {
		fold = t.findFold(part)
		t.folds.byEntry[entry] = fold
	}
	t.folds.last = foldedSpan{part.Spans[0], fold}
	return fold
}

func (t *Table) findFold(part *elfload.Func) *Fold {
	found, err := t.folds.unfolder.FoldOf(part)
	t.Fail(err)
	if found == nil {
		return nil
	}
	fold := &Fold{
		Names:  found.Names,
		Merged: found.Merged,
		Entry:  part.Spans[0].Start,
		fold:   found,
		copies: make(map[int]*twinCopy),
	}
	fold.HasProfile = !t.byProbes || len(t.probesOf(part)) > 0
	if t.copyOf(fold, 0) == nil {
		return nil
	}
	for _, span := range part.Spans {
		i, _ := slices.BinarySearchFunc(t.folds.spans, span.Start, func(s foldedSpan, start uint64) int {
			return cmp.Compare(s.Start, start)
		})
		t.folds.spans = slices.Insert(t.folds.spans, i, foldedSpan{span, fold})
	}
	return fold
}

// copyOf returns nil after an error.
func (t *Table) copyOf(fold *Fold, index int) *twinCopy {
	if c := fold.copies[index]; c != nil {
		return c
	}
	twin, err := fold.fold.Twin(index)
	if err != nil {
		t.Fail(err)
		return nil
	}
	c := &twinCopy{twin: twin, mask: uint64(index) << twinShift}
	c.part = &elfload.Func{Name: twin.Func.Name, File: twin.Func.File, StartLine: twin.Func.StartLine}
	for _, span := range twin.Func.Spans {
		c.part.Spans = append(c.part.Spans, elfload.Span{Start: span.Start ^ c.mask, End: span.End ^ c.mask})
	}
	for _, tree := range twin.Probes {
		c.probes = append(c.probes, c.moveProbes(tree, nil))
	}
	if t.byProbes && len(c.probes) > 0 && symname.IsMangled(c.probes[0].Func) {
		c.part.Name = c.probes[0].Func // The debug information may lack linkage names.
	}
	fold.copies[index] = c
	return c
}

func (c *twinCopy) moveProbes(node, parent *elfload.ProbeNode) *elfload.ProbeNode {
	moved := &elfload.ProbeNode{
		Func: node.Func, GUID: node.GUID, Checksum: node.Checksum, Parent: parent, CallIndex: node.CallIndex,
	}
	for _, p := range node.Probes {
		p.Addr ^= c.mask
		p.Node = moved
		moved.Probes = append(moved.Probes, p)
	}
	for _, child := range node.Children {
		moved.Children = append(moved.Children, c.moveProbes(child, moved))
	}
	return moved
}

// InTwin returns where a twin's copy has a real address of its fold.
func (t *Table) InTwin(fold *Fold, twin int, vaddr uint64) uint64 {
	if c := t.copyOf(fold, twin); c != nil {
		return vaddr ^ c.mask
	}
	return vaddr
}

// RealAddr undoes [Table.InTwin]. It returns any other address as it is.
func (t *Table) RealAddr(vaddr uint64) uint64 {
	if c := t.copyAt(vaddr); c != nil {
		return vaddr ^ c.mask
	}
	return vaddr
}

// HasChoice reports whether a fold's code has a loop or a branch.
func (t *Table) HasChoice(fold *Fold) bool {
	for _, span := range fold.copies[0].part.Spans {
		for inst := range t.Insts(span) {
			isLoop := inst.Kind == elfload.Jump && span.Start <= inst.Target && inst.Target <= inst.Addr
			if isLoop || inst.Kind == elfload.CondJump || inst.Kind == elfload.IndirectJump {
				return true
			}
		}
	}
	return false
}

// A Knowledge is how much of a twin's lines or probes has survived folding.
type Knowledge int

// The degrees of Knowledge.
const (
	WholeBody  Knowledge = iota
	SomeProbes           // those of some inlinees are lost
	OnlyEntry
)

// KnownOf returns how much an LLVM profile can say of a twin. Other profiles have
// its samples under its name in any case.
func (t *Table) KnownOf(fold *Fold, twin int) Knowledge {
	c := t.copyOf(fold, twin)
	switch {
	case c == nil, !t.compilerNames, twin == 0:
		return WholeBody
	case !t.byProbes && c.twin.HasLines:
		return WholeBody
	case !t.byProbes, len(c.probes) == 0:
		return OnlyEntry
	case !hasMoreThanEntry(c.probes) && hasMoreThanEntry(fold.copies[0].probes):
		return OnlyEntry
	case c.twin.LacksProbes:
		return SomeProbes
	}
	return WholeBody
}

func hasMoreThanEntry(trees []*elfload.ProbeNode) bool {
	return len(trees) > 0 && (len(trees[0].Probes) > 1 || len(trees[0].Children) > 0)
}

// TwinCalled returns the twin that the call or jump at a real address was compiled to reach.
// If that address is in a fold too, callerTwin says who ran it.
func (t *Table) TwinCalled(fold *Fold, call uint64, callerTwin int) (twin int, ok bool) {
	var caller *elfload.Twin
	if outer := t.FoldAt(call); outer != nil {
		c := t.copyOf(outer, callerTwin)
		if c == nil {
			return 0, false
		}
		caller = c.twin
	}
	twin, ok, err := fold.fold.Callee(call, caller)
	t.Fail(err)
	return twin, ok && twin < maxTwins
}

// copyAt returns the twin's copy that holds vaddr, or nil.
func (t *Table) copyAt(vaddr uint64) *twinCopy {
	spans := t.folds.spans
	if len(spans) == 0 {
		return nil
	}
	mask := (vaddr ^ spans[0].Start) & twinBits
	inCode := vaddr ^ mask
	i := sort.Search(len(spans), func(i int) bool { return spans[i].End > inCode })
	if i == len(spans) || inCode < spans[i].Start {
		return nil
	}
	return spans[i].fold.copies[int(mask>>twinShift)]
}

// insts yields the instructions that begin in [start, end), be that real code or a copy.
func (t *Table) insts(start, end uint64) iter.Seq[elfload.Inst] {
	c := t.copyAt(start)
	if c == nil || c.mask == 0 {
		return t.sym.Insts(start, end)
	}
	return func(yield func(elfload.Inst) bool) {
		for inst := range t.sym.Insts(start^c.mask, end^c.mask) {
			inst.Addr ^= c.mask
			if !yield(inst) {
				return
			}
		}
	}
}
