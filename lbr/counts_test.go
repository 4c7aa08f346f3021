package lbr_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/lbr"
)

func TestShortening(t *testing.T) {
	for _, tt := range []struct {
		name    string
		shorten func(*lbr.Counts)
		want    []string
	}{
		{"any cycle", func(c *lbr.Counts) { c.CompressRecursion(-1) }, []string{"[a b c d] 1-2*3"}},
		{
			"cycles of one", func(c *lbr.Counts) { c.CompressRecursion(1) },
			[]string{"[a b c b c d] 1-2", "[a b c d] 1-2*2"},
		},
		{"depth", func(c *lbr.Counts) { c.LimitDepth(2) }, []string{"[c d] 1-2*3"}},
		{"flat", (*lbr.Counts).Flatten, []string{"[] 1-2*3"}},
	} {
		var counts lbr.Counts
		for _, callers := range [][]uint64{
			{0xa, 0xb, 0xc, 0xd}, {0xa, 0xa, 0xa, 0xb, 0xc, 0xd}, {0xa, 0xb, 0xc, 0xc, 0xb, 0xc, 0xd},
		} {
			counts.AddRange(callers, lbr.Range{Start: 1, End: 2}, 1)
		}
		clone := counts.Clone()
		tt.shorten(&counts)
		if got := listed(&counts); !slices.Equal(got, tt.want) || len(listed(clone)) != 3 {
			t.Errorf("%s: got %q, want %q; the clone is %q", tt.name, got, tt.want, listed(clone))
		}
	}
}

func TestAddressesAreKeptApart(t *testing.T) {
	c := lbr.NewCounter(program{}, &lbr.Options{AddressesOnly: true})
	c.Add(lbr.Sample{Stack: []uint64{0x100}})
	var branches lbr.Counts
	branches.AddRange(nil, lbr.Range{Start: 1, End: 2}, 1)
	if err := branches.Merge(c.Snapshot()); !errors.Is(err, lbr.ErrKindMismatch) {
		t.Errorf("Merge = %v, want ErrKindMismatch", err)
	}
	if err := c.Snapshot().Write(new(strings.Builder), nil); !errors.Is(err, lbr.ErrUnsupported) {
		t.Errorf("Write = %v, want ErrUnsupported", err)
	}
}

func TestDisjointEqualsCountingByAddress(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		ranges, want := make(map[lbr.Range]uint64), make(map[uint64]uint64)
		base := []uint64{0, math.MaxUint64 - 28}[random.IntN(2)]
		for range random.IntN(8) {
			start := base + random.Uint64N(20)
			length := random.Uint64N(10)
			n := random.Uint64N(3)
			ranges[lbr.Range{Start: start, End: start + length}] += n
			for i := range length + 1 {
				want[start+i] += n
			}
		}
		got := make(map[uint64]uint64)
		for r, n := range lbr.Disjoint(maps.All(ranges)) {
			for i := range r.End - r.Start + 1 {
				got[r.Start+i] += n
			}
		}
		if !maps.Equal(want, got) {
			t.Fatalf("Disjoint(%v) covers %v, want %v", ranges, got, want)
		}
	}
	huge := map[lbr.Range]uint64{{Start: 1, End: 1}: math.MaxUint64, {Start: 1, End: 2}: 5}
	wantHuge := map[lbr.Range]uint64{{Start: 1, End: 1}: math.MaxUint64, {Start: 2, End: 2}: 5}
	if got := maps.Collect(lbr.Disjoint(maps.All(huge))); !maps.Equal(got, wantHuge) {
		t.Errorf("Disjoint(%v) = %v, want %v", huge, got, wantHuge)
	}
}

const (
	flatText    = "2\n0-4:7\n9-a:2\n2\nffffffffffffff01->0:7\na->9:3\n"
	contextText = "[]\n  0\n  1\n  ffffffffffffff01->0:7\n[0x104 @ 0x4]\n  1\n  9-a:2\n  0\n"
)

func rewritten(t testing.TB, text string) (string, error) {
	t.Helper()
	counts, err := lbr.Read(strings.NewReader(text), &lbr.ReadOptions{Base: 0x100, MaxLineLength: 100, MaxDepth: 5})
	if err != nil {
		return "", err
	}
	var b strings.Builder
	if err := counts.Write(&b, &lbr.WriteOptions{Base: 0x100}); err != nil {
		t.Fatal(err)
	}
	return b.String(), nil
}

