package mmap

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
)

// BenchmarkTranslatorSearch times [Translator.Vaddr], which runs for every
// address of every sample, beside the standard binary search.
func BenchmarkTranslatorSearch(b *testing.B) {
	const size = 1 << 12
	for _, count := range []Addr{1, 8} {
		t := new(Translator)
		for i := range count {
			t.windows = append(t.windows, Window{First: i * size, Last: (i+1)*size - 1, valid: true})
		}
		mask := count*size - 1
		b.Run(fmt.Sprint("own/", count), func(b *testing.B) {
			for addr := Addr(0); b.Loop(); addr += 997 {
				t.Vaddr(addr & mask)
			}
		})
		b.Run(fmt.Sprint("slices/", count), func(b *testing.B) {
			byLast := func(w Window, addr Addr) int { return cmp.Compare(w.Last, addr) }
			for addr := Addr(0); b.Loop(); addr += 997 {
				i, _ := slices.BinarySearchFunc(t.windows, addr&mask, byLast)
				t.windows[i].Vaddr(addr & mask)
			}
		})
	}
}
