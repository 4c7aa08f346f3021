package gopgo_test

import (
	"fmt"
	"iter"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
)

// A toy is a Symbolizer for code with one-byte instructions, as a JIT might be.
type toy struct {
	funcs  []*elfload.Func
	insts  map[uint64]elfload.Inst
	frames map[uint64][]elfload.Frame
	err    error
}

// An op is an instruction of a toy: its line counts from the function's start,
// and it belongs to the functions inlined there, each at its own first line.
type op struct {
	line    int
	kind    elfload.InstKind
	target  uint64
	inlined []string
}

const toyStartLine = 10

func (t *toy) add(entry uint64, name, file string, ops ...op) *toy {
	if t.insts == nil {
		t.insts, t.frames = make(map[uint64]elfload.Inst), make(map[uint64][]elfload.Frame)
	}
	t.funcs = append(t.funcs, &elfload.Func{Name: name, Spans: []elfload.Span{{Start: entry, End: entry + uint64(len(ops))}}})
	for i, o := range ops {
		addr := entry + uint64(i)
		t.insts[addr] = elfload.Inst{Addr: addr, Size: 1, Kind: o.kind, Target: o.target}
		t.frames[addr] = []elfload.Frame{{Func: name, File: file, Line: toyStartLine + o.line, StartLine: toyStartLine}}
		for _, inner := range o.inlined {
			t.frames[addr] = append(t.frames[addr], elfload.Frame{Func: inner, File: "toy.go", Line: toyStartLine + 1, StartLine: toyStartLine})
		}
	}
	return t
}

func (t *toy) Insts(start, end uint64) iter.Seq[elfload.Inst] {
	return func(yield func(elfload.Inst) bool) {
		for addr := start; addr < end; addr++ {
			if inst, ok := t.insts[addr]; ok && !yield(inst) {
				return
			}
		}
	}
}

func (t *toy) FuncAt(vaddr uint64) (*elfload.Func, error) {
	for _, fn := range t.funcs {
		if fn.Spans[0].Start <= vaddr && vaddr < fn.Spans[0].End {
			return new(*fn), nil // A Symbolizer need not keep its Funcs.
		}
	}
	return nil, nil
}

func (t *toy) AppendFrames(dst []elfload.Frame, vaddr uint64) ([]elfload.Frame, error) {
	return append(dst, t.frames[vaddr]...), t.err
}

// The methods of lbr.Code.

func (t *toy) IsInstruction(addr uint64) bool { return t.insts[addr].Size > 0 }
func (t *toy) IsReturn(addr uint64) bool      { return t.insts[addr].Kind == elfload.Return }
func (t *toy) FallsThrough(_, _ uint64) bool  { return true }
func (t *toy) IsCall(addr uint64) bool {
	return t.insts[addr].Kind == elfload.Call || t.insts[addr].Kind == elfload.IndirectCall
}
func (t *toy) CallBefore(addr uint64) (uint64, bool) { return addr - 1, t.IsCall(addr - 1) }

// calls returns the weight of each "caller+offset callee" in a profile.
func calls(prof *profile.Profile) map[string]int64 {
	weights := make(map[string]int64)
	for _, s := range prof.Sample {
		if s.Value[0] != 0 {
			callee, caller := s.Location[0].Line[0], s.Location[1].Line[0]
			weights[fmt.Sprintf("%s+%d %s", caller.Function.Name, caller.Line-caller.Function.StartLine, callee.Function.Name)] += s.Value[0]
		}
	}
	return weights
}

// stacks returns the work under each stack of names, outermost first.
func stacks(prof *profile.Profile) map[string]int64 {
	weights := make(map[string]int64)
	for _, s := range prof.Sample {
		var stack string
		for _, loc := range s.Location {
			for _, l := range loc.Line {
				stack = l.Function.Name + " " + stack
			}
		}
		if s.Value[1] != 0 {
			weights[strings.TrimSpace(stack)] += s.Value[1]
		}
	}
	return weights
}
