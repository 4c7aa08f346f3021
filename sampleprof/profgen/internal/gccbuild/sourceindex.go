package gccbuild

import (
	"sort"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/cfg"
)

// A sourceIndex finds the node to which a statement of a body belongs. The line table names only
// its file and line, and the instruction at its address may be of another inlined call.
type sourceIndex struct {
	// These have the frames of the instructions, by address: under their
	// own lines, and under the places of their functions.
	byLine, byFunction map[place][]sighting
	// lastLine has the highest line with code of each function.
	lastLine map[place]int
	// enclosing remembers the results of functionAround.
	enclosing map[place]place
	// changes are the instructions of another line than the one before them.
	changes []lineChange
}

// A sighting is a frame of an instruction.
type sighting struct {
	vaddr       uint64
	node        *node
	startLine   int
	isInnermost bool
}

type lineChange struct {
	vaddr uint64
	to    place
}

func (b *builder) indexSource(body *body, graph *cfg.Graph) *sourceIndex {
	x := &sourceIndex{
		byLine:     make(map[place][]sighting),
		byFunction: make(map[place][]sighting),
		lastLine:   make(map[place]int),
		enclosing:  make(map[place]place),
	}
	for _, block := range graph.Blocks {
		for _, inst := range block.Insts {
			x.add(inst.Addr, body.root, b.pathAt(body, inst.Addr))
		}
	}
	return x
}

func (x *sourceIndex) add(vaddr uint64, n *node, path []step) {
	for i, s := range path {
		if i > 0 {
			n = n.inlinee(inlinedCall{path[i-1].at, s.fn})
		}
		seen := sighting{vaddr, n, s.startLine, i == len(path)-1}
		x.byLine[s.source] = append(x.byLine[s.source], seen)
		start := place{s.source.file, s.startLine}
		x.byFunction[start] = append(x.byFunction[start], seen)
		x.lastLine[start] = max(x.lastLine[start], s.source.line)
		if last := len(x.changes) - 1; seen.isInnermost && (last < 0 || x.changes[last].to != s.source) {
			x.changes = append(x.changes, lineChange{vaddr, s.source})
		}
	}
}

// hasUnmarkedLine reports whether the code comes to a line somewhere without beginning a statement.
// If not, the marks may be those of -g1 or -gno-statement-frontiers, which move with instructions.
func (x *sourceIndex) hasUnmarkedLine(statements []elfload.Statement) bool {
	isMarked := make(map[lineChange]bool, len(statements))
	for _, s := range statements {
		isMarked[lineChange{s.Addr, place{s.File, s.Line}}] = true
	}
	for _, change := range x.changes {
		if !isMarked[change] {
			return true
		}
	}
	return false
}

// ownerOf returns the nearest frame in a block of the statement's line, or else of its function,
// or else none. hasCode says that an instruction of the block has that very line.
func (x *sourceIndex) ownerOf(s *elfload.Statement, block *cfg.Block) (owner sighting, hasCode bool) {
	at := place{s.File, s.Line}
	if owner = nearest(x.byLine[at], s.Addr, block); owner.node != nil {
		return owner, owner.isInnermost
	}
	return nearest(x.byFunction[x.functionAround(at)], s.Addr, block), false
}

// functionAround returns the place of the innermost function that has code before and after a line.
func (x *sourceIndex) functionAround(at place) place {
	found, ok := x.enclosing[at]
	if ok {
		return found
	}
	for start, last := range x.lastLine {
		if start.file == at.file && found.line < start.line && start.line <= at.line && at.line <= last {
			found = start
		}
	}
	x.enclosing[at] = found
	return found
}

// nearest returns the first sighting in a block from vaddr on, or else the last before it.
// Of one instruction it takes the innermost frame.
func nearest(sightings []sighting, vaddr uint64, block *cfg.Block) sighting {
	i := sort.Search(len(sightings), func(i int) bool { return sightings[i].vaddr >= vaddr })
	if i < len(sightings) && sightings[i].vaddr <= block.Last().Addr {
		for i+1 < len(sightings) && sightings[i+1].vaddr == sightings[i].vaddr {
			i++
		}
		return sightings[i]
	}
	if i > 0 && sightings[i-1].vaddr >= block.Start() {
		return sightings[i-1]
	}
	return sighting{}
}
