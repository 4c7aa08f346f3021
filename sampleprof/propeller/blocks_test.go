package propeller_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// A pass is a path through a function's blocks, and how often it was seen.
type pass struct {
	n    uint64
	path []int
}

func TestBlocks(t *testing.T) {
	diamond := []string{"jcc 2", "jmp 3", "", "ret"}
	for _, tt := range []struct {
		name    string
		blocks  []string
		passes  []pass
		want    string
		isSplit bool
	}{
		{"the commoner side falls through", diamond, []pass{{10, []int{0, 1, 3}}, {90, []int{0, 2, 3}}}, "0 2 3 1", false},
		{"a side that never runs is split off", diamond, []pass{{100, []int{0, 2, 3}}}, "0 2 3", true},
		{"one sighting is enough to stay", diamond, []pass{{1, []int{0, 1, 3}}, {1e9, []int{0, 2, 3}}}, "0 2 3 1", false},
		{"the largest counts", diamond, []pass{{1 << 20, []int{0, 1, 3}}, {math.MaxUint64, []int{0, 2, 3}}}, "0 2 3 1", false},
		{"a few sightings do not prove a side cold", diamond, []pass{{3, []int{0, 2, 3}}}, "0 2 3 1", false},
		{"what follows the end of a stack keeps its order", []string{"", "jcc 3", "", "jcc 1", "ret"}, []pass{{1, []int{0}}}, "0 1 2 3 4", false},
		{"the way into a hot loop stays, though it was not seen", []string{"", "", "jcc 2", "ret"}, []pass{{100, []int{2, 2}}}, "0 1 2", true},
		{"a loop is turned to end in its test", []string{"", "jcc 3", "jmp 1", "ret"}, []pass{{1000, []int{1, 2, 1}}, {10, []int{0, 1, 3}}}, "0 2 1 3", false},
		{"the entry stays first, even in a loop", []string{"jcc 2", "jmp 0", "ret"}, []pass{{1000, []int{1, 0}}, {900, []int{0, 2}}}, "0 2 1", false},
		{"a call that ends a block falls through", []string{"jcc 2", "call g", "", "ret"}, []pass{{60, []int{1, 2, 3}}, {40, []int{0, 2, 3}}, {30, []int{0, 1}}}, "0 1 2 3", false},
		{"an empty block stays with the next", []string{"jcc 2", "ret", "empty", "ret"}, []pass{{100, []int{0, 2, 3}}}, "0 2 3", true},
		{"an empty entry", []string{"empty", "jcc 3", "ret", "ret"}, []pass{{100, []int{1, 3}}}, "0 1 3", true},
		{"no cold part without code", []string{"ret", "empty"}, []pass{{100, []int{0}}}, "0 1", false},
		{"pads that never run are split off", []string{"call g", "ret", "pad, ret", "pad, ret"}, []pass{{1, []int{0, 1}}}, "0 1", true},
		{"a pad that runs keeps the others", []string{"call g", "ret", "pad", "ret", "pad, ret"}, []pass{{99, []int{0, 1}}, {9, []int{4}}}, "0 1 4 2", true},
		{"the first of a double jump is taken in any order", []string{"jcc 2, jcc 2", "", "ret"}, []pass{{10, []int{0, 1, 2}}, {90, []int{0, 2}}}, "0 1 2", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			y := newToy(toyFunc{"f", tt.blocks}, toyFunc{"g", []string{"ret"}})
			counts := new(lbr.Counts)
			for _, p := range tt.passes {
				y.run(counts, p.n, "f", p.path...)
			}
			r := layOut(t, counts, y.open(t))
			if got := r.blocks()["f"]; got != tt.want {
				t.Errorf("the blocks are %q, want %q", got, tt.want)
			}
			if got := strings.Contains(r.order, "f.cold"); got != tt.isSplit {
				t.Errorf("the order has a cold part: %t, want %t", got, tt.isSplit)
			}
		})
	}
}

// A stack may begin with the return from a call, as after a long one.
func TestReturnShowsFallThrough(t *testing.T) {
	y := newToy(toyFunc{"f", []string{"jcc 2", "call g", "ret"}}, toyFunc{"g", []string{"ret"}})
	counts := new(lbr.Counts)
	y.run(counts, 40, "f", 0, 2)
	counts.AddBranch(nil, lbr.Branch{From: lbr.External, To: y.starts["f"][2]}, 60)
	counts.AddRange(nil, lbr.Range{Start: toyBase, End: y.starts["f"][1]}, 1)
	if got := layOut(t, counts, y.open(t)).blocks()["f"]; got != "0 1 2" {
		t.Errorf("the blocks are %q, want them as they were", got)
	}
}

func TestWeightsAreNotSightings(t *testing.T) {
	y := newToy(toyFunc{"f", []string{"jcc 2", "ret", "ret"}}, toyFunc{"busy", []string{"jcc 0", "ret"}})
	for samples, want := range map[uint64]string{10: "0 2 1", 10_000: "0 2"} {
		counts := new(lbr.Counts)
		y.run(counts, 1e6, "f", 0, 2)
		y.run(counts, 1e9, "busy", 0, 0)
		counts.SetSampling(lbr.Sampling{Samples: samples})
		if got := layOut(t, counts, y.open(t)).blocks()["f"]; got != want {
			t.Errorf("from %d samples the blocks are %q, want %q", samples, got, want)
		}
	}
}

