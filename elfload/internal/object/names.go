package object

import (
	"bytes"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A nameIndex is a hash table of symbols, under their names and under each
// part of a name that ends before a dot. It holds no names, so a large string
// table is read once and never kept. The hash is a CRC because that of a
// prefix comes free.
type nameIndex struct {
	heads   []uint32 // by hash: one more than an index in entries
	entries []nameEntry
}

type nameEntry struct{ hash, symbol, next uint32 }

func (t *Symbols) buildIndex() (*nameIndex, error) {
	// Reading the names in the order of their offsets makes it one pass.
	order := make([]uint64, len(t.all))
	for i, sym := range t.all {
		order[i] = uint64(sym.name)<<32 | uint64(i)
	}
	slices.Sort(order)
	x := &nameIndex{
		heads:   make([]uint32, 1<<bits.Len(uint(len(order)))),
		entries: make([]nameEntry, 0, len(order)+len(order)/8),
	}
	// Names may share their bytes, but real ones do not multiply a table. The
	// budget counts the bytes that are hashed, and keyCost more for each key.
	const spare, perTableByte, perSymbol, keyCost = 1 << 20, 8, 1024, 32
	budget := spare + perTableByte*t.names.Size() + perSymbol*uint64(len(order))
	c := t.names.Scan().At(0)
	for _, key := range order {
		c.Seek(key >> 32)
		name := c.CBytes()
		keys := x.add(name, uint32(key))
		cost := uint64(len(name)) + keyCost*uint64(keys)
		if cost > budget {
			c.Failf(section.ErrMalformed, "the names of the symbols overlap beyond reason")
			break
		}
		budget -= cost
	}
	return x, c.Err()
}

// add enters a symbol, and returns under how many keys.
func (x *nameIndex) add(name []byte, symbol uint32) (keys int) {
	var hash uint32
	for ; len(name) > 0; keys++ {
		n := bytes.IndexByte(name[1:], '.') + 1
		if n == 0 {
			n = len(name)
		}
		hash = crc32.Update(hash, crc32.IEEETable, name[:n])
		name = name[n:]
		head := x.head(hash)
		x.entries = append(x.entries, nameEntry{hash, symbol, *head})
		*head = uint32(len(x.entries))
	}
	return keys
}

func (x *nameIndex) head(hash uint32) *uint32 { return &x.heads[hash&uint32(len(x.heads)-1)] }

// Candidates returns a few symbols, among which are all that are called name,
// or name and a dot and more. Those in code come first, by address.
func (t *Symbols) Candidates(name string) ([]Symbol, error) {
	x, err := t.index.Get(t.buildIndex)
	if err != nil {
		return nil, err
	}
	var found []uint32
	hash := crc32.ChecksumIEEE([]byte(name))
	for i := *x.head(hash); i != 0; i = x.entries[i-1].next {
		if e := x.entries[i-1]; e.hash == hash {
			found = append(found, e.symbol)
		}
	}
	slices.Sort(found)
	var syms []Symbol
	for _, i := range slices.Compact(found) {
		syms = append(syms, t.all[i])
	}
	return syms, nil
}
