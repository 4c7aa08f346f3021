package propeller_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/propeller"
)

// randomProgram returns functions whose blocks all run, and jump and call at random.
func randomProgram(functions, blocks int) (*toy, *lbr.Counts) {
	random := rand.New(rand.NewPCG(1, 2))
	funcs := make([]toyFunc, functions)
	targets := make([][]int, functions)
	for i := range funcs {
		funcs[i].name = fmt.Sprint("f", i)
		for id := range blocks - 1 {
			target := min(max(id+random.IntN(20)-6, 0), blocks-1)
			text := fmt.Sprint("jcc ", target)
			if random.IntN(8) == 0 {
				text = fmt.Sprintf("call f%d, %s", random.IntN(functions), text)
			}
			funcs[i].blocks = append(funcs[i].blocks, text)
			targets[i] = append(targets[i], target)
		}
		funcs[i].blocks = append(funcs[i].blocks, "ret")
	}
	y, counts := newToy(funcs...), new(lbr.Counts)
	for i, f := range funcs {
		for id, target := range targets[i] {
			y.run(counts, 1+random.Uint64N(1000), f.name, id, id+1)
			y.run(counts, 1+random.Uint64N(1000), f.name, id, target)
		}
	}
	return y, counts
}

// randomSamples returns a few time samples in each block of a toy. Each has a caller, if there is any.
func randomSamples(t testing.TB, y *toy) *lbr.Counts {
	returns := make(map[string][]uint64) // by callee
	for _, f := range y.funcs {
		for _, i := range slices.Concat(y.insts[f.name]...) {
			if i.op == "call" {
				returns[i.operand] = append(returns[i.operand], i.end())
			}
		}
	}
	random := rand.New(rand.NewPCG(3, 4))
	counter := lbr.NewCounter(y.open(t), &lbr.Options{AddressesOnly: true})
	for _, f := range y.funcs {
		for _, block := range y.insts[f.name] {
			for range random.IntN(4) {
				stack := []uint64{block[random.IntN(len(block))].addr}
				if callers := returns[f.name]; callers != nil {
					stack = append(stack, callers[random.IntN(len(callers))])
				}
				counter.Add(lbr.Sample{Stack: stack, Weight: 250_000})
			}
		}
	}
	return counter.Drain()
}

func BenchmarkLayout(b *testing.B) {
	for _, size := range []struct{ functions, blocks int }{{10_000, 30}, {1, 20_000}} {
		for _, kind := range []string{"branches", "time"} {
			b.Run(fmt.Sprintf("functions=%d/blocks=%d/%s", size.functions, size.blocks, kind), func(b *testing.B) {
				y, counts := randomProgram(size.functions, size.blocks)
				if kind == "time" {
					counts = randomSamples(b, y)
				}
				blockMap := y.blockMap()
				for b.Loop() {
					b.StopTimer()
					bin := y.openWithMap(b, blockMap) // which has decoded nothing yet
					b.StartTimer()
					if _, err := propeller.Layout(b.Context(), counts, bin, nil); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
