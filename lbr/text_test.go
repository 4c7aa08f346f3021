package lbr_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr"
)

func TestOnlyReadableTextIsWritten(t *testing.T) {
	for _, tt := range []struct {
		name          string
		depth         int
		r             lbr.Range
		maxDepth, max int
		want          error
	}{
		{name: "the deepest context", depth: 10_000},
		{name: "too deep a context", depth: 10_001, want: lbr.ErrLimit},
		{name: "a raised limit", depth: 10_001, maxDepth: 10_001},
		{name: "the longest line", depth: 2, max: len("[0x10 @ 0x10]")},
		{name: "too long a line", depth: 2, max: len("[0x10 @ 0x10]") - 1, want: lbr.ErrLimit},
		{name: "a backward range", r: lbr.Range{Start: 2, End: 1}, want: lbr.ErrUnsupported},
	} {
		var counts lbr.Counts
		counts.AddRange(slices.Repeat([]uint64{0x10}, tt.depth), tt.r, 1)
		var text bytes.Buffer
		err := counts.Write(&text, &lbr.WriteOptions{MaxDepth: tt.maxDepth, MaxLineLength: tt.max})
		if !errors.Is(err, tt.want) || err != nil && text.Len() > 0 {
			t.Errorf("%s: Write = %v after %d bytes, want %v", tt.name, err, text.Len(), tt.want)
		}
		if err != nil {
			continue
		}
		if _, err := lbr.Read(&text, &lbr.ReadOptions{MaxDepth: tt.maxDepth, MaxLineLength: tt.max}); err != nil {
			t.Errorf("%s: Read = %v", tt.name, err)
		}
	}
}

func TestReadNamesOtherKindsOfFile(t *testing.T) {
	for input, want := range map[string]string{
		"PERFILE2h\x00":         "a perf recording",
		"main:100:1\n 1: 100\n": "a sample profile",
		"1 f 0 1 g 0 0 17\n":    "a BOLT profile",
	} {
		_, err := lbr.Read(strings.NewReader(input), nil)
		if !errors.Is(err, lbr.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("Read(%q) = %v, want ErrUnsupported for %s", input, err, want)
		}
	}
}
