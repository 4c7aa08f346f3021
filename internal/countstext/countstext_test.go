package countstext

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit"
)

func readAll(r io.Reader, base uint64, limits Limits) ([]Block, *Error) {
	var blocks []Block
	fault := Read(r, base, limits, func(b *Block) error {
		kept := *b
		kept.Ranges = append([]Entry(nil), b.Ranges...)
		kept.Branches = append([]Entry(nil), b.Branches...)
		blocks = append(blocks, kept)
		return nil
	})
	return blocks, fault
}

func TestWriteAndRead(t *testing.T) {
	const base = 0x1000
	const text = "1\n10-10:1\n0\n[a:1 @ b]\n  1\n  5ff-62f:4\n  1\n  62f->5b0:3\n[b]\n  0\n  0\n"
	want := []Block{
		{Ranges: []Entry{{0x1010, 0x1010, 1}}},
		{Labelled: true, Label: "a:1 @ b", Ranges: []Entry{{0x15ff, 0x162f, 4}},
			Branches: []Entry{{0x162f, 0x15b0, 3}}},
		{Labelled: true, Label: "b"},
	}
	var written strings.Builder
	if err := Write(&written, []Block{want[2], want[0], want[1]}, base, Limits{}); err != nil || written.String() != text {
		t.Errorf("Write = %q, %v; want %q", written.String(), err, text)
	}
	got, fault := readAll(strings.NewReader("# a comment\n\n"+text), base, Limits{Depth: 2})
	if diff := cmp.Diff(want, got); diff != "" || fault != nil {
		t.Errorf("Read = %v (-want +got):\n%s", fault, diff)
	}
}

func TestFaults(t *testing.T) {
	malformed := []error{ErrMalformed, pgokit.ErrMalformed}
	truncated := []error{ErrTruncated, pgokit.ErrTruncated}
	overLimit := []error{ErrLimit, pgokit.ErrLimit}
	for _, tt := range []struct {
		name, text string
		limits     Limits
		want       []error
		line       int
		mention    string
	}{
		{"empty", "", Limits{}, truncated, 1, "empty"},
		{"entries missing", "2\n1-2:3\n", Limits{}, truncated, 2, "1 more ranges"},
		{"open bracket", "[a\n0\n0\n", Limits{}, malformed, 1, "brackets"},
		{"bad start", "1\nx-2:3\n0\n", Limits{}, malformed, 2, "HEX-HEX"},
		{"bad target", "0\n1\n1->x:3\n", Limits{}, malformed, 3, "HEX->HEX"},
		{"bad count", "1\n1-2:-3\n0\n", Limits{}, malformed, 2, "COUNT"},
		{"backward range", "1\n2-1:3\n0\n", Limits{}, malformed, 2, "its start"},
		{"deep context", "[a @ b @ c]\n", Limits{Depth: 2}, overLimit, 1, "raise ReadOptions.MaxDepth"},
		{"long line", "1\n1-2:3\n", Limits{LineLength: 4, Options: "Other"}, overLimit, 2, "raise Other.MaxLineLength"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			blocks, fault := readAll(strings.NewReader(tt.text), 0, tt.limits)
			if fault == nil || len(blocks) > 0 {
				t.Fatalf("Read = %v after the blocks %v, want a fault and no block", fault, blocks)
			}
			for _, want := range tt.want {
				if !errors.Is(fault.Err, want) || fault.Line != tt.line ||
					!strings.Contains(fault.Err.Error(), tt.mention) {
					t.Errorf("Read = %v, want %q on line %d with %q in it", fault, want, tt.line, tt.mention)
				}
			}
		})
	}
}

func TestReadErrorIsNoFaultOfTheText(t *testing.T) {
	const text = "[a]\n1\n10-20:3\n0\n"
	lost := fmt.Errorf("connection lost: %w", io.EOF)
	for n := range len(text) + 1 {
		_, fault := readAll(io.MultiReader(strings.NewReader(text[:n]), iotest.ErrReader(lost)), 0, Limits{})
		if fault == nil || !errors.Is(fault.Err, lost) {
			t.Errorf("failing after %q: Read = %v, want %q", text[:n], fault, lost)
		}
	}
}

func TestCallers(t *testing.T) {
	for _, tt := range []struct {
		label string
		want  []uint64
		ok    bool
	}{
		{"", nil, true},
		{"0x1 @ 0x2f", []uint64{0x101, 0x12f}, true},
		{"add", nil, false},
		{"0x1 @ 0xmain", nil, false},
	} {
		if got, ok := Callers(tt.label, 0x100); !slices.Equal(got, tt.want) || ok != tt.ok {
			t.Errorf("Callers(%q) = %#x, %v; want %#x, %v", tt.label, got, ok, tt.want, tt.ok)
		}
	}
}
