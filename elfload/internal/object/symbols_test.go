package object

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

// shuffledSymbols returns n symbols below limit, whose sizes tell their order.
func shuffledSymbols(n int, limit uint64) []Symbol {
	r := rand.New(rand.NewPCG(1, 2))
	syms := make([]Symbol, n)
	for i := range syms {
		syms[i] = Symbol{Addr: r.Uint64N(limit), Size: uint64(i)}
	}
	return syms
}

func sortBySlices(syms []Symbol) {
	slices.SortStableFunc(syms, func(a, b Symbol) int { return cmp.Compare(a.Addr, b.Addr) })
}

func TestSortByAddr(t *testing.T) {
	for _, limit := range []uint64{1, 100, 1 << 11, 1 << 12, 1 << 30, 1<<64 - 1} {
		got := shuffledSymbols(5000, limit)
		want := slices.Clone(got)
		sortByAddr(got)
		sortBySlices(want)
		if !slices.Equal(got, want) {
			t.Errorf("symbols below %#x are not sorted stably", limit)
		}
	}
}

func BenchmarkSortByAddr(b *testing.B) {
	syms := shuffledSymbols(100_000, 64<<20)
	for name, sort := range map[string]func([]Symbol){"radix": sortByAddr, "slices": sortBySlices} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				sort(slices.Clone(syms))
			}
		})
	}
}
