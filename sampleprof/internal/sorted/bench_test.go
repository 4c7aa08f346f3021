package sorted

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// A counter is an entry like a function's line.
type counter struct{ key, count uint64 }

func (c counter) Compare(key uint64) int { return cmp.Compare(c.key, key) }

// The ways to count keys, and to list the counts in the order of the keys.
var countAndList = []struct {
	name string
	run  func(keys []uint64, list []counter) []counter
}{
	{"Table", func(keys []uint64, list []counter) []counter {
		var table Table[uint64, counter]
		for _, key := range keys {
			c, _ := table.Slot(key)
			*c = counter{key, c.count + 1}
		}
		for c := range table.All() {
			list = append(list, c)
		}
		return list
	}},
	{"map", func(keys []uint64, list []counter) []counter {
		counts := make(map[uint64]uint64)
		for _, key := range keys {
			counts[key]++
		}
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			list = append(list, counter{key, counts[key]})
		}
		return list
	}},
	{"slice", func(keys []uint64, list []counter) []counter {
		var counters []counter
		for _, key := range keys {
			i, found := slices.BinarySearchFunc(counters, key, counter.Compare)
			if !found {
				counters = slices.Insert(counters, i, counter{key: key})
			}
			counters[i].count++
		}
		return append(list, counters...)
	}},
}

func risingKeys(n int) []uint64 {
	keys := make([]uint64, n)
	for i := range keys {
		keys[i] = uint64(i)
	}
	return keys
}

func shuffledKeys(n int) []uint64 {
	keys := risingKeys(n)
	rand.New(rand.NewPCG(1, 1)).Shuffle(n, func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys
}

// BenchmarkTable shows that a map loses on the many small tables of a profile,
// and that a slice loses on its few large ones.
func BenchmarkTable(b *testing.B) {
	for _, load := range []struct {
		name string
		keys []uint64
	}{
		{"4 rising", risingKeys(4)},
		{"40 rising", risingKeys(40)},
		{"100000 shuffled", shuffledKeys(100_000)},
	} {
		for _, way := range countAndList {
			b.Run(load.name+"/"+way.name, func(b *testing.B) {
				b.ReportAllocs()
				list := make([]counter, 0, len(load.keys))
				for b.Loop() {
					if got := way.run(load.keys, list); len(got) != len(load.keys) {
						b.Fatalf("%d counters for %d keys", len(got), len(load.keys))
					}
				}
			})
		}
	}
}

// BenchmarkSearch looks for the last key of a small table, as a reader does that
// adds a call to the line it has just read, and for any key.
func BenchmarkSearch(b *testing.B) {
	const size = 40
	var table Table[uint64, counter]
	for _, key := range risingKeys(size) {
		c, _ := table.Slot(key)
		c.key = key
	}
	for _, load := range []struct {
		name string
		keys []uint64
	}{
		{"last", slices.Repeat([]uint64{size - 1}, size)},
		{"any", shuffledKeys(size)},
	} {
		b.Run(load.name+"/search", func(b *testing.B) {
			for b.Loop() {
				for _, key := range load.keys {
					table.search(key)
				}
			}
		})
		b.Run(load.name+"/BinarySearchFunc", func(b *testing.B) {
			for b.Loop() {
				for _, key := range load.keys {
					librarySearch(table.small, key)
				}
			}
		})
	}
}

// librarySearch is generic, as it would be in a Table.
func librarySearch[K any, E Entry[K]](entries []E, key K) (int, bool) {
	return slices.BinarySearchFunc(entries, key, E.Compare)
}
