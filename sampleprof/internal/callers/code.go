package callers

import (
	"iter"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
)

// Code is the part of an *elfload.File that a Survey needs. Without that type's
// InstText method too, every function is taken to have a frame.
type Code interface {
	Insts(start, end uint64) iter.Seq[elfload.Inst]
	FuncAt(vaddr uint64) (*elfload.Func, error)
}

// A site is an instruction, and its function or nil.
type site struct {
	elfload.Inst
	fn *elfload.Func
}

func (s site) entry() uint64 { return s.fn.Spans[0].Start }

func (sv *Survey) at(addr uint64) site {
	s, ok := sv.sites[addr]
	if ok {
		return s
	}
	s.Addr = addr
	for inst := range sv.code.Insts(addr, addr+1) {
		s.Inst = inst
	}
	fn, err := sv.code.FuncAt(addr)
	if sv.Fail(err); fn != nil && len(fn.Spans) > 0 {
		s.fn = fn
	}
	sv.sites[addr] = s
	return s
}

// A call's heat is the weight of the straight code before and after it.
type call struct{ addr, heat uint64 }

// A body is how a function calls others.
type body struct {
	direct   map[uint64][]call // calls and tail calls, by target
	indirect []call
}

func (sv *Survey) bodyOf(fn *elfload.Func) *body {
	if b := sv.bodies[fn]; b != nil {
		return b
	}
	b := &body{direct: make(map[uint64][]call)}
	for _, span := range fn.Spans {
		var branches []elfload.Inst
		runs := []uint64{0} // runs[i] ends with branches[i]
		for inst := range sv.code.Insts(span.Start, span.End) {
			runs[len(runs)-1] = sat.Add(runs[len(runs)-1], sv.weights[inst.Addr])
			if inst.Kind != elfload.Plain {
				branches, runs = append(branches, inst), append(runs, 0)
			}
		}
		for i, inst := range branches {
			c := call{inst.Addr, sat.Add(runs[i], runs[i+1])}
			switch {
			case inst.Kind == elfload.IndirectCall:
				b.indirect = append(b.indirect, c)
			case inst.Kind == elfload.Call:
				b.direct[inst.Target] = append(b.direct[inst.Target], c)
			case inst.Kind == elfload.Jump && (inst.Target < span.Start || inst.Target >= span.End):
				b.direct[inst.Target] = append(b.direct[inst.Target], call{inst.Addr, runs[i]})
			}
		}
	}
	sv.bodies[fn] = b
	return b
}

type disassembler interface{ InstText(elfload.Inst) string }

var _ disassembler = (*elfload.File)(nil)

// frameless reports whether the frame pointer at s is known to be still, or
// again, that of its function's caller.
func (sv *Survey) frameless(s site) bool {
	d, ok := sv.code.(disassembler)
	if !ok || s.fn == nil {
		return false
	}
	setUp, known := sv.setUps[s.fn]
	if !known {
		for inst := range sv.code.Insts(s.entry(), s.fn.Spans[0].End) {
			if setsFramePointer(d.InstText(inst)) {
				setUp = inst.Addr
				break
			}
		}
		sv.setUps[s.fn] = setUp
	}
	return setUp == 0 || s.Kind == elfload.Return || s.entry() <= s.Addr && s.Addr <= setUp
}

// setsFramePointer reports whether an instruction of x86-64 or AArch64 points
// the frame pointer into the stack.
func setsFramePointer(text string) bool {
	op, operands, _ := strings.Cut(text, " ")
	return operands == "%rsp,%rbp" || op == "lea" && strings.HasSuffix(operands, "(%rsp),%rbp") || strings.HasPrefix(operands, "x29, sp")
}
