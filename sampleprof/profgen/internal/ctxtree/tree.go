// Package ctxtree is the tree of calling contexts, which holds a
// context-sensitive profile while it is made and pre-inlined.
//
// Each node is a function under the calls on the path from the root. A child of
// the root has no callers, and is called its function's base:
//
//	root
//	├── main                 [main]
//	│   ├── 1: parse         [main:1 @ parse]
//	│   └── 3: parse         [main:3 @ parse]
//	└── parse                [parse]
package ctxtree

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/sampleprof"
)

// A Tree is a trie of frames, with a value at each node. The zero value is an
// empty root.
type Tree[V any] struct {
	Func     *Name               // nil for the root
	Site     sampleprof.Location // of the call, in the parent; zero for a base
	Parent   *Tree[V]
	Children []*Tree[V] // by rank
	Value    V

	// firstChild is the memory behind Children while there is only one, as on most of a deep stack.
	// So only [Tree.TakeChildren] may give one node's Children to another.
	firstChild [1]*Tree[V]
}

// rankOf orders siblings. The pre-inliner's results depend on their order, so
// this is the hash by which LLVM's context trie orders them.
func rankOf(site sampleprof.Location, fn *Name) uint64 {
	const siteFactor = 33
	return fn.GUID + siteFactor*(uint64(site.Discriminator)<<32|uint64(site.Line))
}

// Search returns where a child is among the children, or would be, and whether
// it is there.
func (t *Tree[V]) Search(site sampleprof.Location, fn *Name) (int, bool) {
	return slices.BinarySearchFunc(t.Children, rankOf(site, fn), func(child *Tree[V], rank uint64) int {
		if own := rankOf(child.Site, child.Func); own != rank {
			return cmp.Compare(own, rank)
		}
		return child.Site.Compare(site)
	})
}

// Find returns a child, or nil.
func (t *Tree[V]) Find(site sampleprof.Location, fn *Name) *Tree[V] {
	if i, ok := t.Search(site, fn); ok {
		return t.Children[i]
	}
	return nil
}

// Child returns a child, which it creates if need be.
func (t *Tree[V]) Child(site sampleprof.Location, fn *Name) *Tree[V] {
	i, ok := t.Search(site, fn)
	if !ok {
		child := &Tree[V]{Func: fn, Site: site, Parent: t}
		if t.Children == nil {
			t.Children = t.firstChild[:0]
		}
		t.Children = slices.Insert(t.Children, i, child)
	}
	return t.Children[i]
}

// Remove takes a child away, if it is there.
func (t *Tree[V]) Remove(site sampleprof.Location, fn *Name) {
	if i, ok := t.Search(site, fn); ok {
		t.Children = slices.Delete(t.Children, i, i+1)
	}
}

// TakeChildren moves the children of another node to t, which has none.
func (t *Tree[V]) TakeChildren(from *Tree[V]) {
	t.Children = from.Children
	if len(from.Children) <= len(t.firstChild) { // They may lie in the other node itself.
		t.Children = append(t.firstChild[:0], from.Children...)
	}
	from.Children = nil
	for _, child := range t.Children {
		child.Parent = t
	}
}

// Descend returns the node of a context below t, which it creates if need be.
func (t *Tree[V]) Descend(context []sampleprof.Frame, names *Names) *Tree[V] {
	node := t
	var site sampleprof.Location
	for _, frame := range context {
		node = node.Child(site, names.Of(frame.Func))
		site = frame.Location
	}
	return node
}

// IsBase reports whether t has no callers.
func (t *Tree[V]) IsBase() bool { return t.Parent.Func == nil }

// AppendContext appends the frames from the root to t.
func (t *Tree[V]) AppendContext(frames []sampleprof.Frame) []sampleprof.Frame {
	if t.Func == nil {
		return frames
	}
	frames = t.Parent.AppendContext(frames)
	if !t.IsBase() {
		frames[len(frames)-1].Location = t.Site
	}
	return append(frames, sampleprof.Frame{Func: t.Func.Text})
}

// BreadthFirst yields the nodes below t, level by level. The children that a
// node gains while it is the current one are yielded too.
func (t *Tree[V]) BreadthFirst() iter.Seq[*Tree[V]] {
	return func(yield func(*Tree[V]) bool) {
		level := t.Children
		for len(level) > 0 {
			var next []*Tree[V]
			for _, node := range level {
				if !yield(node) {
					return
				}
				next = append(next, node.Children...)
			}
			level = next
		}
	}
}

// DepthFirst visits the nodes below t, each before its children. It is the
// faster walk, since it is kinder to the cache.
func (t *Tree[V]) DepthFirst(visit func(*Tree[V])) {
	for _, child := range t.Children {
		visit(child)
		child.DepthFirst(visit)
	}
}
