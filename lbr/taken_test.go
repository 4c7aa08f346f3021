package lbr_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

// stub is the one stub of withStub.
const stub = 0x2000

type withStub struct{ outlined }

func (withStub) IsStub(a uint64) bool     { return a == stub }
func (p withStub) IsBranch(a uint64) bool { return a == stub || p.outlined.IsBranch(a) }

func taken(counts *lbr.Counts) []string {
	var lines []string
	for b := range counts.TakenBranches() {
		lines = append(lines,
			fmt.Sprintf("%x>%x %d mispredicted=%d newest=%d", b.Branch.From, b.Branch.To, b.Count, b.Mispredicted, b.Newest))
	}
	return lines
}

func checkTaken(t *testing.T, counts *lbr.Counts, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, taken(counts)); diff != "" {
		t.Errorf("Taken (-want +got):\n%s", diff)
	}
}

func TestTakenBranches(t *testing.T) {
	for _, tt := range []struct {
		name   string
		code   lbr.Code
		sample lbr.Sample
		want   []string
	}{
		{
			"a loop", withStub{},
			lbr.Sample{Branches: oldestFirst(0x10a, 0x109, 0x10a, 0x109, 0x10a, 0x109), Mispredicted: []int{0, 2}, Weight: 5},
			[]string{"10a>109 15 mispredicted=10 newest=5"},
		},
		{
			"a trip through a stub", withStub{},
			lbr.Sample{Branches: oldestFirst(0x104, stub, stub, ext, ext, ext+8, ext+9, 0x105), Mispredicted: []int{1, 2}},
			[]string{"1>105 1 mispredicted=0 newest=1", "104>2000 1 mispredicted=0 newest=0", "2000>1 1 mispredicted=1 newest=0"},
		},
		{
			"a stub that leads back into the binary", withStub{},
			lbr.Sample{Branches: oldestFirst(ext, 0x200, 0x204, stub, stub, 0x200)},
			[]string{"1>200 1 mispredicted=0 newest=0", "204>2000 1 mispredicted=0 newest=0", "2000>200 1 mispredicted=0 newest=1"},
		},
		{
			"code that knows no stubs", outlined{},
			lbr.Sample{Branches: oldestFirst(0x104, stub, stub, ext, ext, 0x105)},
			[]string{"1>105 1 mispredicted=0 newest=1", "104>1 1 mispredicted=0 newest=0"},
		},
		{
			"an interrupt is no branch", withStub{},
			lbr.Sample{Branches: oldestFirst(0x10a, 0x102, 0x103, ext)},
			[]string{"10a>102 1 mispredicted=0 newest=0"},
		},
		{
			"indexes of no entry", withStub{},
			lbr.Sample{Branches: oldestFirst(0, 0, 0x10a, 0x102), Mispredicted: []int{-1, 1, 2}},
			[]string{"10a>102 1 mispredicted=0 newest=1"},
		},
	} {
		for _, contexts := range []bool{false, true} {
			t.Run(fmt.Sprint(tt.name, ", contexts ", contexts), func(t *testing.T) {
				counter := lbr.NewCounter(tt.code, &lbr.Options{Contexts: contexts})
				counter.Add(tt.sample)
				checkTaken(t, counter.Drain(), tt.want...)
				counter.Add(tt.sample)
				checkTaken(t, counter.Drain(), tt.want...)
			})
		}
	}
}

func TestACopiedEntryIsMispredictedOnce(t *testing.T) {
	bin := openFixture(t, "app")
	counter := lbr.NewCounter(bin, nil)
	sample := bin.sample("leafRet>back1 skip>skipped skip>skipped", "")
	counter.Add(sample)
	sample.Mispredicted = []int{0, 1}
	counter.Add(sample)
	want := lbr.TakenBranch{Branch: sample.Branches[0], Count: 2, Mispredicted: 1, Newest: 2}
	if got := slices.Collect(counter.Drain().TakenBranches()); !slices.Contains(got, want) {
		t.Errorf("got %v, want %v among them", got, want)
	}
}

func countsWithDetails() *lbr.Counts {
	counter := lbr.NewCounter(withStub{}, &lbr.Options{Contexts: true})
	counter.Add(lbr.Sample{
		Branches:     oldestFirst(0x104, stub, stub, ext, ext, 0x105, 0x10a, 0x109),
		Mispredicted: []int{0},
		Stack:        []uint64{0x109, 0x305},
		Weight:       2,
	})
	return counter.Drain()
}

func wantDetails(n int) []string {
	return []string{
		fmt.Sprintf("1>105 %d mispredicted=0 newest=0", n),
		fmt.Sprintf("104>2000 %d mispredicted=0 newest=0", n),
		fmt.Sprintf("10a>109 %d mispredicted=%[1]d newest=%[1]d", n),
		fmt.Sprintf("2000>1 %d mispredicted=0 newest=0", n),
	}
}

func TestTakenSurvivesEveryChange(t *testing.T) {
	counts := countsWithDetails().Clone()
	if err := counts.Merge(countsWithDetails()); err != nil {
		t.Fatal(err)
	}
	if err := counts.Scale(1.5); err != nil {
		t.Fatal(err)
	}
	counts.Flatten()
	checkTaken(t, counts, wantDetails(6)...)
}

// The file is promised for good, and must never be made anew.
func TestTakenIsStored(t *testing.T) {
	golden := testenv.ReadFile(t, "testdata/v1-taken.counts")
	if got := marshal(t, countsWithDetails()); !bytes.Equal(got, golden) {
		t.Errorf("the counts are written as\n%x\nwant\n%x", got, golden)
	}
	checkStored(t, golden, countsWithDetails())
	var twice lbr.Counts
	if err := twice.UnmarshalBinary(slices.Concat(golden, golden)); err != nil {
		t.Fatal(err)
	}
	checkTaken(t, &twice, wantDetails(4)...)
}

func TestLeavingTheBinaryMakesNoContext(t *testing.T) {
	counter := lbr.NewCounter(withStub{}, nil)
	counter.Add(lbr.Sample{Branches: oldestFirst(0x104, ext)})
	var read lbr.Counts
	if err := read.UnmarshalBinary(marshal(t, counter.Drain())); err != nil {
		t.Fatal(err)
	}
	checkTaken(t, &read, "104>1 1 mispredicted=0 newest=0")
	if read.Len() != 0 {
		t.Errorf("there are %d contexts", read.Len())
	}
}
