// Package minheap is a queue of numbered things by a whole-numbered key.
package minheap

// A Heap yields its items by key, and those with equal keys by their own value.
// The zero value is empty.
type Heap[T ~int] struct{ entries []entry[T] }

type entry[T ~int] struct {
	item T
	key  int
}

func (e entry[T]) before(other entry[T]) bool {
	return e.key < other.key || e.key == other.key && e.item < other.item
}

// Len returns the number of items.
func (h *Heap[T]) Len() int { return len(h.entries) }

// Push adds an item, which may be there already with another key.
func (h *Heap[T]) Push(item T, key int) {
	h.entries = append(h.entries, entry[T]{item, key})
	for i := len(h.entries) - 1; i > 0; {
		parent := (i - 1) / 2
		if !h.entries[i].before(h.entries[parent]) {
			return
		}
		h.swap(i, parent)
		i = parent
	}
}

// Pop removes and returns the first item. The heap must not be empty.
func (h *Heap[T]) Pop() (item T, key int) {
	first := h.entries[0]
	last := len(h.entries) - 1
	h.swap(0, last)
	h.entries = h.entries[:last]
	for i := 0; 2*i+1 < last; {
		child := 2*i + 1
		if child+1 < last && h.entries[child+1].before(h.entries[child]) {
			child++
		}
		if !h.entries[child].before(h.entries[i]) {
			break
		}
		h.swap(i, child)
		i = child
	}
	return first.item, first.key
}

func (h *Heap[T]) swap(i, j int) { h.entries[i], h.entries[j] = h.entries[j], h.entries[i] }
