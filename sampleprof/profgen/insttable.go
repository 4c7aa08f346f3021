package profgen

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// An instTable has the source position of every instruction that ran. It is
// looked up once here, however many contexts it ran in.
type instTable struct {
	p      *program
	insts  []position // by address
	strays map[uint64]*position
	chains map[chainLink]*inlineChain
	top    inlineChain
}

// A position is where an instruction came from.
type position struct {
	addr  uint64
	chain *inlineChain // nil without debug information
	fn    *name
	raw   sampleprof.Location
}

// An inlineChain is the inlined calls that lead to some code. There is one for
// each distinct sequence of raw locations, so pointers compare.
type inlineChain struct{ callers []frame }

type chainLink struct {
	outer *inlineChain
	fn    string
	raw   sampleprof.Location
}

func newInstTable(p *program, counts *lbr.Context) *instTable {
	t := &instTable{p: p, strays: make(map[uint64]*position), chains: make(map[chainLink]*inlineChain)}
	var last []link
	for r := range lbr.Disjoint(counts.Ranges()) {
		if !p.OK() {
			break
		}
		for inst := range p.insts(r) {
			t.insts = append(t.insts, t.position(inst.Addr, &last))
		}
	}
	return t
}

// A link remembers one step of the chain that was looked up last.
type link struct {
	chainLink
	chain *inlineChain
}

func (t *instTable) position(addr uint64, last *[]link) position {
	frames := t.p.frames(addr)
	if len(frames) == 0 {
		return position{addr: addr}
	}
	chain := &t.top
	for i := range frames[:len(frames)-1] {
		key := chainLink{chain, frames[i].Func, rawLocation(&frames[i])}
		if i >= len(*last) || (*last)[i].chainLink != key {
			*last = append((*last)[:i], link{key, t.extend(key, &frames[i])})
		}
		chain = (*last)[i].chain
	}
	leaf := &frames[len(frames)-1]
	return position{addr, chain, t.p.name(leaf.Func), rawLocation(leaf)}
}

func (t *instTable) extend(key chainLink, f *elfload.Frame) *inlineChain {
	chain := t.chains[key]
	if chain == nil {
		outer := key.outer.callers
		chain = &inlineChain{append(outer[:len(outer):len(outer)], frame{t.p.name(f.Func), t.p.location(key.raw)})}
		t.chains[key] = chain
	}
	return chain
}

// in returns the instructions of a range that ran.
func (t *instTable) in(r lbr.Range) []position {
	return within(t.insts, r, func(pos position) uint64 { return pos.addr })
}

// at returns the position of a call or a branch, which need be in no range.
func (t *instTable) at(addr uint64) *position {
	pos := t.strays[addr]
	if pos == nil {
		pos = new(t.position(addr, new([]link)))
		t.strays[addr] = pos
	}
	return pos
}
