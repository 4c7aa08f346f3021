package sorted

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

type number struct{ key int }

func (n number) Compare(key int) int { return cmp.Compare(n.key, key) }

// check compares the table with the set of keys that it should hold.
func check(t *testing.T, table *Table[int, number], set map[int]bool, from int) {
	t.Helper()
	var want []number
	for _, key := range slices.Sorted(maps.Keys(set)) {
		want = append(want, number{key})
	}
	if got := slices.Collect(table.All()); !slices.Equal(got, want) || table.Len() != len(want) {
		t.Fatalf("All() = %v with Len() = %d, want %v", got, table.Len(), want)
	}
	if first := table.First(); (first == nil) != (len(want) == 0) || first != nil && *first != want[0] {
		t.Fatalf("First() = %v, want the first of %v", first, want)
	}
	start, _ := slices.BinarySearchFunc(want, from, number.Compare)
	if got := slices.Collect(table.From(from)); !slices.Equal(got, want[start:]) {
		t.Fatalf("From(%d) = %v, want %v", from, got, want[start:])
	}
}

func TestTableActsAsASortedSet(t *testing.T) {
	for _, size := range []int{3, maxBlock, 8 * maxBlock} {
		rng := rand.New(rand.NewPCG(1, uint64(size)))
		var table Table[int, number]
		set := make(map[int]bool)
		for i := range 4 * size {
			key := rng.IntN(2 * size)
			if found := table.Find(key) != nil; found != set[key] {
				t.Fatalf("Find(%d) found = %v, want %v", key, found, set[key])
			}
			entry, found := table.Slot(key)
			if found != set[key] || !found && *entry != (number{}) {
				t.Fatalf("Slot(%d) = %v, %v; want found = %v, and a new entry to be zero",
					key, *entry, found, set[key])
			}
			entry.key = key
			set[key] = true
			if i%97 == 0 {
				check(t, &table, set, rng.IntN(2*size))
			}
		}
		table.DeleteFunc(func(n number) bool { return n.key < size })
		maps.DeleteFunc(set, func(key int, _ bool) bool { return key < size })
		for i, key := range rng.Perm(2 * size) {
			if i%97 == 0 {
				check(t, &table, set, key)
			}
			table.Delete(key)
			delete(set, key)
		}
		check(t, &table, set, 0)
	}
}
