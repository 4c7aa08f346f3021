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
		{"666648e8f8ffffff", Inst{8, Call, -8}},
		{"e810000000", Inst{5, Call, 16}},
		{"ebfe", Inst{2, Jump, -2}},
		{"0f8400010000", Inst{6, CondJump, 256}},
		{"c7f801000000", Inst{6, CondJump, 1}}, // XBEGIN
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
		if got, want := decodeX86(samples[i]).Size, len(strings.Fields(encoding))-1; int(got) != want {
			if wrong++; wrong < 10 {
				t.Errorf("Decode(%x).Size = %d, want %d: %s", samples[i], got, want, text)
			}
		}
	}
	if known < 10_000 || wrong > 0 {
		t.Errorf("%d of %d known instructions are wrong", wrong, known)
	}
}
