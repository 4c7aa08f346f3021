package inst

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/internal/testenv"
)

func TestX86(t *testing.T) {
	for _, tt := range []struct {
		code string // one instruction
		want Inst
		text string
	}{
		{"c5f877", Inst{Size: 3}, "vzeroupper"},
		{"f30f1efa", Inst{Size: 4}, "endbr64"},
		{"f390", Inst{Size: 2}, "pause"},
		{"f0", Inst{Size: 1}, "lock"},
		{"660f38f6c0", Inst{Size: 5}, ".byte 0x66,0x0f,0x38,0xf6,0xc0"}, // ADCX
		{"d51001c0", Inst{Size: 4}, ".byte 0xd5,0x10,0x01,0xc0"},        // APX
		{"48b80102030405060708", Inst{Size: 10}, "mov $0x807060504030201,%rax"},
		{"666648e8f8ffffff", Inst{8, Call, -8}, ""},
		{"e810000000", Inst{5, Call, 16}, "callq 0x1015"},
		{"ebfe", Inst{2, Jump, -2}, "jmp 0x1000"},
		{"0f8400010000", Inst{6, CondJump, 256}, "je 0x1106"},
		{"c7f801000000", Inst{6, CondJump, 1}, ""}, // XBEGIN
		{"3effe0", Inst{Size: 3, Kind: IndirectJump}, ""},
		{"41ff542408", Inst{Size: 5, Kind: IndirectCall}, ""},
		{"f3c3", Inst{Size: 2, Kind: Return}, ""},
	} {
		code, _ := hex.DecodeString(tt.code)
		if got := X86.Decode(append(code, 0xc3, 0xc3)); got != tt.want {
			t.Errorf("Decode(%s) = %+v, want %+v", tt.code, got, tt.want)
		}
		if got := X86.Decode(code[:len(code)-1]); got.Size != 0 {
			t.Errorf("Decode(%s without its last byte) = %+v", tt.code, got)
		}
		if got := X86.Text(code, 0x1000); tt.text != "" && got != tt.text {
			t.Errorf("Text(%s) = %q, want %q", tt.code, got, tt.text)
		}
	}
}

// x86Samples returns each opcode of each map, after various prefixes and
// before various operands.
func x86Samples() (samples [][]byte) {
	r := rand.New(rand.NewPCG(1, 2))
	prefixes := strings.Fields(`- 66 67 48 6648 f2 f3 f0 2ef0 d500 d508 d580 66d500
		0f 660f f20f f30f 480f 0f38 660f38 f20f38 f30f38 0f3a 660f3a
		c5f8 c5f9 c5fa c5fb c4e279 c4e2f9 c4e278 c4e27b c4e379 c4e3fd c4e77b 8fe878 8fe978 8fea78
		62f17c48 62f17d48 62f1fe48 62f1ff08 62f27d48 62f2fd48 62f37d48 62f37c48 62f47c08 62f47d08 62f4fc18 62f47c18 62f57c48 62f67d48`)
	for _, prefix := range prefixes {
		head, _ := hex.DecodeString(strings.Trim(prefix, "-"))
		for opcode := range 256 {
			// LLVM accepts some prefixes in places where a processor does not.
			if strings.Contains(prefix, "d50") && (opcode == 0x0f || oneByte[opcode] == 'p') || strings.HasSuffix(prefix, "48") && len(head) < 3 && (opcode == 0xd5 || oneByte[opcode] == 'p') {
				continue
			}
			for _, modRM := range []byte{0x04, 0xc0, byte(r.Uint32())} {
				samples = append(samples, slices.Concat(head, []byte{byte(opcode), modRM, byte(r.Uint32())}, make([]byte, 9)))
			}
		}
	}
	return samples
}

