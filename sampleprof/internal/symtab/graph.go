package symtab

import (
	"iter"
	"maps"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
)

// A flowInspector knows the ways of control that instructions alone do not show.
type flowInspector interface {
	JumpTables(function []elfload.Span) iter.Seq2[uint64, []uint64]
	LandingPad(call uint64) (pad uint64, ok bool)
	NeverReturns(vaddr uint64) bool
}

// A Table finds these methods by a type assertion, which would fail silently if one changed.
var _ flowInspector = (*elfload.File)(nil)

// Graph returns the control-flow graph of a [Site]'s function. It is built when it
// is first asked for, and must not be changed.
func (t *Table) Graph(fn *elfload.Func) *cfg.Graph {
	if graph := t.graphs[fn]; graph != nil {
		return graph
	}
	code := cfg.Code{Insts: t.graphInsts}
	if inspector, ok := t.sym.(flowInspector); ok {
		code.JumpTables = func([]cfg.Span) map[uint64][]uint64 {
			return maps.Collect(inspector.JumpTables(fn.Spans))
		}
		code.LandingPad = inspector.LandingPad
		code.NeverReturns = inspector.NeverReturns
	}
	var spans []cfg.Span
	for _, span := range fn.Spans {
		spans = append(spans, cfg.Span(span))
	}
	t.graphs[fn] = cfg.Build(code, spans)
	return t.graphs[fn]
}

func (t *Table) graphInsts(span cfg.Span) iter.Seq[cfg.Inst] {
	return func(yield func(cfg.Inst) bool) {
		for i := range t.Insts(elfload.Span(span)) {
			if !yield(cfg.Inst{Addr: i.Addr, Target: i.Target, Size: uint8(i.Size), Kind: arch.Kind(i.Kind)}) {
				return
			}
		}
	}
}

// Callee returns the function that a direct call or jump to vaddr enters, or nil.
func (t *Table) Callee(vaddr uint64) *elfload.Func {
	if s := t.Site(vaddr); s.Func != nil && s.Entry() == vaddr {
		return s.Func
	}
	return nil
}
