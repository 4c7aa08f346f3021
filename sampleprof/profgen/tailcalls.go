package profgen

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// tailCalls puts back the frames that tail calls took off the stack. If a call
// never went to the function that the stack shows next, and the sampled tail
// calls lead there in just one way, then that is how it got there.
type tailCalls struct {
	p        *program
	maxDepth int

	callees map[uint64][]*function   // by call
	jumps   map[*function][]tailCall // by the function that they leave
	holder  map[uint64]*function     // by call
	routes  map[[2]*function]route
	onPath  map[*function]bool
}

type tailCall struct {
	addr uint64
	to   *function
}

// A route is the ways from one function to another.
type route struct {
	ways  int      // 0, 1, or more
	jumps []uint64 // of the only way
}

func (r *route) add(other route) {
	r.ways, r.jumps = r.ways+other.ways, append(r.jumps, other.jumps...)
}

func newTailCalls(p *program, branches iter.Seq2[lbr.Branch, uint64], maxDepth int) *tailCalls {
	t := &tailCalls{
		p: p, maxDepth: maxDepth,
		callees: make(map[uint64][]*function),
		jumps:   make(map[*function][]tailCall),
		holder:  make(map[uint64]*function),
		routes:  make(map[[2]*function]route),
		onPath:  make(map[*function]bool),
	}
	for b := range branches {
		inst := p.instAt(b.From)
		from, to := p.functionAt(b.From), p.functionAt(b.To)
		if from == nil || to == nil {
			continue
		}
		switch jump := (tailCall{b.From, to}); inst.Kind {
		case elfload.Call, elfload.IndirectCall:
			if !slices.Contains(t.callees[b.From], to) {
				t.callees[b.From] = append(t.callees[b.From], to)
			}
		case elfload.Jump, elfload.IndirectJump:
			if from != to && !slices.Contains(t.jumps[from], jump) {
				t.jumps[from] = append(t.jumps[from], jump)
			}
		default:
		}
	}
	return t
}

// complete returns calls, which lead to leaf, with the tail calls among them.
func (t *tailCalls) complete(calls []uint64, leaf *function) []uint64 {
	if len(t.jumps) == 0 || t.maxDepth == 0 {
		return calls
	}
	full := make([]uint64, 0, len(calls)+2)
	for i, call := range calls {
		next := leaf
		if i+1 < len(calls) {
			next = t.holderOf(calls[i+1])
		}
		full = append(append(full, call), t.between(call, next)...)
	}
	return full
}

func (t *tailCalls) holderOf(call uint64) *function {
	f, known := t.holder[call]
	if !known {
		f = t.p.functionAt(call)
		t.holder[call] = f
	}
	return f
}

func (t *tailCalls) between(call uint64, to *function) []uint64 {
	callees := t.callees[call]
	if slices.Contains(callees, to) {
		return nil
	}
	var all route
	for _, callee := range callees {
		if all.add(t.route(callee, to)); all.ways > 1 {
			return nil
		}
	}
	return all.jumps
}

func (t *tailCalls) route(from, to *function) route {
	if from == to {
		return route{ways: 1}
	}
	if t.onPath[from] {
		return route{} // going round a cycle is no other way
	}
	key := [2]*function{from, to}
	r, known := t.routes[key]
	if known || len(t.onPath) == t.maxDepth {
		return r
	}
	t.onPath[from] = true
	for _, jump := range t.jumps[from] {
		if rest := t.route(jump.to, to); rest.ways > 0 {
			r.jumps = append(r.jumps, jump.addr)
			if r.add(rest); r.ways > 1 {
				r.jumps = nil
				break
			}
		}
	}
	delete(t.onPath, from)
	t.routes[key] = r
	return r
}
