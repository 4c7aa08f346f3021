// Package sorted is an ordered table that costs little more than a slice while
// it is small, and stays fast in any order of insertion once it is large.
//
// A profile has a few tables for each of its functions, most of them with a
// handful of entries, and walks them in order many times. A map is slower for
// those, and must be sorted for each walk. A single sorted slice takes quadratic
// time to fill out of order, as a profile's large table of functions is filled.
// BenchmarkTable measures both against a Table.
package sorted

import (
	"iter"
	"slices"
)

// An Entry holds its own key.
type Entry[K any] interface {
	// Compare orders the entry's key against key, as cmp.Compare does.
	Compare(key K) int
}

// maxBlock bounds the entries that one insertion moves.
const maxBlock = 512

// A Table holds entries in the order of their keys. The zero value is empty.
// Pointers to entries, and running iterations, last until an entry is inserted
// or deleted.
type Table[K any, E Entry[K]] struct {
	small  []E    // every entry, while blocks is nil
	blocks *[][]E // every entry, in blocks of which none is empty
}

func (t *Table[K, E]) numBlocks() int {
	if t.blocks == nil {
		return 1
	}
	return len(*t.blocks)
}

func (t *Table[K, E]) block(b int) *[]E {
	if t.blocks == nil {
		return &t.small
	}
	return &(*t.blocks)[b]
}

// search returns the block and the index in it where key is, or belongs.
func (t *Table[K, E]) search(key K) (b, i int, found bool) {
	if t.blocks != nil {
		b = t.searchBlocks(key)
	}
	// Keys mostly arrive in order, so the last entry is tried first. BenchmarkSearch
	// shows what that gains over slices.BinarySearchFunc.
	entries := *t.block(b)
	low, high := 0, len(entries)
	mid := high - 1
	for low < high {
		switch order := entries[mid].Compare(key); {
		case order == 0:
			return b, mid, true
		case order < 0:
			low = mid + 1
		default:
			high = mid
		}
		mid = (low + high) / 2
	}
	return b, low, false
}

// searchBlocks returns the last block whose first key is not above key, or else 0.
func (t *Table[K, E]) searchBlocks(key K) int {
	b, isFirstKey := slices.BinarySearchFunc(*t.blocks, key, func(block []E, key K) int {
		return block[0].Compare(key)
	})
	if isFirstKey {
		return b
	}
	return max(b-1, 0)
}

// Len returns the number of entries.
func (t *Table[K, E]) Len() int {
	n := 0
	for b := range t.numBlocks() {
		n += len(*t.block(b))
	}
	return n
}

// First returns the entry with the smallest key, or nil.
func (t *Table[K, E]) First() *E {
	if entries := *t.block(0); len(entries) > 0 {
		return &entries[0]
	}
	return nil
}

// Find returns the entry with the key, or nil.
func (t *Table[K, E]) Find(key K) *E {
	if b, i, found := t.search(key); found {
		return &(*t.block(b))[i]
	}
	return nil
}

// Slot returns the entry with the key. If there is none it inserts a zero
// entry, to which the caller must give the key before the table's next use.
func (t *Table[K, E]) Slot(key K) (entry *E, found bool) {
	b, i, found := t.search(key)
	if !found {
		if len(*t.block(b)) >= maxBlock {
			t.split(b)
			b, i, _ = t.search(key)
		}
		var zero E
		*t.block(b) = slices.Insert(*t.block(b), i, zero)
	}
	return &(*t.block(b))[i], found
}

func (t *Table[K, E]) split(b int) {
	if t.blocks == nil {
		t.blocks = &[][]E{t.small}
		t.small = nil
	}
	whole := *t.block(b)
	half := len(whole) / 2
	*t.blocks = slices.Replace(*t.blocks, b, b+1, slices.Clone(whole[:half]), slices.Clone(whole[half:]))
}

// Reserve is a hint that an empty table is about to get n entries.
func (t *Table[K, E]) Reserve(n int) {
	if t.small == nil && t.blocks == nil && n > 0 {
		t.small = make([]E, 0, min(n, maxBlock))
	}
}

// Delete removes the entry with the key, if there is one.
func (t *Table[K, E]) Delete(key K) {
	if b, i, found := t.search(key); found {
		entries := t.block(b)
		*entries = slices.Delete(*entries, i, i+1)
		if len(*entries) == 0 {
			t.dropEmptyBlocks()
		}
	}
}

// DeleteFunc removes the entries for which del, called in order, is true.
func (t *Table[K, E]) DeleteFunc(del func(E) bool) {
	for b := range t.numBlocks() {
		*t.block(b) = slices.DeleteFunc(*t.block(b), del)
	}
	t.dropEmptyBlocks()
}

func (t *Table[K, E]) dropEmptyBlocks() {
	if t.blocks != nil {
		*t.blocks = slices.DeleteFunc(*t.blocks, func(entries []E) bool { return len(entries) == 0 })
	}
	if t.numBlocks() == 0 || t.First() == nil {
		*t = Table[K, E]{}
	}
}

// All returns the entries in order.
func (t *Table[K, E]) All() iter.Seq[E] {
	return func(yield func(E) bool) { t.walk(0, 0, yield) }
}

// From returns, in order, the entries whose keys are not less than key.
func (t *Table[K, E]) From(key K) iter.Seq[E] {
	return func(yield func(E) bool) {
		b, i, _ := t.search(key)
		t.walk(b, i, yield)
	}
}

func (t *Table[K, E]) walk(b, i int, yield func(E) bool) {
	for ; b < t.numBlocks(); b++ {
		for _, e := range (*t.block(b))[i:] {
			if !yield(e) {
				return
			}
		}
		i = 0
	}
}
