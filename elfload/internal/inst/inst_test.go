package inst

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/internal/arch"
)

func specOf(t testing.TB, machine elf.Machine) *arch.Spec {
	t.Helper()
	spec, ok := arch.For(machine)
	if !ok {
		t.Fatalf("%v has no row", machine)
	}
	return spec
}

func TestEveryMachineHasText(t *testing.T) {
	for spec := range arch.All() {
		if disassemblers[spec.Machine] == nil {
			t.Errorf("%s has no disassembler", spec.Name)
		}
	}
}

func TestX86Text(t *testing.T) {
	for encoding, want := range map[string]string{
		"c5f877":               "vzeroupper",
		"f30f1efa":             "endbr64",
		"f390":                 "pause",
		"f0":                   "lock",
		"660f38f6c0":           ".byte 0x66,0x0f,0x38,0xf6,0xc0", // ADCX
		"d51001c0":             ".byte 0xd5,0x10,0x01,0xc0",      // APX
		"48b80102030405060708": "mov $0x807060504030201,%rax",
		"e810000000":           "callq 0x1015",
		"ebfe":                 "jmp 0x1000",
		"0f8400010000":         "je 0x1106",
	} {
		code, _ := hex.DecodeString(encoding)
		if got := Text(specOf(t, elf.EM_X86_64), code, 0x1000); got != want {
			t.Errorf("Text(%s) = %q, want %q", encoding, got, want)
		}
	}
}

func TestARM64Text(t *testing.T) {
	for w, want := range map[uint32]string{
		0xd503201f: "nop", 0x17ffffff: "b 0xffc", 0x34000040: "cbz w0, 0x1008", 0xd503245f: "bti c",
		0xd503233f: "paciasp", 0xd50323ff: "autibsp", 0xd65f0fff: "retab", 0xd73f0822: "blraa x1, x2",
		0xd61f0c3f: "brabz x1", 0x00000000: ".inst 0x00000000",
	} {
		if got := Text(specOf(t, elf.EM_AARCH64), binary.LittleEndian.AppendUint32(nil, w), 0x1000); got != want {
			t.Errorf("Text(%08x) = %q, want %q", w, got, want)
		}
	}
}

// Pages, asked for in any order, hold what one pass over the code finds.
func TestIndex(t *testing.T) {
	x86 := specOf(t, elf.EM_X86_64)
	r := rand.New(rand.NewPCG(5, 6))
	for range 20 {
		code := make([]byte, 1+r.IntN(20*pageSize))
		for i := range code {
			code[i] = byte(r.Uint32())
		}
		starts := []Start{{}}
		for offset := 1 + r.IntN(pageSize); offset < len(code); offset += 1 + r.IntN(4*pageSize) {
			starts = append(starts, Start{uint64(offset), r.IntN(5) == 0})
		}
		want := make([]Mark, len(code))
		for i, start := range starts {
			end := uint64(len(code))
			if i+1 < len(starts) {
				end = starts[i+1].Offset
			}
			for offset := start.Offset; offset < end && !start.Data; offset += max(want[offset].Size(), 1) {
				want[offset] = markOf(x86.Decode(code[offset:]))
			}
		}
		index := NewIndex(x86, section.FromBytes(code, nil), starts)
		for _, offset := range r.Perm(len(code)) {
			if marks, err := index.Marks(uint64(offset)); err != nil || marks[0] != want[offset] {
				t.Fatalf("Marks(%d) = %#x, %v, want %#x", offset, marks[:1], err, want[offset])
			}
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte("\x62\xf1\x7c\x48\x10\x44\x24\x01"))
	f.Add(bytes.Repeat([]byte{0x66}, 40))
	f.Fuzz(func(t *testing.T, code []byte) {
		for spec := range arch.All() {
			i := spec.Decode(code)
			if int(i.Size) > min(len(code), spec.MaxInstSize) || i.Size > 0 && Text(spec, code[:i.Size], 0) == "" {
				t.Errorf("Decode(%x) = %+v", code, i)
			}
		}
	})
}

// Calls of five bytes lie across the pages of a file in every way.
func TestTargetAcrossPages(t *testing.T) {
	call := []byte{0xe8, 0x01, 0x02, 0x03, 0x04}
	code := bytes.Repeat(call, 5000)
	data := section.New(bytes.NewReader(code), 0, uint64(len(code)), nil)
	index := NewIndex(specOf(t, elf.EM_X86_64), data, []Start{{}})
	mark := markOf(arch.Inst{Size: 5, Kind: arch.Call})
	for offset := uint64(0); offset < data.Size(); offset += mark.Size() {
		if got, err := index.Target(offset, 0, mark); got != 0x04030201+5 || err != nil {
			t.Fatalf("Target(%d) = %#x, %v", offset, got, err)
		}
	}
}
