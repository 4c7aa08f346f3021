package arm64

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// FuzzBurst runs any bytes as code, with random registers, and again with some of
// those unknown. That may make the burst shorter, but never different.
func FuzzBurst(f *testing.F) {
	for i, program := range shortPrograms {
		f.Add(slices.Clone(rawBytes(&shortProgram(program.code...).code)), uint64(i))
	}
	box := newSandbox(typicalMachine)
	f.Fuzz(func(t *testing.T, code []byte, seed uint64) {
		const length = 200
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		truth := g.anySnapshot()
		copy(rawBytes(&truth.code), code)
		for i := range truth.x {
			if g.oneIn(2) {
				truth.x[i] = windowAddr + g.Uint64N(windowSize)&^15
			}
		}
		hidden := g.hiddenMask()
		want := box.run(truth, nil, length)
		got := box.run(truth.withHiddenFrom(g.anySnapshot(), hidden), hidden, length)
		if want.burst.Instructions > length || len(want.burst.Branches) > want.burst.Instructions {
			t.Fatalf("%08x gives %d instructions and %d branches", truth.code, want.burst.Instructions, len(want.burst.Branches))
		}
		common := min(len(got.burst.Branches), len(want.burst.Branches))
		if !slices.Equal(got.burst.Branches[:common], want.burst.Branches[:common]) {
			t.Fatalf("%08x has the branches %x, but %x with hidden inputs", truth.code, want.burst.Branches, got.burst.Branches)
		}
		if ranToEnd(got) && ranToEnd(want) {
			if mistakes := got.mistakes(want.snapshot); mistakes != "" {
				t.Fatalf("%08x with hidden inputs: %s", truth.code, mistakes)
			}
		}
	})
}

// ranToEnd reports whether no instruction was left half done.
func ranToEnd(o *outcome) bool {
	return o.burst.Ending.Reason == interp.Complete || o.burst.Ending == atEnd
}
