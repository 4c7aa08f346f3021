package arch

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pgokit/pgokit/internal/testenv"
)

func TestX86(t *testing.T) {
	for _, tt := range []struct {
		code string // one instruction
		want Inst
	}{
		{"c5f877", Inst{Size: 3}},     // VZEROUPPER
		{"f30f1efa", Inst{Size: 4}},   // ENDBR64
		{"f390", Inst{Size: 2}},       // PAUSE
		{"f0", Inst{Size: 1}},         // LOCK
		{"660f38f6c0", Inst{Size: 5}}, // ADCX
		{"d51001c0", Inst{Size: 4}},   // APX
		{"48b80102030405060708", Inst{Size: 10}},
		{"666648e8f8ffffff", Inst{Size: 8, Kind: Call, Offset: -8}},
		{"e810000000", Inst{Size: 5, Kind: Call, Offset: 16}},
		{"ebfe", Inst{Size: 2, Kind: Jump, Offset: -2}},
		{"0f8400010000", Inst{Size: 6, Kind: CondJump, Offset: 256}},
		{"c7f801000000", Inst{Size: 6, Kind: CondJump, Offset: 1}}, // XBEGIN
		{"3effe0", Inst{Size: 3, Kind: IndirectJump}},
		{"41ff542408", Inst{Size: 5, Kind: IndirectCall}},
		{"f3c3", Inst{Size: 2, Kind: Return}},
	} {
		code, _ := hex.DecodeString(tt.code)
		if got := decodeX86(append(code, 0xc3, 0xc3)); got != tt.want {
			t.Errorf("Decode(%s) = %+v, want %+v", tt.code, got, tt.want)
		}
		if got := decodeX86(code[:len(code)-1]); got.Size != 0 {
			t.Errorf("Decode(%s without its last byte) = %+v", tt.code, got)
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
		62f17c48 62f17d48 62f1fe48 62f1ff08 62f27d48 62f2fd48 62f37d48 62f37c48
		62f47c08 62f47d08 62f4fc18 62f47c18 62f57c48 62f67d48`)
	for _, prefix := range prefixes {
		head, _ := hex.DecodeString(strings.Trim(prefix, "-"))
		for opcode := range 256 {
			// LLVM accepts some prefixes in places where a processor does not.
			isPrefix := oneByte[opcode] == 'p'
			afterREX2 := strings.Contains(prefix, "d50")
			afterREX := strings.HasSuffix(prefix, "48") && len(head) < 3
			if afterREX2 && (isPrefix || opcode == 0x0f) || afterREX && (isPrefix || opcode == 0xd5) {
				continue
			}
			for _, modRM := range []byte{0x04, 0xc0, byte(r.Uint32())} {
				samples = append(samples,
					slices.Concat(head, []byte{byte(opcode), modRM, byte(r.Uint32())}, make([]byte, 9)))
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
	testenv.Run(t, "llvm-mc-22", "-triple=x86_64", "-filetype=obj", "-o", object,
		testenv.WriteFile(t, "samples.s", []byte(program.String())))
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
		if got, want := decodeX86(samples[i]).Size, len(strings.Fields(encoding))-1; int(got) != want {
			wrong++
			if wrong < 10 {
				t.Errorf("Decode(%x).Size = %d, want %d: %s", samples[i], got, want, text)
			}
		}
	}
	if known < 10_000 || wrong > 0 {
		t.Errorf("%d of %d known instructions are wrong", wrong, known)
	}
}

// x86asmLength returns the length that x86asm gives, where that can be trusted
// and means the same as ours.
func x86asmLength(code []byte) (length int, ok bool) {
	// It indexes past the end of some encodings that it does not know.
	defer func() {
		if recover() != nil {
			ok = false
		}
	}()
	i, err := x86asm.Decode(code, 64)
	if err != nil || i.Op == 0 {
		return 0, false
	}
	if i.Op == x86asm.VZEROUPPER || i.Op == x86asm.VZEROALL {
		return 0, false // It gives them an operand, and so swallows what follows.
	}
	n := slices.IndexFunc(code, func(b byte) bool { return oneByte[b] != 'p' })
	prefixes, opcode := code[:n], code[n:]
	for j, prefix := range prefixes {
		isHint := (prefix == 0xf2 || prefix == 0xf3) && isElisionHint(prefix, code[j+1])
		if isHint || prefixes[0] == 0xf0 {
			return 0, false // LLVM, and so this package, takes these for instructions of their own.
		}
	}
	_, isRelative := i.Args[0].(x86asm.Rel)
	switch {
	case isRelative && slices.Contains(prefixes, 0x66):
		return 0, false // Intel ignores the prefix, and LLVM follows AMD.
	case opcode[0] == 0x0f && opcode[1]&0xf8 == 0x20:
		return 0, false // It allows a memory operand in moves of control and debug registers.
	case opcode[0] == 0x62 && opcode[1]&7 > 3:
		return 0, false // It takes the newer maps of EVEX for the older.
	}
	return i.Len, true
}

func checkAgainstX86asm(t *testing.T, code []byte) (compared bool) {
	t.Helper()
	code = slices.Concat(code, make([]byte, Window)) // It accepts some instructions that are cut short.
	want, ok := x86asmLength(code)
	if got := int(decodeX86(code).Size); ok && got != want {
		t.Errorf("Decode(%x).Size = %d, but x86asm has %d", code, got, want)
	}
	return ok
}

func TestX86LengthsAgreeWithX86asm(t *testing.T) {
	compared := 0
	for _, code := range x86Samples() {
		if checkAgainstX86asm(t, code) {
			compared++
		}
	}
	if compared < 5000 {
		t.Errorf("only %d instructions were compared", compared)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x62\xf1\x7c\x48\x10\x44\x24\x01"))
	f.Add([]byte("\x48\x8d\x6c\x24\x10"))
	f.Add([]byte("\xc5\xf8\x77\xc3"))
	f.Add(slices.Repeat([]byte{0x66}, 40))
	f.Fuzz(func(t *testing.T, code []byte) {
		for spec := range All() {
			i := spec.Decode(code)
			if size := int(i.Size); size > min(len(code), spec.MaxInstSize) || size%spec.Align != 0 {
				t.Fatalf("%s: Decode(%x) = %+v", spec.Name, code, i)
			}
			if spec.SetsFramePointer(code[:i.Size]) && i.Kind != Plain {
				t.Errorf("%s: the branch %x sets the frame pointer", spec.Name, code)
			}
		}
		checkAgainstX86asm(t, code)
	})
}
