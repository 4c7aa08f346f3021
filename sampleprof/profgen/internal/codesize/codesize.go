// Package codesize tells the pre-inliner how many bytes of code a function has,
// alone and in each place where the binary has inlined it.
package codesize

import (
	"slices"
	"sync"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/discriminator"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// Sizes are the sizes of some functions.
type Sizes struct {
	// The paths of this tree run from a function out to its inliners, so that a
	// walk finds the longest end of a context that the binary has.
	root sizeTree

	table     *symtab.Table // of the measuring goroutine
	names     ctxtree.Names
	measuring sync.WaitGroup
}

type sizeTree = ctxtree.Tree[size]

type size struct {
	bytes uint32
	known bool
}

// Start begins to measure functions on another goroutine. The caller must call
// [Sizes.Wait]. hashedNames is as [ctxtree.Names.Hashed] for the contexts that
// will be asked about.
func Start(table *symtab.Table, functions []*symtab.Function, hashedNames bool) *Sizes {
	var spans []elfload.Span
	var probeRoots []*elfload.ProbeNode
	for _, f := range functions {
		spans = slices.AppendSeq(spans, f.Spans())
		spans = slices.AppendSeq(spans, f.CopiedSpans())
		if !table.ByProbes() {
			continue
		}
		for _, root := range table.ProbeRoots(f) {
			if root.Func == f.Name {
				probeRoots = append(probeRoots, root)
			}
		}
	}
	s := &Sizes{table: table.Fork(), names: ctxtree.Names{Hashed: hashedNames}}
	s.measuring.Go(func() {
		for _, span := range spans {
			if s.table.OK() {
				s.measure(span)
			}
		}
		for _, root := range probeRoots {
			s.markProbed(root, nil)
		}
	})
	return s
}

// Wait returns when all functions are measured.
func (s *Sizes) Wait() error {
	s.measuring.Wait()
	return s.table.Err()
}

// measure adds each instruction of a span to the inlined copy that it is of.
func (s *Sizes) measure(span elfload.Span) {
	var path []ctxtree.Frame // of the last instruction, which the next mostly shares
	var node *sizeTree
	for inst := range s.table.Insts(span) {
		frames := s.table.Frames(inst.Addr)
		changed := s.follow(&path, frames)
		if len(path) == 0 {
			continue
		}
		if changed {
			node = s.nodeOf(path)
		}
		node.Value.bytes += uint32(inst.Size)
		node.Value.known = true
	}
}

// follow makes a path that of the frames, and reports whether it was another.
func (s *Sizes) follow(path *[]ctxtree.Frame, frames []elfload.Frame) bool {
	steps := *path
	changed := len(frames) != len(steps)
	for i := range frames {
		if i >= len(steps) || steps[i].Func.Text != frames[i].Func {
			steps = append(steps[:i], ctxtree.Frame{Func: s.names.Of(frames[i].Func)})
			changed = true
		}
		isCall := i < len(frames)-1
		if site := s.siteOf(&frames[i]); isCall && steps[i].Site != site {
			steps[i].Site = site
			changed = true
		}
	}
	*path = steps[:len(frames)]
	return changed
}

// siteOf returns the place of an inlined call. As in LLVM, a discriminator of
// lines stays packed.
func (s *Sizes) siteOf(f *elfload.Frame) sampleprof.Location {
	if s.table.ByProbes() {
		return sampleprof.Location{Line: discriminator.LLVM(f.Discriminator).ProbeIndex()}
	}
	return sampleprof.Location{Line: f.LineOffset(), Discriminator: f.Discriminator}
}

// nodeOf returns the node of the last frame's function, as inlined through the
// others.
func (s *Sizes) nodeOf(path []ctxtree.Frame) *sizeTree {
	last := len(path) - 1
	node := s.root.Child(sampleprof.Location{}, path[last].Func)
	for _, inliner := range slices.Backward(path[:last]) {
		node = node.Child(inliner.Site, inliner.Func)
	}
	return node
}

// markProbed notes the inlinees that left nothing but probes: their size is
// known to be 0.
func (s *Sizes) markProbed(probed *elfload.ProbeNode, path []ctxtree.Frame) {
	path = append(path, ctxtree.Frame{Func: s.names.Of(probed.Func)})
	if len(probed.Probes) > 0 {
		s.nodeOf(path).Value.known = true
	}
	for _, child := range probed.Children {
		path[len(path)-1].Site = sampleprof.Location{Line: child.CallIndex}
		s.markProbed(child, path)
	}
}

// Of returns a function's size in the longest end of its context that the binary
// has, or else in the first context that it has.
func (s *Sizes) Of(context *ctxtree.Node) uint64 {
	node := &s.root
	var found size
	var site sampleprof.Location
	for context.Func != nil {
		outer := node.Find(site, context.Func)
		if outer == nil {
			break
		}
		node = outer
		if node.Value.known {
			found = node.Value
		}
		site = context.Site
		context = context.Parent
	}
	for !found.known && len(node.Children) > 0 {
		node = node.Children[0]
		found = node.Value
	}
	return uint64(found.bytes)
}
