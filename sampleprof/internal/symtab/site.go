package symtab

import (
	"iter"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// A Site is an instruction and its source. A Table has one for each address, so
// pointers to them compare.
type Site struct {
	elfload.Inst
	// Func is nil without debug information, unless symbols stand in for that. It
	// has at least one span, and is the same pointer for all sites of one function.
	Func *elfload.Func

	table     *Table
	line      *Line
	lineKnown bool
}

// A partKey identifies a function of a Symbolizer that makes a new Func for
// each call.
type partKey struct {
	name  string
	entry uint64
}

// Site returns the site at vaddr, where no instruction need begin.
func (t *Table) Site(vaddr uint64) *Site {
	if s := t.sites[vaddr]; s != nil {
		return s
	}
	s := &Site{Inst: t.InstAt(vaddr), table: t}
	part := t.partAt(vaddr)
	if part == nil {
		part = t.partFromSymbol(vaddr)
	}
	if part != nil && len(part.Spans) > 0 {
		key := partKey{part.Name, part.Spans[0].Start}
		if t.parts[key] == nil {
			t.parts[key] = part
		}
		s.Func = t.parts[key]
	}
	t.sites[vaddr] = s
	return s
}

// AppendCallers appends the sites of the calls that led to a context, outermost first.
func (t *Table) AppendCallers(dst []*Site, x *lbr.Context) []*Site {
	for _, call := range x.Callers() {
		dst = append(dst, t.Site(call))
	}
	return dst
}

// Executed yields each instruction that the ranges cover, by address, and how
// often it ran.
func (t *Table) Executed(ranges iter.Seq2[lbr.Range, uint64]) iter.Seq2[*Site, uint64] {
	return func(yield func(*Site, uint64) bool) {
		for r, n := range lbr.Disjoint(ranges) {
			if n == 0 {
				continue
			}
			for inst := range t.InstsOf(r) {
				if !t.OK() || !yield(t.Site(inst.Addr), n) {
					return
				}
			}
		}
	}
}

// Entry returns the address at which the site's function is entered. The site
// must have a Func.
func (s *Site) Entry() uint64 { return s.Func.Spans[0].Start }

// IsCall reports whether the instruction is a direct or an indirect call.
func (s *Site) IsCall() bool { return s.Kind == elfload.Call || s.Kind == elfload.IndirectCall }

// IsJump reports whether the instruction is a jump of any kind.
func (s *Site) IsJump() bool {
	return s.Kind == elfload.Jump || s.Kind == elfload.CondJump || s.Kind == elfload.IndirectJump
}

// A Decl is a function as the source declares it.
type Decl struct {
	Name, File string
	StartLine  int
}

// A Line is a source line in one inlined copy of a function. A Table has one of
// each, so pointers to them compare.
type Line struct {
	Decl
	Number int
	Caller *Line // the inlined call that it is in, or nil
}

// Outermost returns the line in the function that has the code.
func (l *Line) Outermost() *Line {
	for l.Caller != nil {
		l = l.Caller
	}
	return l
}

// Line returns the site's innermost line, or nil if it has no source position.
func (s *Site) Line() *Line {
	if s.lineKnown {
		return s.line
	}
	for _, frame := range s.table.Frames(s.Addr) {
		s.line = s.table.line(Line{Decl{frame.Func, frame.File, frame.StartLine}, frame.Line, s.line})
	}
	if s.line == nil && s.Func != nil && s.table.RealAddr(s.Addr) != s.Addr {
		// A twin that has lost its lines still has a name.
		s.line = s.table.line(Line{Decl: Decl{s.Func.Name, s.Func.File, s.Func.StartLine}})
	}
	s.lineKnown = true
	return s.line
}

func (t *Table) line(key Line) *Line {
	if t.lines[key] == nil {
		t.lines[key] = new(key)
	}
	return t.lines[key]
}
