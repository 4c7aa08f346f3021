package textio

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestScanner(t *testing.T) {
	want := []string{"a", "", "é😀"}
	for name, input := range map[string]string{
		"plain":       "a\n\né😀\n",
		"no last LF":  "a\n\né😀",
		"CRLF":        "a\r\n\r\né😀\r\n",
		"CR":          "a\r\ré😀\r",
		"UTF-8 mark":  "\xef\xbb\xbfa\n\né😀\n",
		"UTF-16 (LE)": "\xff\xfea\x00\n\x00\n\x00\xe9\x00\x3d\xd8\x00\xde",
		"UTF-16 (BE)": "\xfe\xff\x00a\x00\n\x00\n\x00\xe9\xd8\x3d\xde\x00",
	} {
		s := NewScanner(iotest.OneByteReader(strings.NewReader(input)), 0)
		var got []string
		for s.Scan() {
			got = append(got, s.Text())
		}
		if s.Err() != nil || !slices.Equal(got, want) || s.Line() != len(want) {
			t.Errorf("%s: got %q, line %d, error %v; want %q", name, got, s.Line(), s.Err(), want)
		}
	}
}

func TestHalfCharacters(t *testing.T) {
	got, err := io.ReadAll(UTF8(strings.NewReader("\xff\xfe\x3d\xd8\n\x00a")))
	if want := "\uFFFD\n\uFFFD"; string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestScannerErrors(t *testing.T) {
	for _, tt := range []struct {
		name  string
		input io.Reader
		want  error
	}{
		{"at the limit", strings.NewReader("1234\r\n"), nil},
		{"over the limit", strings.NewReader("12345\n"), ErrLongLine},
		{"first read fails", iotest.ErrReader(io.ErrClosedPipe), io.ErrClosedPipe},
	} {
		s := NewScanner(tt.input, 4)
		s.Scan()
		if !errors.Is(s.Err(), tt.want) {
			t.Errorf("%s: Err = %v, want %v", tt.name, s.Err(), tt.want)
		}
	}
}

func TestUnmarkedBytesPassUnchanged(t *testing.T) {
	long := strings.Repeat("\x00\xff\xfe\xc3\r", 5000)
	for _, input := range []string{"", "\xff", "\xef\xbb", "caf\xe9\n", "a\xef\xbb\xbf", long} {
		got, err := io.ReadAll(UTF8(strings.NewReader(input)))
		if string(got) != input || err != nil {
			t.Errorf("UTF8(%.20q) = %.20q, %v; want the same bytes", input, got, err)
		}
	}
	got, err := io.ReadAll(UTF8(strings.NewReader("\xef\xbb\xbfcaf\xe9")))
	if want := "caf\xe9"; string(got) != want || err != nil {
		t.Errorf("invalid UTF-8 after a mark became %q, %v; want %q", got, err, want)
	}
}

func TestLineFeeds(t *testing.T) {
	const input, want = "\na\r\nb\rc\n\r\r\n\nd\r", "\na\nb\nc\n\n\n\nd\n"
	for cut := range len(input) {
		pieces := io.MultiReader(strings.NewReader(input[:cut]), strings.NewReader(input[cut:]))
		if got, err := io.ReadAll(LineFeeds(pieces)); string(got) != want || err != nil {
			t.Errorf("read in two at %d: got %q, %v; want %q", cut, got, err, want)
		}
	}
}

func TestTerminated(t *testing.T) {
	for input, want := range map[string]bool{"a": false, "a\n": true, "a\r": true, "a\r\n": true} {
		s := NewScanner(strings.NewReader(input), math.MaxInt)
		if !s.Scan() || s.Terminated() != want {
			t.Errorf("%q: Terminated = %v (error %v), want %v", input, s.Terminated(), s.Err(), want)
		}
	}
}

func TestLineCutByAnErrorIsNotDelivered(t *testing.T) {
	for _, failure := range []error{io.ErrClosedPipe, fmt.Errorf("connection lost: %w", io.EOF)} {
		s := NewScanner(io.MultiReader(strings.NewReader("whole\nha"), iotest.ErrReader(failure)), 0)
		var got []string
		for s.Scan() {
			got = append(got, s.Text())
		}
		if want := []string{"whole"}; !slices.Equal(got, want) || !errors.Is(s.Err(), failure) || s.Scan() {
			t.Errorf("got %q and %v, want %q and %v", got, s.Err(), want, failure)
		}
	}
}

func BenchmarkScanner(b *testing.B) {
	const size = 4 << 20
	for _, tt := range []struct{ name, mark, line string }{
		{"short", "", " 12.1: 3456\n"},
		{"typical", "", " 12.1: 3456 _ZN4llvm12function_refIFvvEE11callback_fnEl:3456\n"},
		{"CRLF", "", " 12.1: 3456 _ZN4llvm12function_refIFvvEE11callback_fnEl:3456\r\n"},
		{"one line", "", "a"},
		{"UTF-16", "\xff\xfe", strings.Repeat("a\x00", 40) + "\n\x00"},
	} {
		text := tt.mark + strings.Repeat(tt.line, size/len(tt.line))
		b.Run(tt.name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				s := NewScanner(strings.NewReader(text), 0)
				for s.Scan() {
				}
				if s.Err() != nil {
					b.Fatal(s.Err())
				}
			}
		})
	}
}
