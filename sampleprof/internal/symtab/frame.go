package symtab

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/cfg"
)

// A frameLayout says where a function runs before it has set up its frame. That
// need not be only at its start, since compilers move the set-up past quick exits.
type frameLayout struct {
	hasSetUp bool
	// lastFrameless is, by block, the last address before the set-up, or 0 for none.
	lastFrameless []uint64
}

// Frameless reports whether the frame pointer is known to be still, or again,
// that of the function's caller. Only an *elfload.File can tell.
func (s *Site) Frameless() bool {
	layout := s.table.frameLayout(s.Func)
	if layout == nil {
		return false
	}
	block := s.table.Graph(s.Func).BlockAt(s.Addr)
	if !layout.hasSetUp || block == nil {
		return !layout.hasSetUp
	}
	leaves := s.Addr == block.Last().Addr && block.Exit != cfg.NoExit && block.Exit != cfg.DeadEnd
	return leaves || s.Addr <= layout.lastFrameless[block.Index]
}

// NeverHasFrame reports whether a function is known to set up no frame at all.
func (t *Table) NeverHasFrame(fn *elfload.Func) bool {
	layout := t.frameLayout(fn)
	return layout != nil && !layout.hasSetUp
}

// frameLayout returns nil if nothing can be told of the function's frame.
func (t *Table) frameLayout(fn *elfload.Func) *frameLayout {
	code, ok := t.sym.(frameInspector)
	if !ok || fn == nil {
		return nil
	}
	if t.frameLayouts[fn] == nil {
		t.frameLayouts[fn] = findFrameLayout(code, t.Graph(fn))
	}
	return t.frameLayouts[fn]
}

// findFrameLayout follows each path from the entry up to the set-up of the frame.
func findFrameLayout(code frameInspector, graph *cfg.Graph) *frameLayout {
	layout := &frameLayout{lastFrameless: make([]uint64, len(graph.Blocks))}
	if graph.Entry == nil {
		return layout
	}
	isTableFollowed := make([]bool, len(graph.Tables))
	waiting := []*cfg.Block{graph.Entry}
	for next := 0; next < len(waiting); next++ {
		block := waiting[next]
		if layout.lastFrameless[block.Index] != 0 {
			continue
		}
		last, setsUp := runToSetUp(code, block)
		layout.lastFrameless[block.Index] = last
		if setsUp {
			layout.hasSetUp = true
			continue
		}
		for _, edge := range block.Edges {
			waiting = append(waiting, edge.To)
		}
		if block.Table != nil && !block.Table.Guessed && !isTableFollowed[block.Table.Index] {
			isTableFollowed[block.Table.Index] = true
			waiting = append(waiting, block.Table.Targets...)
		}
	}
	return layout
}

// runToSetUp returns the block's instruction that sets up the frame, or else its last.
func runToSetUp(code frameInspector, block *cfg.Block) (last uint64, setsUp bool) {
	for _, inst := range block.Insts {
		if code.SetsFramePointer(inst.Addr) {
			return inst.Addr, true
		}
	}
	return block.Last().Addr, false
}
