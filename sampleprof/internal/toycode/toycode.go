// Package toycode assembles programs for tests of what follows the flow of control.
// Each instruction is one byte. A function is one line of words, such as
//
//	main: setup op*3 loop: call>work op*8 jcc>loop ret
//
// whose first label is its name. The words are:
//
//	NAME:         a label, which must be unique in the program
//	op, op*N      one plain instruction, or N
//	setup, pop    the instructions that set the frame pointer, and restore it
//	call>L        a direct call; call>L,PAD has a landing pad
//	icall         an indirect call
//	jmp>L, jcc>L  a jump, and a conditional one
//	ijmp>L,L,...  a jump through a table; a bare ijmp has no known table
//	ret, trap     a return, and an instruction that never goes on
package toycode

import (
	"iter"
	"sort"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// base is the address of the first instruction.
const base = 0x1000

// A Program is a Symbolizer and an lbr.Code, which also knows what an
// *elfload.File does about frames and the flow of control.
type Program struct {
	tb     testing.TB
	insts  []inst
	funcs  []*elfload.Func
	labels map[string]uint64
}

type inst struct {
	word   string
	labels []string
}

var kinds = map[string]elfload.InstKind{
	"op": elfload.Plain, "setup": elfload.Plain, "pop": elfload.Plain, "trap": elfload.Plain,
	"call": elfload.Call, "icall": elfload.IndirectCall, "ret": elfload.Return,
	"jmp": elfload.Jump, "jcc": elfload.CondJump, "ijmp": elfload.IndirectJump,
}

// Assemble returns the program that has one function for each line.
func Assemble(tb testing.TB, lines ...string) *Program {
	p := &Program{tb: tb, labels: make(map[string]uint64)}
	for _, line := range lines {
		start := p.end()
		for word := range strings.FieldsSeq(line) {
			p.add(word)
		}
		name, _, _ := strings.Cut(line, ":")
		p.funcs = append(p.funcs, &elfload.Func{Name: name, Spans: []elfload.Span{{Start: start, End: p.end()}}})
	}
	return p
}

func (p *Program) end() uint64 { return base + uint64(len(p.insts)) }

func (p *Program) add(word string) {
	if label, ok := strings.CutSuffix(word, ":"); ok {
		p.labels[label] = p.end()
		return
	}
	word, repeats, _ := strings.Cut(word, "*")
	word, labels, _ := strings.Cut(word, ">")
	if _, ok := kinds[word]; !ok {
		p.tb.Fatalf("unknown instruction %q", word)
	}
	n, _ := strconv.Atoi(repeats)
	for range max(n, 1) {
		p.insts = append(p.insts, inst{word, strings.FieldsFunc(labels, func(r rune) bool { return r == ',' })})
	}
}

// Addr returns the address of a label, or of a place such as "loop+2". That of ""
// is lbr.External, and "stub" is outside the program.
func (p *Program) Addr(place string) uint64 {
	if place == "" {
		return lbr.External
	}
	if place == "stub" {
		return base / 2
	}
	label, offset, _ := strings.Cut(place, "+")
	addr, ok := p.labels[label]
	if !ok {
		p.tb.Fatalf("unknown label %q", label)
	}
	n, _ := strconv.ParseUint(offset, 10, 64)
	return addr + n
}

// Stack returns a sample's stack, given its place and then those of its calls,
// innermost first, as in "leaf+1 inner outer".
func (p *Program) Stack(places string) []uint64 {
	var stack []uint64
	for place := range strings.FieldsSeq(places) {
		stack = append(stack, p.Addr(place)+uint64(min(len(stack), 1)))
	}
	return stack
}

// NewCounter returns a counter of the program's time samples.
func (p *Program) NewCounter(stacks bool) *lbr.Counter {
	return lbr.NewCounter(p, &lbr.Options{AddressesOnly: true, Contexts: stacks, ExactStacks: true})
}

func (p *Program) at(addr uint64) inst {
	if addr < base || addr >= p.end() {
		return inst{}
	}
	return p.insts[addr-base]
}

// Insts yields the instructions in [start, end).
func (p *Program) Insts(start, end uint64) iter.Seq[elfload.Inst] {
	return func(yield func(elfload.Inst) bool) {
		for addr := max(start, base); addr < min(end, p.end()); addr++ {
			i := p.at(addr)
			decoded := elfload.Inst{Addr: addr, Size: 1, Kind: kinds[i.word]}
			if len(i.labels) > 0 && i.word != "ijmp" {
				decoded.Target = p.Addr(i.labels[0])
			}
			if !yield(decoded) {
				return
			}
		}
	}
}

// FuncAt returns the function that holds addr, or nil.
func (p *Program) FuncAt(addr uint64) (*elfload.Func, error) {
	if !p.IsInstruction(addr) {
		return nil, nil
	}
	return p.funcs[sort.Search(len(p.funcs), func(i int) bool { return p.funcs[i].Spans[0].End > addr })], nil
}

// AppendFrames gives each instruction a line of its own, whose offset is that of the
// instruction in its function.
func (p *Program) AppendFrames(dst []elfload.Frame, addr uint64) ([]elfload.Frame, error) {
	if fn, _ := p.FuncAt(addr); fn != nil {
		dst = append(dst, elfload.Frame{Func: fn.Name, File: "toy", Line: int(addr), StartLine: int(fn.Spans[0].Start)})
	}
	return dst, nil
}

// SetsFramePointer reports whether the instruction is a setup.
func (p *Program) SetsFramePointer(addr uint64) bool { return p.at(addr).word == "setup" }

// RestoresFramePointer reports whether the instruction is a pop.
func (p *Program) RestoresFramePointer(addr uint64) bool { return p.at(addr).word == "pop" }

// NeverReturns reports whether the instruction is a trap.
func (p *Program) NeverReturns(addr uint64) bool { return p.at(addr).word == "trap" }

// LandingPad returns that of a call.
func (p *Program) LandingPad(call uint64) (pad uint64, ok bool) {
	if labels := p.at(call).labels; len(labels) == 2 {
		return p.Addr(labels[1]), true
	}
	return 0, false
}

// JumpTables returns the targets of a function's jumps through tables.
func (p *Program) JumpTables(function []elfload.Span) iter.Seq2[uint64, []uint64] {
	return func(yield func(uint64, []uint64) bool) {
		for addr := function[0].Start; addr < function[0].End; addr++ {
			i := p.at(addr)
			if i.word != "ijmp" || len(i.labels) == 0 {
				continue
			}
			var targets []uint64
			for _, label := range i.labels {
				targets = append(targets, p.Addr(label))
			}
			if !yield(addr, targets) {
				return
			}
		}
	}
}

// IsInstruction reports whether addr is in the program.
func (p *Program) IsInstruction(addr uint64) bool { return p.at(addr).word != "" }

// IsCall reports whether the instruction is a call of either kind.
func (p *Program) IsCall(addr uint64) bool { return strings.HasSuffix(p.at(addr).word, "call") }

// IsReturn reports whether the instruction is a return.
func (p *Program) IsReturn(addr uint64) bool { return p.at(addr).word == "ret" }

// CallBefore returns the call that returns to an address.
func (p *Program) CallBefore(returnAddr uint64) (call uint64, ok bool) {
	return returnAddr - 1, p.IsCall(returnAddr - 1)
}

// FallsThrough accepts any range that runs forwards.
func (p *Program) FallsThrough(start, end uint64) bool { return start <= end }
