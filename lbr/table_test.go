package lbr

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
)

// randomBranches returns n branches, most of them distinct, within 16 MiB of code.
func randomBranches(r *rand.Rand, n int) []Branch {
	branches := make([]Branch, n)
	for i := range branches {
		from := 0x400000 + r.Uint64N(16<<20)
		branches[i] = Branch{from, from + r.Uint64N(256)}
	}
	return branches
}

func TestTableAgreesWithMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var tab table[int]
	want := map[Branch]int{}
	for range 20_000 {
		key := Branch{r.Uint64N(60), 1 + r.Uint64N(60)}
		n, added := tab.at(key.From, key.To)
		if added != (want[key] == 0) {
			t.Fatalf("at(%v) added = %t, after %d look-ups of it", key, added, want[key])
		}
		*n++
		want[key]++
	}
	got := map[Branch]int{}
	for s := range tab.all() {
		got[Branch{s.a, s.b}] = s.value
	}
	if !maps.Equal(got, want) || tab.used != len(want) {
		t.Errorf("the table has %d keys and says %d, or other values than the map of %d", len(got), tab.used, len(want))
	}
}

// BenchmarkTable times the counting of a known branch, beside a built-in map.
func BenchmarkTable(b *testing.B) {
	for _, distinct := range []int{100, 10_000, 1_000_000} {
		branches := randomBranches(rand.New(rand.NewPCG(3, 4)), distinct)
		var tab table[edge]
		builtIn := map[Branch]*edge{}
		for _, branch := range branches {
			tab.at(branch.From, branch.To)
			builtIn[branch] = new(edge)
		}
		b.Run(fmt.Sprint("table/", distinct), func(b *testing.B) {
			for b.Loop() {
				for _, branch := range branches {
					e, _ := tab.at(branch.From, branch.To)
					e.count++
				}
			}
		})
		b.Run(fmt.Sprint("map/", distinct), func(b *testing.B) {
			for b.Loop() {
				for _, branch := range branches {
					builtIn[branch].count++
				}
			}
		})
	}
}
