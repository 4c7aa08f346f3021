package lbr_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr"
)

// plainCounts are counts without any of the shortcuts of lbr.Counts.
type plainCounts map[plainKey]uint64

type plainKey struct {
	callers  string // one byte each
	isBranch bool
	a, b     uint64
}

// plainOf also checks that everything comes once, and in order.
func plainOf(t *testing.T, counts *lbr.Counts) plainCounts {
	t.Helper()
	plain := plainCounts{}
	var order []string
	for x := range counts.Contexts() {
		var callers []byte
		for _, call := range x.Callers() {
			callers = append(callers, byte(call))
		}
		add := func(key plainKey, n uint64) {
			plain[key] = n
			order = append(order, fmt.Sprintf("%s %v %02d %02d", key.callers, key.isBranch, key.a, key.b))
		}
		for r, n := range x.Ranges() {
			add(plainKey{string(callers), false, r.Start, r.End}, n)
		}
		for b, n := range x.Branches() {
			add(plainKey{string(callers), true, b.From, b.To}, n)
		}
	}
	if !slices.IsSorted(order) || len(order) != len(plain) {
		t.Fatalf("the counts come as %q", order)
	}
	return plain
}

func addRandomly(random *rand.Rand, counts *lbr.Counts, plain plainCounts, n int) {
	for range n {
		var callers []uint64
		key := plainKey{isBranch: random.IntN(2) == 0, a: random.Uint64N(20), b: random.Uint64N(3)}
		for range random.IntN(5) {
			call := byte('a' + random.IntN(3))
			callers = append(callers, uint64(call))
			key.callers += string(call)
		}
		if key.isBranch {
			counts.AddBranch(callers, lbr.Branch{From: key.a, To: key.b}, 1)
		} else {
			counts.AddRange(callers, lbr.Range{Start: key.a, End: key.b}, 1)
		}
		plain[key]++
	}
}

func TestCountsAgreeWithAMapThroughAnyChanges(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		counts, want := new(lbr.Counts), plainCounts{}
		clone, wantOfClone := new(lbr.Counts), plainCounts{}
		for step := range 30 {
			size := 1 << random.IntN(9)
			switch random.IntN(5) {
			case 0:
				addRandomly(random, counts, want, size)
			case 1:
				addRandomly(random, clone, wantOfClone, size)
			case 2:
				clone, wantOfClone = counts.Clone(), maps.Clone(want)
			case 3:
				clone, wantOfClone = new(lbr.Counts), plainCounts{}
				addRandomly(random, clone, wantOfClone, size)
				if err := counts.Merge(clone); err != nil {
					t.Fatal(err)
				}
				for key, n := range wantOfClone {
					want[key] += n
				}
			case 4:
				depth := random.IntN(5)
				counts.LimitDepth(depth)
				limited := plainCounts{}
				for key, n := range want {
					key.callers = key.callers[max(0, len(key.callers)-depth):]
					limited[key] += n
				}
				want = limited
			}
			if got := plainOf(t, counts); !maps.Equal(got, want) {
				t.Fatalf("seed %d, step %d (-want +got):\n%s", seed, step, cmp.Diff(want, got))
			}
			if got := plainOf(t, clone); !maps.Equal(got, wantOfClone) {
				t.Fatalf("seed %d, step %d, the other counts (-want +got):\n%s", seed, step, cmp.Diff(wantOfClone, got))
			}
		}
	}
}

func TestALoopOverCountsMayAddToThem(t *testing.T) {
	var counts lbr.Counts
	counts.AddRange(nil, lbr.Range{Start: 10, End: 10}, 1)
	counts.AddRange(nil, lbr.Range{Start: 20, End: 20}, 1)
	var seen []uint64
	for x := range counts.Contexts() {
		for r, n := range x.Ranges() {
			seen = append(seen, r.Start, n)
			counts.AddRange(nil, lbr.Range{Start: 20, End: 20}, 1)
			counts.AddRange(nil, lbr.Range{Start: r.Start + 100, End: 200}, 1)
			counts.AddRange([]uint64{r.Start}, r, 1)
		}
	}
	if want := []uint64{10, 1, 20, 1}; !slices.Equal(seen, want) {
		t.Errorf("the loop saw %v, want %v", seen, want)
	}
}

// A profiler that runs for weeks adds up its drained counts. Most of them bring a few
// contexts that never come again.
func TestASumKeepsNoMemoryOfItsParts(t *testing.T) {
	const numParts, numRanges = 100, 2000
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	counter := lbr.NewCounter(straightCode{}, &lbr.Options{Contexts: true})
	var sum lbr.Counts
	var before int64
	for part := range uint64(numParts) {
		for i := range uint64(numRanges) {
			start := 0x10000 + 16*i
			sample := lbr.Sample{Branches: []lbr.Branch{{From: start + 8, To: start}, {From: start + 8, To: start}}}
			if i == 0 {
				sample.Stack = []uint64{start, 0x1000 + part}
			}
			counter.Add(sample)
		}
		if err := sum.Merge(counter.Drain()); err != nil {
			t.Fatal(err)
		}
		if part == 0 {
			before = liveBytes()
		}
	}
	// The counts of one part take over 100 KB.
	if grown := liveBytes() - before; grown > 1<<20 || sum.Len() != numParts+1 {
		t.Errorf("the sum has grown by %d bytes, to %d contexts; want under 1 MiB, and %d", grown, sum.Len(), numParts+1)
	}
	runtime.KeepAlive(counter)
	runtime.KeepAlive(&sum)
}

// straightCode has an instruction at every address, and a call before any return address.
type straightCode struct{}

func (straightCode) IsInstruction(uint64) bool                   { return true }
func (straightCode) IsCall(uint64) bool                          { return false }
func (straightCode) IsReturn(uint64) bool                        { return false }
func (straightCode) CallBefore(returnAddr uint64) (uint64, bool) { return returnAddr - 1, true }
func (straightCode) FallsThrough(_, _ uint64) bool               { return true }