func TestText(t *testing.T) {
	for _, tt := range []struct {
		name, text, want string
		err              error
		line             int
	}{
		{name: "flat", text: flatText, want: flatText},
		{name: "contexts", text: contextText, want: contextText},
		{
			name: "as Windows saves it", text: "\xef\xbb\xbf" + strings.ReplaceAll(contextText, "\n", " \r\n\r\n"),
			want: contextText,
		},
		{name: "joined files add up", text: "1\n1-2:3\n0\n1\n1-2:4\n0", want: "1\n1-2:7\n0\n"},
		{name: "empty", err: lbr.ErrTruncated, line: 1},
		{name: "cut", text: "2\n0-4:7\n", err: lbr.ErrTruncated, line: 2},
		{name: "a branch among ranges", text: "1\n0->4:7\n0\n", err: lbr.ErrMalformed, line: 2},
		{name: "a range backwards", text: "1\n4-0:7\n0\n", err: lbr.ErrMalformed, line: 2},
		{name: "a count too large", text: "1\n0-4:18446744073709551616\n0\n", err: lbr.ErrMalformed, line: 2},
		{name: "names", text: "0\n0\n[main:1 @ f]\n0\n0\n", err: lbr.ErrUnsupported, line: 3},
		{name: "a deep context", text: "[0x1 @ 0x2 @ 0x3 @ 0x4 @ 0x5 @ 0x6]\n0\n0\n", err: lbr.ErrLimit, line: 1},
		{name: "a long line", text: "0\n" + strings.Repeat("0", 200), err: lbr.ErrLimit, line: 2},
	} {
		got, err := rewritten(t, tt.text)
		fault, ok := errors.AsType[*lbr.FormatError](err)
		if got != tt.want || !errors.Is(err, tt.err) || ok && fault.Line != tt.line {
			t.Errorf("%s: got %q, %v; want %q, %v at line %d", tt.name, got, err, tt.want, tt.err, tt.line)
		}
	}
}

func TestCutText(t *testing.T) {
	for size := range len(flatText) - 1 {
		if got, err := rewritten(t, flatText[:size]); err == nil {
			t.Errorf("cut at %d, the text reads as %q", size, got)
		}
	}
}

func TestFileRoundTrip(t *testing.T) {
	c := lbr.NewCounter(outlined{}, &lbr.Options{Contexts: true})
	for _, s := range randomSamples(500) {
		c.Add(s)
	}
	path := filepath.Join(t.TempDir(), "counts")
	if err := c.Snapshot().WriteFile(path, nil); err != nil {
		t.Fatal(err)
	}
	back, err := lbr.ReadFile(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(listed(c.Snapshot()), listed(back)); diff != "" || !back.HasContexts() {
		t.Errorf("counts (-written +read):\n%s", diff)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(flatText)
	f.Add(contextText)
	f.Fuzz(func(t *testing.T, text string) {
		once, err := rewritten(t, text)
		if err != nil {
			return
		}
		if twice, err := rewritten(t, once); twice != once && !errors.Is(err, lbr.ErrLimit) {
			t.Errorf("%q reads back as %q, %v", once, twice, err)
		}
	})
}

func TestErrorsMatchTheSharedOnes(t *testing.T) {
	read := func(r io.Reader) error {
		_, err := lbr.Read(r, &lbr.ReadOptions{MaxLineLength: 30, MaxDepth: 1})
		return err
	}
	readText := func(text string) error { return read(strings.NewReader(text)) }
	lostConnection := fmt.Errorf("connection lost: %w", io.EOF)
	for _, tt := range []struct {
		err, own, shared error
		mention          string
	}{
		{readText("nonsense\n"), lbr.ErrMalformed, pgokit.ErrMalformed, "nonsense"},
		{readText("1\n"), lbr.ErrTruncated, pgokit.ErrTruncated, "line"},
		{readText("[main]\n0\n0\n"), lbr.ErrUnsupported, pgokit.ErrUnsupported, "main"},
		{readText("[0x1 @ 0x2]\n0\n0\n"), lbr.ErrLimit, pgokit.ErrLimit, "ReadOptions.MaxDepth"},
		{readText(strings.Repeat("0", 31)), lbr.ErrLimit, pgokit.ErrLimit, "ReadOptions.MaxLineLength"},
		{read(io.MultiReader(strings.NewReader("1\n4-"), iotest.ErrReader(lostConnection))), lostConnection, nil, ""},
	} {
		if !errors.Is(tt.err, tt.own) || !strings.Contains(tt.err.Error(), tt.mention) {
			t.Errorf("got %v, want %v and a mention of %s", tt.err, tt.own, tt.mention)
		}
		for _, kind := range []error{pgokit.ErrMalformed, pgokit.ErrTruncated, pgokit.ErrUnsupported, pgokit.ErrLimit} {
			if got := errors.Is(tt.err, kind); got != errors.Is(tt.shared, kind) {
				t.Errorf("errors.Is(%q, %q) = %t", tt.err, kind, got)
			}
		}
	}
}
