package lbr_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr"
)

// allCalls is code in which each byte is a call.
type allCalls struct{}

func (allCalls) IsInstruction(uint64) bool                   { return true }
func (allCalls) IsCall(uint64) bool                          { return true }
func (allCalls) IsReturn(uint64) bool                        { return false }
func (allCalls) CallBefore(returnAddr uint64) (uint64, bool) { return returnAddr - 1, true }
func (allCalls) FallsThrough(_, _ uint64) bool               { return true }

func countStacks(maxFrames int, stacks ...[]uint64) *lbr.Counts {
	counter := lbr.NewCounter(allCalls{}, &lbr.Options{AddressesOnly: true, Contexts: true, MaxStackFrames: maxFrames})
	for _, stack := range stacks {
		counter.Add(lbr.Sample{Stack: stack})
	}
	return counter.Drain()
}

func ExampleCounts_FoldStacks() {
	counts := countStacks(0, []uint64{99, 71, 61, 51, 41, 31, 21, 11})
	counts.FoldStacks(6)
	for x := range counts.Contexts() {
		fmt.Println("callers:", x.Callers())
	}
	for pair := range counts.NestedCalls() {
		fmt.Print(pair)
	}
	// Output:
	// callers: [10 20 1 60 70]
	// {1 10}{10 20}{20 30}{30 40}{40 50}{50 60}{60 70}
}

func randomStacks(n int) [][]uint64 {
	random := rand.New(rand.NewPCG(1, 2))
	stacks := make([][]uint64, n)
	for i := range stacks {
		for range 1 + random.IntN(60) {
			stacks[i] = append(stacks[i], 0x100+random.Uint64N(3))
		}
	}
	return stacks
}

// byStack returns the weight of each stack, and the frames of them all.
func byStack(counts *lbr.Counts) (weights map[string]uint64, frames int) {
	weights = make(map[string]uint64)
	for x := range counts.Contexts() {
		for r, n := range x.Ranges() {
			weights[fmt.Sprint(x.Callers(), r)] = n
			frames += len(x.Callers()) + 1
		}
	}
	return weights, frames
}

func TestFoldingBoundsStacksAndKeepsCalls(t *testing.T) {
	stacks := randomStacks(3000)
	whole := countStacks(0, stacks...)
	for _, bound := range []int{500, 5000, 50_000} {
		folded := countStacks(bound, stacks...)
		if _, frames := byStack(folded); frames > bound || frames < bound/5 {
			t.Errorf("a bound of %d leaves %d frames", bound, frames)
		}
		if diff := cmp.Diff(maps.Collect(whole.NestedCalls()), maps.Collect(folded.NestedCalls())); diff != "" {
			t.Errorf("a bound of %d changes the calls (-whole +folded):\n%s", bound, diff)
		}
		if !maps.Equal(maps.Collect(whole.Total().Ranges()), maps.Collect(folded.Total().Ranges())) {
			t.Errorf("a bound of %d changes the sampled addresses", bound)
		}
		weight, outer := folded.Folded()
		deep := slices.DeleteFunc(slices.Clone(stacks), func(stack []uint64) bool { return len(stack) <= outer+3 })
		if weight != uint64(len(deep)) {
			t.Errorf("with a bound of %d, Folded() = %d, %d, want the weight %d", bound, weight, outer, len(deep))
		}
	}
	if weight, _ := countStacks(1_000_000, stacks...).Folded(); weight != 0 {
		t.Errorf("stacks that fit have the folded weight %d", weight)
	}
}

func TestFoldingDoesNotDependOnHowSamplesAreDivided(t *testing.T) {
	const bound = 5000
	stacks := randomStacks(3000)
	one := countStacks(bound, stacks...)
	want, _ := byStack(one)
	for _, partSize := range []int{7, 200, 2990} {
		sum := new(lbr.Counts)
		for part := range slices.Chunk(stacks, partSize) {
			if err := sum.Merge(countStacks(bound, part...).Clone()); err != nil {
				t.Fatal(err)
			}
			sum.FoldStacks(bound)
		}
		got, _ := byStack(sum)
		if !maps.Equal(got, want) || !maps.Equal(maps.Collect(sum.NestedCalls()), maps.Collect(one.NestedCalls())) {
			t.Errorf("parts of %d samples give other counts than one counter", partSize)
		}
	}
}

func TestLimitDepthEndsAtAFold(t *testing.T) {
	counts := countStacks(6, []uint64{99, 71, 61, 51, 41, 31, 21, 11})
	counts.LimitDepth(4)
	got, _ := byStack(counts)
	if diff := cmp.Diff(map[string]uint64{"[60 70] {99 99}": 1}, got); diff != "" {
		t.Errorf("the stacks (-want +got):\n%s", diff)
	}
}

func TestSamplingAddsUpOnlyIfAllOfItIsKnown(t *testing.T) {
	second := lbr.Sampling{Samples: 4000, CPUTime: time.Second}
	with := func(s lbr.Sampling) *lbr.Counts {
		counts := countStacks(0, []uint64{99})
		counts.SetSampling(s)
		return counts
	}
	for _, tt := range []struct {
		name string
		a, b *lbr.Counts
		want lbr.Sampling
	}{
		{"both", with(second), with(second).Clone(), lbr.Sampling{Samples: 8000, CPUTime: 2 * time.Second}},
		{"into empty counts", new(lbr.Counts), with(second), second},
		{"only the first", with(second), with(lbr.Sampling{}), lbr.Sampling{}},
		{"only the second", with(lbr.Sampling{}), with(second), lbr.Sampling{}},
	} {
		if err := tt.a.Merge(tt.b); err != nil || tt.a.Sampling() != tt.want {
			t.Errorf("%s: the sum has %+v (error %v), want %+v", tt.name, tt.a.Sampling(), err, tt.want)
		}
	}
}
