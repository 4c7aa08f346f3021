package decode

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/arch"
)

func TestDecode(t *testing.T) {
	for _, tt := range []struct {
		situation, code string
		want            string // nothing if it is refused
	}{
		{"x86asm takes the next byte too", "c5 f8 77", "vzeroupper"},
		{"x86asm does not know it", "f3 0f 1e fa", "endbr64"},
		{"a padded call for thread-local storage", "66 66 48 e8 00 00 00 00", "call"},
		{"a padded address for thread-local storage", "66 48 8d 3d 00 00 00 00", "lea"},
		{"a long nop", "66 66 2e 0f 1f 84 00 00 00 00 00", "nop"},
		{"notrack", "3e ff e0", "jmp"},
		{"bnd", "f2 ff 25 00 00 00 00", "jmp"},
		{"rep ret", "f3 c3", "ret"},
		{"two immediates", "f2 41 0f 78 e4 10 20", "insertq"},
		{"EVEX with no vector register", "62 f1 ff 08 78 44 24 01", "vcvttsd2usi"},
		{"the second immediate is cut off", "f2 0f 78 e4 10", ""},
		{"the operands are cut off", "c5 30 58", ""},
		{"APX", "62 f2 6c 0c f2 c1", ""},
		{"half precision", "62 f5 7c 08 58 c1", ""},
		{"clwb, which looks like xsaveopt", "66 0f ae 30", ""},
		{"AMD takes the condition from the prefix", "f2 e1 00", ""},
		{"AMD exchanges rax and r8", "f3 41 90", ""},
	} {
		t.Run(tt.situation, func(t *testing.T) {
			code, err := hex.DecodeString(strings.ReplaceAll(tt.code, " ", ""))
			if err != nil {
				t.Fatal(err)
			}
			size := 0
			if tt.want != "" {
				size = len(code)
				code = append(code, "\xc3\xc3\xc3\xc3"...)
			}
			got, ok := Decode(code)
			if got.Name != tt.want || int(got.Size) != size || ok != (size != 0) {
				t.Errorf("Decode(% x) = %q of %d bytes, %t, want %q of %d", code, got.Name, got.Size, ok, tt.want, size)
			}
		})
	}
}

// FuzzDecode checks that an instruction lies within its bytes, and depends on no others.
func FuzzDecode(f *testing.F) {
	for _, code := range []string{"", "\x48\x8b\x44\x24\x08", "\xc5\xf8\x77", "\x62\xf1\x7c\x49\x58\x40\x01", "\xdd\x18", "\x66\x0f\x78\xc0\x01\x02"} {
		f.Add([]byte(code))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		in, ok := Decode(code)
		if !ok {
			return
		}
		if in.Size == 0 || int(in.Size) > min(len(code), arch.MaxInstSize) {
			t.Fatalf("Decode(% x) has %d bytes", code, in.Size)
		}
		if alone, _ := Decode(code[:in.Size]); alone != in {
			t.Errorf("Decode(% x) = %+v, but without what follows it is %+v", code, in, alone)
		}
	})
}
