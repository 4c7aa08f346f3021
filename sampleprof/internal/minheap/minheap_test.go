package minheap_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/sampleprof/internal/minheap"
)

func Example() {
	var h minheap.Heap[int]
	h.Push(7, 20)
	h.Push(9, 10)
	h.Push(3, 20)
	for h.Len() > 0 {
		fmt.Println(h.Pop())
	}
	// Output:
	// 9 10
	// 3 20
	// 7 20
}

func TestItemsComeOutSorted(t *testing.T) {
	var h minheap.Heap[int]
	keys := rand.New(rand.NewPCG(1, 2)).Perm(1000)
	for item, key := range keys {
		h.Push(item, key)
	}
	for want := range keys {
		if item, key := h.Pop(); key != want || item != slices.Index(keys, want) {
			t.Fatalf("Pop() = %d, %d, want the key %d", item, key, want)
		}
	}
}