func TestFilteredStacksMoveNoBlock(t *testing.T) {
	y := newToy(toyFunc{"f", []string{"jcc 2", "", "ret"}})
	counts := new(lbr.Counts)
	counts.AddBranch(nil, lbr.Branch{From: y.starts["f"][0] + 4, To: y.starts["f"][2]}, 1000)
	if got := layOut(t, counts, y.open(t)).blocks()["f"]; got != "0 1 2" {
		t.Errorf("the blocks are %q, want them as they were", got)
	}
}

func TestSampledAddresses(t *testing.T) {
	y := newToy(toyFunc{"f", []string{"jcc 2", strings.Repeat("nop,", 40), "", "ret"}})
	bin := y.open(t)
	for samples, want := range map[int]string{1: "0 2 3 1", 1000: "0 2 3"} {
		counter := lbr.NewCounter(bin, &lbr.Options{AddressesOnly: true})
		sample := func(addr uint64) { counter.Add(lbr.Sample{Stack: []uint64{addr}, Weight: 250_000}) }
		sample(toyBase + 1)
		for range samples {
			for _, id := range []int{0, 2, 3} {
				sample(y.starts["f"][id])
			}
		}
		if got := layOut(t, counter.Drain(), bin).blocks()["f"]; got != want {
			t.Errorf("from %d samples in each block that runs, the blocks are %q, want %q", samples, got, want)
		}
	}
}

// timeSamples returns the counts of n samples at each of some addresses.
func timeSamples(bin *elfload.File, addresses []uint64, n int) *lbr.Counts {
	counter := lbr.NewCounter(bin, &lbr.Options{AddressesOnly: true})
	for _, addr := range slices.Repeat(addresses, n) {
		counter.Add(lbr.Sample{Stack: []uint64{addr}, Weight: 250_000})
	}
	counts := counter.Drain()
	counts.SetSampling(lbr.Sampling{Samples: uint64(n * len(addresses))})
	return counts
}

// A block of a few instructions can run often and take no sample, however many those around it take.
func TestTimeSamplesSplitOffOnlyWhatTheyWouldShow(t *testing.T) {
	long := strings.Repeat("nop,", 40)
	for _, tt := range []struct {
		name    string
		way     []string // from block 0 to the last, without a sample
		samples int      // at each instruction of those two
		isSplit bool
	}{
		{"a short way", []string{"empty, nop, nop"}, 2000, false},
		{"a short way in two blocks", []string{"empty, nop", "empty, nop"}, 2000, false},
		{"a short way out", []string{"empty, nop, ret"}, 2000, false},
		{"a way of some instructions, and few samples", []string{"nop, nop"}, 20, false},
		{"a way of some instructions, and many samples", []string{"nop, nop"}, 2000, true},
		{"a long way", []string{long}, 20, true},
		{"a short block before a long one", []string{"empty, nop", long}, 20, true},
		{"a way that never comes back", []string{"empty, jmp 1"}, 20, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			last := len(tt.way) + 1
			y := newToy(toyFunc{"f", slices.Concat([]string{fmt.Sprint("jcc ", last)}, tt.way, []string{"ret"})})
			bin := y.open(t)
			var sampled []uint64
			for i := range uint64(5) {
				sampled = append(sampled, y.starts["f"][0]+i, y.starts["f"][last]+i)
			}
			r := layOut(t, timeSamples(bin, sampled, tt.samples), bin)
			if got := !slices.Contains(strings.Fields(r.blocks()["f"]), "1"); got != tt.isSplit {
				t.Errorf("block 1 is split off: %t, want %t", got, tt.isSplit)
			}
		})
	}
}

// Each case of choose takes a few instructions, and may be as common as the one that was sampled.
func TestTimeSamplesKeepShortCasesOfASwitch(t *testing.T) {
	exact, bin := fixture(t, "app")
	choose, _ := bin.Symbol("choose")
	var sampled []uint64
	for r := range exact.Total().Ranges() {
		for inst := range bin.Insts(max(r.Start, choose.Addr), min(r.End+1, choose.Addr+choose.Size)) {
			sampled = append(sampled, inst.Addr)
		}
	}
	if r := layOut(t, timeSamples(bin, sampled, 12), bin); r.order != "choose\n" {
		t.Errorf("want choose in one piece:\n%s%s", r.clusters, r.order)
	}
}

func TestFunctionsFollowTheirCallers(t *testing.T) {
	leaf := []string{"jcc 2", "ret", "ret"}
	y := newToy(
		toyFunc{"b1", leaf}, toyFunc{"a1", leaf}, toyFunc{"unused", leaf},
		toyFunc{"b", []string{"call b1, ret"}}, toyFunc{"a", []string{"call a1, ret"}},
	)
	counts := new(lbr.Counts)
	y.run(counts, 100, "a", 0)
	y.run(counts, 150, "a1", 0, 1)
	y.run(counts, 90, "b", 0)
	y.run(counts, 140, "b1", 0, 1)
	// A return is no call, even where the next function begins at the return address.
	counts.AddBranch(nil, lbr.Branch{From: y.starts["b1"][2] - 1, To: y.starts["a"][0]}, 100)
	const want = "a\na1\nb\nb1\na1.cold\nb1.cold\n"
	if got := layOut(t, counts, y.open(t)).order; got != want {
		t.Errorf("the order is %q, want %q", got, want)
	}
}
