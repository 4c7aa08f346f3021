package build

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// tailCalls puts back the frames that tail calls took off the stack. If a call
// never went to the function that the stack shows next, and the sampled tail
// calls lead there by just one route, then that is how it got there.
//
// The search follows the algorithm of LLVM's MissingFrameInferrer, so that the
// two give equal profiles.
type tailCalls struct {
	maxDepth int // negative for no limit

	callees map[uint64][]*symtab.Function   // by the address of the call
	jumps   map[*symtab.Function][]tailCall // by the function that they leave

	known  map[routeEnds]routes
	onPath map[*symtab.Function]bool // of the search under way
}

type tailCall struct {
	addr uint64
	to   *symtab.Function
}

type routeEnds struct{ from, to *symtab.Function }

// routes are the ways from one function to another by tail calls.
type routes struct {
	count int      // counting stops once it is past 1
	jumps []uint64 // of the route, if there is only one
}

// add adds routes that begin with the given jumps and go on as rest does.
func (r *routes) add(rest routes, first ...uint64) {
	if rest.count == 0 {
		return
	}
	r.count += rest.count
	r.jumps = nil
	if r.count == 1 {
		r.jumps = slices.Concat(first, rest.jumps)
	}
}

func (r *routes) ambiguous() bool { return r.count > 1 }

func newTailCalls(table *symtab.Table, branches branchCounts, maxDepth int) *tailCalls {
	t := &tailCalls{
		maxDepth: maxDepth,
		callees:  make(map[uint64][]*symtab.Function),
		jumps:    make(map[*symtab.Function][]tailCall),
		known:    make(map[routeEnds]routes),
		onPath:   make(map[*symtab.Function]bool),
	}
	for b := range branches {
		from := table.FunctionAt(b.From)
		to := table.FunctionAt(b.To)
		if from == nil || to == nil {
			continue
		}
		switch table.InstAt(b.From).Kind {
		case elfload.Call, elfload.IndirectCall:
			if !slices.Contains(t.callees[b.From], to) {
				t.callees[b.From] = append(t.callees[b.From], to)
			}
		case elfload.Jump, elfload.IndirectJump:
			jump := tailCall{b.From, to}
			if from != to && !slices.Contains(t.jumps[from], jump) {
				t.jumps[from] = append(t.jumps[from], jump)
			}
		default:
		}
	}
	return t
}

// mayBeMissing reports whether any tail calls are to be put back.
func (t *tailCalls) mayBeMissing() bool { return len(t.jumps) > 0 && t.maxDepth != 0 }

// between returns the tail calls by which a call must have reached a function.
func (t *tailCalls) between(call uint64, to *symtab.Function) []uint64 {
	callees := t.callees[call]
	if slices.Contains(callees, to) {
		return nil
	}
	var all routes
	for _, callee := range callees {
		all.add(t.search(callee, to))
		if all.ambiguous() {
			break
		}
	}
	return all.jumps
}

func (t *tailCalls) search(from, to *symtab.Function) routes {
	if from == to {
		return routes{count: 1}
	}
	if t.onPath[from] {
		return routes{} // Going round a cycle is no other route.
	}
	ends := routeEnds{from, to}
	found, known := t.known[ends]
	if known || len(t.onPath) == t.maxDepth {
		return found
	}
	t.onPath[from] = true
	for _, jump := range t.jumps[from] {
		found.add(t.search(jump.to, to), jump.addr)
		if found.ambiguous() {
			break
		}
	}
	delete(t.onPath, from)
	t.known[ends] = found
	return found
}
