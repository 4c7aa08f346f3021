package cfg

import (
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
)

// A sliceID is the same for slices that share their elements. By it, a list of
// targets is read once however many jumps have it.
type sliceID struct {
	first *uint64
	len   int
}

func idOf(addrs []uint64) sliceID {
	if len(addrs) == 0 {
		return sliceID{}
	}
	return sliceID{&addrs[0], len(addrs)}
}

// addTables gives each indirect jump its targets. One without a known table may
// be a tail call, or lead to any block that has no other way in.
func (b *builder) addTables() {
	bySlice := make(map[sliceID]*Table)
	byTargets := make(map[string]*Table)
	var unknown []*Block
	for _, block := range b.graph.Blocks {
		if block.Last().Kind != arch.IndirectJump || block.Exit == DeadEnd {
			continue
		}
		addrs := b.tables[block.Last().Addr]
		table, isRead := bySlice[idOf(addrs)]
		if !isRead {
			table = b.tableOf(addrs, byTargets)
			bySlice[idOf(addrs)] = table
		}
		block.Table = table
		if table == nil {
			unknown = append(unknown, block)
		}
		if table == nil || len(table.Outside) > 0 {
			block.Exit = IndirectTailCall
		}
	}
	if len(unknown) == 0 {
		return
	}
	orphans := b.orphans()
	if len(orphans) == 0 {
		return
	}
	guess := b.newTable(orphans)
	guess.Guessed = true
	for _, block := range unknown {
		block.Table = guess
	}
}

func (b *builder) newTable(targets []*Block) *Table {
	table := &Table{Index: len(b.graph.Tables), Targets: targets}
	b.graph.Tables = append(b.graph.Tables, table)
	return table
}

// tableOf returns the table that leads to some addresses, or nil if no block
// begins at any. It adds the table to known, unless it is there.
func (b *builder) tableOf(addrs []uint64, known map[string]*Table) *Table {
	var targets []*Block
	var outside []uint64
	var key []byte
	for _, addr := range slices.Compact(slices.Sorted(slices.Values(addrs))) {
		key = binary.AppendUvarint(key, addr)
		if block := b.graph.blockStartingAt(addr); block != nil {
			targets = append(targets, block)
		} else {
			outside = append(outside, addr)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	table := known[string(key)]
	if table == nil {
		table = b.newTable(targets)
		table.Outside = outside
		known[string(key)] = table
	}
	return table
}

// orphans returns the blocks that have no way in so far.
func (b *builder) orphans() []*Block {
	reached := make([]bool, len(b.graph.Blocks))
	for _, block := range b.graph.Blocks {
		for _, edge := range block.Edges {
			reached[edge.To.Index] = true
		}
	}
	for _, table := range b.graph.Tables {
		for _, target := range table.Targets {
			reached[target.Index] = true
		}
	}
	var orphans []*Block
	for _, block := range b.graph.Blocks {
		if !reached[block.Index] && block != b.graph.Entry {
			orphans = append(orphans, block)
		}
	}
	return orphans
}
