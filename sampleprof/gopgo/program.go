package gopgo

import (
	"cmp"
	"context"
	"debug/elf"
	"iter"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/firsterr"
)

// A binary is what an *elfload.File knows beyond a Symbolizer.
type binary interface {
	Name() string
	BuildID() []byte
	Progs() []elf.ProgHeader
	SymbolAt(vaddr uint64) (elfload.Symbol, bool)
	CheckDebugInfo() error
	Err() error
}

var _ binary = (*elfload.File)(nil)

// A program asks a Symbolizer about each address once, and keeps the first
// error, so that its users read straight down.
type program struct {
	firsterr.Keeper
	sym  Symbolizer
	file binary // nil unless sym is one

	sites  map[uint64]*site
	lines  map[line]*line
	frames []elfload.Frame
}

// A function is what pprof tells functions apart by.
type function struct {
	name, file string
	startLine  int
}

// A line is a source line in one inlined copy of a function. Equal lines are
// the same pointer.
type line struct {
	function
	number int
	caller *line // the inlined call that it is in, or nil
}

// outermost returns the line in the function that has the code.
func (l *line) outermost() *line {
	for l.caller != nil {
		l = l.caller
	}
	return l
}

// A site is an instruction and its source.
type site struct {
	addr   uint64
	kind   elfload.InstKind
	target uint64
	fn     *elfload.Func // nil without debug information
	line   *line         // nil without a source position
}

func (s *site) isCall() bool { return s.kind == elfload.Call || s.kind == elfload.IndirectCall }

func newProgram(ctx context.Context, sym Symbolizer) *program {
	file, _ := sym.(binary)
	return &program{Keeper: firsterr.Keeper{Ctx: ctx}, sym: sym, file: file, sites: make(map[uint64]*site), lines: make(map[line]*line)}
}

func (p *program) name() string {
	if p.file == nil {
		return "the program"
	}
	return cmp.Or(p.file.Name(), "the binary")
}

func (p *program) funcAt(vaddr uint64) *elfload.Func {
	fn, err := p.sym.FuncAt(vaddr)
	if p.Fail(err); fn == nil || len(fn.Spans) == 0 {
		return nil
	}
	return fn
}

func entryOf(fn *elfload.Func) uint64 { return fn.Spans[0].Start }

// at returns the site at vaddr, which is a Plain one if no instruction begins there.
func (p *program) at(vaddr uint64) *site {
	if s := p.sites[vaddr]; s != nil {
		return s
	}
	s := &site{addr: vaddr, fn: p.funcAt(vaddr)}
	for inst := range p.sym.Insts(vaddr, vaddr+1) {
		s.kind, s.target = inst.Kind, inst.Target
	}
	var err error
	p.frames, err = p.sym.AppendFrames(p.frames[:0], vaddr)
	p.Fail(err)
	for _, f := range p.frames {
		key := line{function{f.Func, f.File, f.StartLine}, f.Line, s.line}
		if s.line = p.lines[key]; s.line == nil {
			s.line = new(key)
			p.lines[key] = s.line
		}
	}
	p.sites[vaddr] = s
	return s
}

// executed yields each instruction that ranges cover, by address, and how
// often it ran.
func (p *program) executed(ranges iter.Seq2[lbr.Range, uint64]) iter.Seq2[*site, uint64] {
	return func(yield func(*site, uint64) bool) {
		for r, n := range lbr.Disjoint(ranges) {
			if n == 0 {
				continue
			}
			for inst := range p.sym.Insts(r.Start, sat.Add(r.End, 1)) {
				if !p.OK() || !yield(p.at(inst.Addr), n) {
					return
				}
			}
		}
	}
}
