package cfg

import (
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
)

// addTables gives each indirect jump its targets. One without a known table may
// be a tail call, or lead to any block that has no other way in.
func (b *builder) addTables() {
	byTargets := make(map[string]*Table)
	var unknown []*Block
	for _, block := range b.graph.Blocks {
		if block.Last().Kind != arch.IndirectJump {
			continue
		}
		targets := b.blocksAt(b.tables[block.Last().Addr])
		if len(targets) == 0 {
			block.Exit = IndirectTailCall
			unknown = append(unknown, block)
			continue
		}
		key := keyOf(targets)
		if byTargets[key] == nil {
			byTargets[key] = b.newTable(targets)
		}
		block.Table = byTargets[key]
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

// blocksAt returns the distinct blocks that begin at the addresses, by address.
func (b *builder) blocksAt(addrs []uint64) []*Block {
	var blocks []*Block
	for _, addr := range slices.Compact(slices.Sorted(slices.Values(addrs))) {
		if block := b.graph.blockStartingAt(addr); block != nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// keyOf returns a map key that only the same blocks have.
func keyOf(blocks []*Block) string {
	var key []byte
	for _, block := range blocks {
		key = binary.AppendUvarint(key, uint64(block.Index))
	}
	return string(key)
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
