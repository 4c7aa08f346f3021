package timesort

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// round returns keys as perf stores one round: the records of one CPU after
// another, all of which span the same stretch of time.
func round(rng *rand.Rand, cpus, perCPU int, maxGap uint64) []Key {
	var keys []Key
	for range cpus {
		var time uint64
		for range perCPU {
			time += rng.Uint64N(maxGap)
			keys = append(keys, Key{Time: time, Index: len(keys)})
		}
	}
	return keys
}

func byTime(a, b Key) int { return cmp.Compare(a.Time, b.Time) }

func TestSortIsStable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var sorter Sorter
	for cpus := range 10 {
		for _, perCPU := range []int{1, 2, 50} {
			keys := round(rng, cpus, perCPU, 3) // many times are equal
			want := slices.SortedStableFunc(slices.Values(keys), byTime)
			if got := sorter.Sort(keys); !slices.Equal(got, want) {
				t.Errorf("%d runs of %d keys: got %v, want %v", cpus, perCPU, got, want)
			}
		}
	}
}

// BenchmarkSort sorts a round in which each CPU has half filled a buffer of
// perf's default size with samples of 32 branches.
func BenchmarkSort(b *testing.B) {
	const perCPU = 320
	var sorter Sorter
	for _, cpus := range []int{1, 8, 64} {
		input := round(rand.New(rand.NewPCG(2, 2)), cpus, perCPU, 500_000)
		run := func(name string, sort func([]Key) []Key) {
			b.Run(fmt.Sprintf("cpus=%d/%s", cpus, name), func(b *testing.B) {
				var keys []Key
				for b.Loop() {
					keys = sort(append(keys[:0], input...))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(input)), "ns/key")
			})
		}
		run("Sorter", sorter.Sort)
		run("slices.SortStableFunc", func(keys []Key) []Key {
			slices.SortStableFunc(keys, byTime)
			return keys
		})
		run("slices.SortFunc", func(keys []Key) []Key {
			slices.SortFunc(keys, func(a, b Key) int {
				if a.Time != b.Time {
					return byTime(a, b)
				}
				return a.Index - b.Index
			})
			return keys
		})
	}
}
