package profgen

import (
	"cmp"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
)

// A preInliner makes the compiler's inlining decisions ahead of it. It sees the
// whole program, as the compiler of one file cannot, so it can add the samples
// of each call that stays a call to the callee's own profile.
type preInliner struct {
	p     *program
	opts  *PreInlineOptions
	root  *contextTree
	sizes *sizeTree // nil to go by lines

	contexts map[*name][]*whereabouts
	calls    callCounts

	cold, hottest uint64 // the counts of calls between which thresholds rise
}

// whereabouts follow a context's samples as they move. The node is nil once they
// have been added to others.
type whereabouts struct {
	node    *contextTree
	inlined bool
}

// survey notes each function's contexts, and who calls it. It changes no samples.
func (in *preInliner) survey() {
	in.contexts, in.calls = make(map[*name][]*whereabouts), make(callCounts)
	for node := range in.root.all() {
		in.calls.add(node)
		if node.value.Function != nil {
			node.value.where = &whereabouts{node: node}
			in.contexts[node.fn] = append(in.contexts[node.fn], node.value.where)
		}
	}
}

// run leaves only base contexts and those that should be inlined.
func (in *preInliner) run() {
	// By a function's turn, its callers have taken the contexts they want.
	for _, fn := range topDown(in.calls, in.cold) {
		if !in.p.OK() {
			return
		}
		for _, where := range in.contexts[fn] {
			if node := where.node; node != nil && !where.inlined && !node.isBase() {
				in.promote(node)
			}
		}
		if base := in.root.find(sampleprof.Location{}, fn); base != nil && base.value.Function != nil {
			in.inlineInto(base)
		}
	}
	in.root.each(func(node *contextTree) {
		if node.value.Function != nil && !node.value.where.inlined && !node.isBase() {
			node.value.Function = nil
		}
	})
}

// promote adds a context, with all that it calls, to its function's base.
func (in *preInliner) promote(node *contextTree) {
	parent, site := node.parent, node.site
	in.graft(in.root, sampleprof.Location{}, node)
	// In direct recursion the node's own recursive call has just been added to
	// the node, and goes with it. LLVM's profiles lack those samples too.
	parent.remove(site, node.fn)
}

// graft adds the tree of from to the child of parent at site.
func (in *preInliner) graft(parent *contextTree, site sampleprof.Location, from *contextTree) {
	to := parent.find(site, from.fn)
	if to == nil {
		moved := parent.child(site, from.fn)
		moveSamples(moved, from)
		moved.children, from.children = from.children, nil
		for _, child := range moved.children {
			child.parent = moved
		}
		return
	}
	switch f := from.value.Function; {
	case f == nil:
	case to.value.Function == nil:
		moveSamples(to, from)
	default:
		in.p.Fail(to.value.Merge(f, 1))
		to.value.Attributes |= f.Attributes & sampleprof.ShouldBeInlined
		from.value.where.node = nil
	}
	for i := 0; i < len(from.children); i++ {
		child := from.children[i]
		in.graft(to, child.site, child)
		i, _ = from.search(child.site, child.fn) // recursion may have added siblings
	}
	from.children = nil
}

func moveSamples(to, from *contextTree) {
	if to.value = from.value; to.value.where != nil {
		to.value.where.node = to
	}
}

// inlineInto takes the best calls first, until the function is large enough.
func (in *preInliner) inlineInto(base *contextTree) {
	size := in.sizeOf(base)
	limit := sat.Mul(size, setting(in.opts.Growth, 12))
	limit = max(min(limit, setting(in.opts.MaxSize, 50000)), setting(in.opts.MinSize, 100))
	var queue candidates
	for in.offer(&queue, base); len(queue) > 0 && size < limit; {
		if c := queue.pop(); in.wants(c) {
			c.node.value.where.inlined = true
			c.node.value.Attributes |= sampleprof.ShouldBeInlined
			size += c.size
			in.offer(&queue, c.node)
		}
	}
}

func setting(p *int, def int) uint64 { return uint64(max(or(p, def), 0)) }

func (in *preInliner) offer(queue *candidates, caller *contextTree) {
	for _, node := range caller.children {
		if node.value.Function != nil {
			queue.push(candidate{node, callCount(node), in.sizeOf(node)})
		}
	}
}

func (in *preInliner) sizeOf(node *contextTree) uint64 {
	if in.sizes == nil {
		return uint64(numLines(node.value.Function))
	}
	return sizeIn(in.sizes, node)
}

// wants reports whether a callee is small enough for how hot its call is.
func (in *preInliner) wants(c candidate) bool {
	wasInlined := c.node.value.Attributes&sampleprof.WasInlined != 0
	if in.opts.Replay {
		return wasInlined
	}
	threshold := setting(in.opts.ColdSize, 0)
	if c.calls > in.cold {
		heat := 1.0
		if c.calls < in.hottest {
			heat = float64(c.calls-in.cold) / float64(in.hottest-in.cold)
		}
		// The conversion keeps the product from fusing, which only some hosts do.
		threshold = uint64(float64(float64(setting(in.opts.HotSize, 1500))*heat*100) + float64(threshold) + 1)
		if wasInlined {
			threshold = sat.Mul(threshold, setting(in.opts.InlinedBonus, 100))
		}
	}
	return c.size < threshold
}

type candidate struct {
	node        *contextTree
	calls, size uint64
}

// before puts first the callees that cost nothing, then the hottest, then the
// smallest.
func (c candidate) before(other candidate) bool {
	return cmp.Or(
		cmp.Compare(min(c.size, 1), min(other.size, 1)),
		cmp.Compare(other.calls, c.calls),
		cmp.Compare(c.size, other.size),
		cmp.Compare(other.node.fn.guid, c.node.fn.guid),
	) < 0
}

// candidates is a bottom-up binary heap. Equal calls of one function are common,
// and the size limit may fall among them; container/heap would yield them in
// another order than LLVM takes them in.
type candidates []candidate

func (q *candidates) push(c candidate) {
	*q = append(*q, c)
	q.rise(len(*q)-1, c)
}

func (q *candidates) pop() candidate {
	heap := *q
	best, last := heap[0], heap[len(heap)-1]
	*q = heap[:len(heap)-1]
	hole := 0
	for child := 1; child < len(*q); hole, child = child, 2*child+1 {
		if child+1 < len(*q) && !heap[child].before(heap[child+1]) {
			child++
		}
		heap[hole] = heap[child]
	}
	if len(*q) > 0 {
		q.rise(hole, last)
	}
	return best
}

// rise puts c in the hole, or as far above it as it belongs.
func (q *candidates) rise(hole int, c candidate) {
	heap := *q
	for ; hole > 0 && c.before(heap[(hole-1)/2]); hole = (hole - 1) / 2 {
		heap[hole] = heap[(hole-1)/2]
	}
	heap[hole] = c
}
