package symtab

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/cfg"
)

// A frameLayout says where a function runs without its frame. That need not be only
// at its start and its end: compilers move the set-up past quick exits, and put work
// after the frame pointer has been restored.
type frameLayout struct {
	hasSetUp  bool
	frameless map[uint64]bool // by address
}

// Frameless reports whether the frame pointer is known to be still, or again,
// that of the function's caller. Only an *elfload.File can tell.
func (s *Site) Frameless() bool {
	layout := s.table.frameLayout(s.Func)
	return layout != nil && (!layout.hasSetUp || layout.frameless[s.Addr])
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

func findFrameLayout(code frameInspector, graph *cfg.Graph) *frameLayout {
	walk := &framelessWalk{
		frameLayout:     frameLayout{frameless: make(map[uint64]bool)},
		code:            code,
		isBlockEntered:  make([]bool, len(graph.Blocks)),
		isTableFollowed: make([]bool, len(graph.Tables)),
	}
	if graph.Entry != nil {
		walk.enter(graph.Entry)
		walk.finish()
	}
	if !walk.hasSetUp {
		return new(frameLayout)
	}
	for _, block := range graph.Blocks {
		for i, inst := range block.Insts {
			if code.RestoresFramePointer(inst.Addr) {
				walk.run(block, block.Insts[i+1:])
				break
			}
		}
		if block.Exit == cfg.Return || block.Exit == cfg.TailCall {
			walk.frameless[block.Last().Addr] = true // however the frame was given up
		}
	}
	walk.finish()
	return &walk.frameLayout
}

// A framelessWalk follows all paths from code without a frame, up to the set-up of one.
type framelessWalk struct {
	frameLayout
	code            frameInspector
	waiting         []*cfg.Block
	isBlockEntered  []bool
	isTableFollowed []bool
}

func (w *framelessWalk) enter(block *cfg.Block) {
	if !w.isBlockEntered[block.Index] {
		w.isBlockEntered[block.Index] = true
		w.waiting = append(w.waiting, block)
	}
}

func (w *framelessWalk) finish() {
	for len(w.waiting) > 0 {
		block := w.waiting[0]
		w.waiting = w.waiting[1:]
		w.run(block, block.Insts)
	}
}

// run goes through the last instructions of a block, and on to the blocks after it.
func (w *framelessWalk) run(block *cfg.Block, insts []cfg.Inst) {
	for _, inst := range insts {
		w.frameless[inst.Addr] = true
		if w.code.SetsFramePointer(inst.Addr) {
			w.hasSetUp = true
			return
		}
	}
	for _, edge := range block.Edges {
		w.enter(edge.To)
	}
	if block.Table != nil && !block.Table.Guessed && !w.isTableFollowed[block.Table.Index] {
		w.isTableFollowed[block.Table.Index] = true
		for _, target := range block.Table.Targets {
			w.enter(target)
		}
	}
}
