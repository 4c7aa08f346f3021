package sampleprof

import (
	"iter"
	"maps"
	"slices"
)

// AddSymbols adds to the symbol list, which names the functions that the
// profiled binary had. With it the compiler tells a function that never ran,
// which is cold, from one that is new. The names are never hashed, even in a
// profile with [MD5Names].
func (p *Profile) AddSymbols(names ...string) { p.symbols.add(names...) }

// Symbols returns the names in the symbol list, sorted and without duplicates.
func (p *Profile) Symbols() iter.Seq[string] { return p.symbols.sorted() }

// AddSymbolHashes adds symbols to the symbol list when only their [GUID] is known. Releases
// of LLVM after 22 can store the list in that form. To write such symbols, set
// [WriteOptions.MD5Symbols].
func (p *Profile) AddSymbolHashes(guids ...uint64) { p.symbolHashes.add(guids...) }

// SymbolHashes yields, sorted, the hashes in the symbol list that belong to none of the
// names in [Profile.Symbols].
func (p *Profile) SymbolHashes() iter.Seq[uint64] {
	nameless := maps.Clone(p.symbolHashes)
	if len(nameless) > 0 {
		for name := range p.symbols {
			delete(nameless, GUID(name))
		}
	}
	return nameless.sorted()
}

// ClearSymbols empties the symbol list, of both names and hashes.
func (p *Profile) ClearSymbols() {
	p.symbols = nil
	p.symbolHashes = nil
}

// symbolTree returns the hashes of all symbols as LLVM searches them: as a complete
// binary search tree, in which the children of entry i are entries 2i+1 and 2i+2.
func (p *Profile) symbolTree() []uint64 {
	all := maps.Clone(p.symbolHashes)
	for name := range p.symbols {
		all.add(GUID(name))
	}
	pending := slices.Collect(all.sorted())
	tree := make([]uint64, len(pending))
	var fill func(i int)
	fill = func(i int) {
		if i >= len(tree) {
			return
		}
		fill(2*i + 1)
		tree[i] = pending[0]
		pending = pending[1:]
		fill(2*i + 2)
	}
	fill(0)
	return tree
}
