package build

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// A positionTable has the source position of every instruction that ran. Each is
// looked up once here, however many contexts it ran in.
type positionTable struct {
	builder  *Builder
	executed []position           // by address
	branches map[uint64]*position // of calls and branches, which need be in no range

	chains     map[chainKey]*inlineChain
	notInlined [symname.NumRoles]inlineChain
	// lastChain is the steps of the chain that was looked up last, which the next
	// instruction mostly shares.
	lastChain []chainStep
}

// A position is where an instruction came from.
type position struct {
	addr  uint64
	chain *inlineChain // nil without debug information
	fn    *ctxtree.Name
	raw   sampleprof.Location
}

// isWith reports whether two neighbouring instructions are in the same context.
func (p *position) isWith(other *position) bool {
	if p.chain == nil || p.chain != other.chain {
		return false
	}
	// Two coroutines that are resumed in line have no call to tell them apart.
	return p.chain.role != symname.Resumed || p.fn == other.fn
}

// An inlineChain is the inlined calls that lead to some code. There is one for
// each distinct sequence of raw locations, so pointers compare.
type inlineChain struct {
	callers []ctxtree.Frame
	role    symname.Role // of the code of the outermost function
}

// A chainKey is a chain as one more call after a shorter chain.
type chainKey struct {
	outer *inlineChain
	fn    string
	raw   sampleprof.Location
}

type chainStep struct {
	key   chainKey
	chain *inlineChain
}

func (b *Builder) newPositionTable(counts *lbr.Context) *positionTable {
	t := &positionTable{builder: b, branches: make(map[uint64]*position), chains: make(map[chainKey]*inlineChain)}
	for role := range symname.NumRoles {
		t.notInlined[role].role = role
	}
	for r := range lbr.Disjoint(counts.Ranges()) {
		if !b.table.OK() {
			break
		}
		for inst := range b.table.InstsOf(r) {
			t.executed = append(t.executed, t.lookUp(inst.Addr))
		}
	}
	return t
}

func (t *positionTable) lookUp(addr uint64) position {
	frames, role := t.builder.table.FramesAndRole(addr)
	if len(frames) == 0 {
		return position{addr: addr}
	}
	leaf := &frames[len(frames)-1]
	chain := t.chainOf(frames[:len(frames)-1], role)
	return position{addr, chain, t.builder.names.Of(leaf.Func), rawLocation(leaf)}
}

func (t *positionTable) chainOf(calls []elfload.Frame, role symname.Role) *inlineChain {
	chain := &t.notInlined[role]
	for i := range calls {
		key := chainKey{chain, calls[i].Func, rawLocation(&calls[i])}
		if i >= len(t.lastChain) || t.lastChain[i].key != key {
			t.lastChain = append(t.lastChain[:i], chainStep{key, t.chainFor(key)})
		}
		chain = t.lastChain[i].chain
	}
	return chain
}

func (t *positionTable) chainFor(key chainKey) *inlineChain {
	chain := t.chains[key]
	if chain == nil {
		call := ctxtree.Frame{Func: t.builder.names.Of(key.fn), Site: t.builder.location(key.raw)}
		chain = &inlineChain{append(slices.Clip(key.outer.callers), call), key.outer.role}
		t.chains[key] = chain
	}
	return chain
}

// in returns the instructions of a range that ran.
func (t *positionTable) in(r lbr.Range) []position {
	return within(t.executed, r, func(pos position) uint64 { return pos.addr })
}

// ofBranch returns the position of a call or a branch.
func (t *positionTable) ofBranch(addr uint64) *position {
	pos := t.branches[addr]
	if pos == nil {
		pos = new(t.lookUp(addr))
		t.branches[addr] = pos
	}
	return pos
}