// Wherever LLVM knows an instruction, the lengths agree.
func TestX86Lengths(t *testing.T) {
	samples := x86Samples()
	var program strings.Builder
	for i, code := range samples {
		fmt.Fprintf(&program, "s%d: .byte %s\n", i, strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ","))
	}
	object := filepath.Join(t.TempDir(), "samples.o")
	testenv.Run(t, "llvm-mc-22", "-triple=x86_64", "-filetype=obj", "-o", object, testenv.WriteFile(t, "samples.s", []byte(program.String())))
	known, wrong := 0, 0
	for _, listing := range strings.Split(testenv.Run(t, "llvm-objdump-22", "-d", object), "\n\n")[2:] {
		_, listing, _ = strings.Cut(listing, "<s")
		number, listing, _ := strings.Cut(listing, ">:\n")
		line, _, _ := strings.Cut(listing, "\n")
		encoding, text, _ := strings.Cut(line, "\t")
		i, err := strconv.Atoi(number)
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(text, "<unknown>") {
			continue
		}
		known++
		if got, want := X86.Decode(samples[i]).Size, len(strings.Fields(encoding))-1; int(got) != want {
			if wrong++; wrong < 10 {
				t.Errorf("Decode(%x).Size = %d, want %d: %s", samples[i], got, want, text)
			}
		}
	}
	if known < 10_000 || wrong > 0 {
		t.Errorf("%d of %d known instructions are wrong", wrong, known)
	}
}

func TestARM64AgreesWithArm64asm(t *testing.T) {
	kinds := map[arm64asm.Op]Kind{
		arm64asm.B: Jump, arm64asm.BL: Call, arm64asm.BR: IndirectJump, arm64asm.BLR: IndirectCall,
		arm64asm.RET: Return, arm64asm.ERET: Return, arm64asm.DRPS: Return,
		arm64asm.CBZ: CondJump, arm64asm.CBNZ: CondJump, arm64asm.TBZ: CondJump, arm64asm.TBNZ: CondJump,
	}
	r := rand.New(rand.NewPCG(3, 4))
	for n := range 50_000 {
		w := r.Uint32()
		if n%10 == 0 {
			w = w&0x00e003e0 | 0xd61f0000 // to a register
		}
		code := binary.LittleEndian.AppendUint32(nil, w)
		i, err := arm64asm.Decode(code)
		if err != nil {
			continue
		}
		want := Inst{Size: 4, Kind: kinds[i.Op]}
		for _, arg := range i.Args {
			if _, ok := arg.(arm64asm.Cond); ok && i.Op == arm64asm.B {
				want.Kind = CondJump
			}
			if offset, ok := arg.(arm64asm.PCRel); ok && want.Kind.IsDirect() {
				want.Offset = int32(offset) - 4
			}
		}
		if got := ARM64.Decode(code); got != want {
			t.Fatalf("Decode(%08x) = %+v, want %+v: %v", w, got, want, i)
		}
	}
}

func TestARM64Text(t *testing.T) {
	for w, want := range map[uint32]string{
		0xd503201f: "nop", 0x17ffffff: "b 0xffc", 0x34000040: "cbz w0, 0x1008", 0xd503245f: "bti c",
		0xd503233f: "paciasp", 0xd50323ff: "autibsp", 0xd65f0fff: "retab", 0xd73f0822: "blraa x1, x2",
		0xd61f0c3f: "brabz x1", 0x00000000: ".inst 0x00000000",
	} {
		if got := ARM64.Text(binary.LittleEndian.AppendUint32(nil, w), 0x1000); got != want {
			t.Errorf("Text(%08x) = %q, want %q", w, got, want)
		}
	}
}

// Pages, asked for in any order, hold what one pass over the code finds.
func TestIndex(t *testing.T) {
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
				in := X86.Decode(code[offset:])
				want[offset] = Mark(in.Kind)<<4 | Mark(in.Size)
			}
		}
		index := NewIndex(X86, section.FromBytes(code, nil), starts)
		for _, offset := range r.Perm(len(code)) {
			if marks, err := index.Marks(uint64(offset)); err != nil || marks[0] != want[offset] {
				t.Fatalf("Marks(%d) = %#x, %v, want %#x", offset, marks[:1], err, want[offset])
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x62\xf1\x7c\x48\x10\x44\x24\x01"))
	f.Add(bytes.Repeat([]byte{0x66}, 40))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, arch := range []Arch{X86, ARM64} {
			i := arch.Decode(code)
			if int(i.Size) > min(len(code), MaxSize) || i.Size > 0 && arch.Text(code[:i.Size], 0) == "" {
				t.Errorf("Decode(%x) = %+v", code, i)
			}
		}
	})
}
