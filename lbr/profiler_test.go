package lbr_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/lbr"
)

// The binary is loaded 0x7000 above its link address.
func ExampleTranslate() {
	vaddr := func(addr uint64) (uint64, bool) { return addr - 0x7000, addr>>12 == 7 }
	s := lbr.Sample{Branches: []lbr.Branch{{From: 0x9000, To: 0x7010}}, Stack: []uint64{0x7014, 0x9004}}
	s = lbr.Translate(s, vaddr)
	fmt.Printf("%#x %#x\n", s.Branches, s.Stack)
	// Output: [{0x1 0x10}] [0x14 0x1]
}

// An emulator reports each instruction that it runs.
func ExampleTaken() {
	ran := []uint64{0x10, 0x14, 0x40, 0x44, 0x18, 0x10}
	var branches []lbr.Branch
	for i, to := range ran[1:] {
		if lbr.Taken(loop, ran[i], to) {
			branches = slices.Insert(branches, 0, lbr.Branch{From: ran[i], To: to})
		}
	}
	fmt.Printf("%#x\n", branches)
	// Output: [{0x18 0x10} {0x44 0x18} {0x14 0x40}]
}

// memory returns the memory that holds the given words from address 0.
func memory(words ...uint64) *bytes.Reader {
	var data []byte
	for _, w := range words {
		data = binary.LittleEndian.AppendUint64(data, w)
	}
	return bytes.NewReader(data)
}

func ExampleAppendStack() {
	// A frame is the caller's frame pointer and then the return address.
	mem := memory(0, 0, 32, 0x4018, 0, 0x4404)
	fmt.Printf("%#x\n", lbr.AppendStack(nil, mem, 0x4040, 16))
	// Output: [0x4040 0x4018 0x4404]
}

func TestAppendStack(t *testing.T) {
	var endless []uint64
	for i := range uint64(2000) {
		endless = append(endless, 16*(i+1), 7)
	}
	for _, tt := range []struct {
		name  string
		words []uint64
		fp    uint64
		want  []uint64
	}{
		{"no frame pointer", []uint64{8, 7}, 0, nil},
		{"not aligned", []uint64{0, 0, 0, 7}, 9, nil},
		{"in the kernel's half", []uint64{0, 0, 7}, 1<<63 + 8, nil},
		{"half a frame", []uint64{0, 0}, 8, nil},
		{"caller not readable", []uint64{0, 800, 7}, 8, []uint64{7}},
		{"a cycle", []uint64{0, 24, 7, 8, 9}, 8, []uint64{7, 9}},
		{"signed return address", []uint64{0, 0, 0x002a_ffff_0000_1234}, 8, []uint64{0xffff_0000_1234}},
		{"too deep", endless, 16, slices.Repeat([]uint64{7}, 1024)},
	} {
		want := append([]uint64{5, 0x40}, tt.want...)
		if got := lbr.AppendStack([]uint64{5}, memory(tt.words...), 0x40, tt.fp); !slices.Equal(got, want) {
			t.Errorf("%s: AppendStack = %#x, want %#x", tt.name, got, want)
		}
	}
}

// shaped is a code that is an Outline, with an entry at 0x40.
type shaped struct {
	code
	mayReturn bool
}

func (s shaped) IsBranch(addr uint64) bool      { return s.IsInstruction(addr) && s.code[addr] != "add" }
func (shaped) IsEntry(addr uint64) bool         { return addr == 0x40 }
func (shaped) SameFunction(_, _ uint64) bool    { return true }
func (shaped) InPrologueOrEpilogue(uint64) bool { return false }
func (s shaped) MayReturnTo(_, _ uint64) bool   { return s.mayReturn }

func TestTaken(t *testing.T) {
	bare := code{0x10: "add", 0x14: "branch", 0x18: "add", 0x1c: "call", 0x20: "add", 0x24: "add", 0x28: "add"}
	for _, tt := range []struct {
		name           string
		from, to       uint64
		bare, outlined bool
	}{
		{"onwards", 0x10, 0x14, false, false},
		{"condition not met", 0x14, 0x18, false, false},
		{"over one instruction", 0x14, 0x1c, true, true},
		{"backwards", 0x14, 0x10, true, true},
		{"call of the next instruction", 0x1c, 0x20, true, true},
		{"repeated instruction", 0x10, 0x10, false, false},
		{"jump to itself", 0x14, 0x14, false, true},
		{"prefix and instruction in one step", 0x20, 0x28, true, false},
		{"signal", 0x28, 0x10, true, true},
		{"out", 0x1c, lbr.External, true, true},
		{"in", 0x900, 0x10, true, true},
		{"outside", 0x900, lbr.External, false, false},
	} {
		if got := lbr.Taken(bare, tt.from, tt.to); got != tt.bare {
			t.Errorf("%s: Taken of a Code = %v", tt.name, got)
		}
		if got := lbr.Taken(shaped{code: bare}, tt.from, tt.to); got != tt.outlined {
			t.Errorf("%s: Taken of an Outline = %v", tt.name, got)
		}
	}
}

// The function at 0x40 runs up to 0x44, and perhaps under the call at 0x10.
func TestCallerIsNotInvented(t *testing.T) {
	const out = lbr.External
	for _, tt := range []struct {
		name, exit string
		mayReturn  bool
		branches   []lbr.Branch
		stack      []uint64
		want       []uint64
	}{
		{"tail call out", "jump", true, oldestFirst(0x10, 0x40, 0x44, out, out, 0x14), nil, []uint64{0x10}},
		{"callback's tail call out", "jump", false, oldestFirst(out, 0x40, 0x44, out, out, 0x14), nil, nil},
		{"return", "ret", true, oldestFirst(0x10, 0x40, 0x44, 0x14), nil, []uint64{0x10}},
		{"end of a throw", "ret", false, oldestFirst(out, 0x40, 0x44, 0x14), nil, nil},
		{
			"system call", "add", true, oldestFirst(out, 0x40, 0x44, out, out, 0x48), []uint64{0x48, 0x14},
			[]uint64{0x10},
		},
		{
			"interrupt at a branch", "jump", false, oldestFirst(out, 0x40, 0x44, out, out, 0x44), []uint64{0x44, 0x14},
			[]uint64{0x10},
		},
		{"return from a signal", "add", true, oldestFirst(out, 0x40, 0x44, out, out, 0x80), []uint64{0x80, 0x14}, nil},
	} {
		program := shaped{
			code{0x10: "call", 0x14: "add", 0x40: "add", 0x44: tt.exit, 0x48: "add", 0x80: "add"}, tt.mayReturn,
		}
		counter := lbr.NewCounter(program, &lbr.Options{Contexts: true})
		counter.Add(lbr.Sample{Branches: tt.branches, Stack: tt.stack})
		var got [][]uint64
		for x := range counter.Snapshot().Contexts() {
			for range x.Ranges() {
				got = append(got, x.Callers())
			}
		}
		if len(got) != 1 || !slices.Equal(got[0], tt.want) {
			t.Errorf("%s: the range has callers %#x, want %#x", tt.name, got, tt.want)
		}
	}
}
