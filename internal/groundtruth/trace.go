package groundtruth

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr"
)

// A Trace is all that a program's one thread ran, from its entry point on.
type Trace struct {
	program *program
	bias    uint64 // runtime address less virtual address
	blocks  []block
}

// A block is one or more instructions of which only the last can branch. Its
// addresses are those of the process.
type block struct {
	start, last uint64
	next        uint64 // after last, unless that is plain
	kind        kind   // of last
	sp, fp      uint64 // at start
	walk        []uint64
}

type kind uint8

const (
	plain kind = iota
	call
	ret
	jump
	condJump
	syscall
)

// A program is what the truth needs of the program's file.
type program struct {
	callPushes bool // a call puts its return address on the stack
	entry      uint64
	start, end uint64 // of all code, stubs included
	code       []elf.SectionHeader
	funcs      []elf.Symbol
}

func readProgram(path string) (*program, error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	spec, ok := arch.For(f.Machine)
	if !ok {
		return nil, fmt.Errorf("%s: %w: built for %v", path, errors.ErrUnsupported, f.Machine)
	}
	b := &program{callPushes: spec.CallPushes, entry: f.Entry}
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			b.start, b.end = p.Vaddr, p.Vaddr+p.Memsz
		}
	}
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && !strings.Contains(s.Name, "plt") {
			b.code = append(b.code, s.SectionHeader)
		}
	}
	symbols, err := f.Symbols()
	b.funcs = slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC })
	return b, err
}

// funcAt returns the function that holds vaddr, or the zero Symbol.
func (b *program) funcAt(vaddr uint64) elf.Symbol {
	if i := slices.IndexFunc(b.funcs, func(s elf.Symbol) bool { return vaddr-s.Value < s.Size }); i >= 0 {
		return b.funcs[i]
	}
	return elf.Symbol{}
}

// recorded returns an address as a profiler gives it to lbr: a stub is still
// the binary's.
func (t *Trace) recorded(addr uint64) uint64 {
	if vaddr := addr - t.bias; t.program.start <= vaddr && vaddr < t.program.end {
		return vaddr
	}
	return lbr.External
}

// counted returns a recorded address as lbr must count it: a stub is external.
func (t *Trace) counted(vaddr uint64) uint64 {
	if slices.ContainsFunc(t.program.code, func(s elf.SectionHeader) bool { return vaddr-s.Addr < s.Size }) {
		return vaddr
	}
	return lbr.External
}

// FuncName returns the name of the function that holds a virtual address, or
// "external".
func (t *Trace) FuncName(vaddr uint64) string {
	if t.counted(vaddr) == lbr.External {
		return "external"
	}
	return t.program.funcAt(vaddr).Name
}
