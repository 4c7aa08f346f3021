package profgen

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/sampleprof"
)

// A tree is a trie of frames, with a value at each node. The root has no name.
type tree[V any] struct {
	fn       *name
	site     sampleprof.Location // in the parent; zero below the root
	rank     uint64
	parent   *tree[V]
	children []*tree[V] // by rank
	value    V
}

// rank orders siblings. Where the pre-inliner's results depend on their order,
// this one gives LLVM's.
func rank(site sampleprof.Location, fn *name) uint64 {
	return fn.guid + 33*(uint64(site.Discriminator)<<32|uint64(site.Line))
}

func (t *tree[V]) search(site sampleprof.Location, fn *name) (int, bool) {
	want := rank(site, fn)
	low, high := 0, len(t.children)
	for low < high {
		mid := (low + high) / 2
		switch child := t.children[mid]; {
		case child.rank == want && child.site == site:
			return mid, true
		case child.rank < want || child.rank == want && child.site.Compare(site) < 0:
			low = mid + 1
		default:
			high = mid
		}
	}
	return low, false
}

// find returns a child, or nil.
func (t *tree[V]) find(site sampleprof.Location, fn *name) *tree[V] {
	if i, ok := t.search(site, fn); ok {
		return t.children[i]
	}
	return nil
}

// child returns a child, which it creates if need be.
func (t *tree[V]) child(site sampleprof.Location, fn *name) *tree[V] {
	i, ok := t.search(site, fn)
	if !ok {
		t.children = slices.Insert(t.children, i, &tree[V]{fn: fn, site: site, rank: rank(site, fn), parent: t})
	}
	return t.children[i]
}

// remove takes a child away, if there is one.
func (t *tree[V]) remove(site sampleprof.Location, fn *name) {
	if i, ok := t.search(site, fn); ok {
		t.children = slices.Delete(t.children, i, i+1)
	}
}

// isBase reports whether t has no callers.
func (t *tree[V]) isBase() bool { return t.parent.fn == nil }

// appendContext appends the frames from the root to t.
func (t *tree[V]) appendContext(frames []sampleprof.Frame) []sampleprof.Frame {
	if t.fn == nil {
		return frames
	}
	if frames = t.parent.appendContext(frames); !t.isBase() {
		frames[len(frames)-1].Location = t.site
	}
	return append(frames, sampleprof.Frame{Func: t.fn.text})
}

// all yields the nodes below t, breadth first.
func (t *tree[V]) all() iter.Seq[*tree[V]] {
	return func(yield func(*tree[V]) bool) {
		for level := t.children; len(level) > 0; {
			var next []*tree[V]
			for _, node := range level {
				if !yield(node) {
					return
				}
				next = append(next, node.children...)
			}
			level = next
		}
	}
}

// each visits the nodes below t, depth first, which is kinder to the cache.
func (t *tree[V]) each(visit func(*tree[V])) {
	for _, child := range t.children {
		visit(child)
		child.each(visit)
	}
}

// A contextTree holds a context-sensitive profile while it is made.
type contextTree = tree[contextSamples]

type contextSamples struct {
	*sampleprof.Function // nil for a context that is only passed through

	pending *lineCounts  // counts that are yet to become lines
	where   *whereabouts // for the pre-inliner
}

// samplesOf returns a context's samples, which it creates if need be.
func samplesOf(node *contextTree) *sampleprof.Function {
	if node.value.Function == nil {
		node.value.Function = sampleprof.NewFunction(node.fn.text)
	}
	return node.value.Function
}
