package textio

import (
	"errors"
	"io"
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
