package jumptable

import "github.com/pgokit/pgokit/internal/arch"

// A node is a place where paths meet: an instruction that is jumped to, or a
// table. All jumps through a table meet in its node, so that many jumps with
// many targets cost their sum and not their product.
type node struct {
	state   *state // nil until a path arrives
	queued  bool
	inst    int   // the index of the instruction, if it is no table
	targets []int // those of a table's instructions
}

// A flow carries states along the paths of a function until none changes.
type flow struct {
	*function
	reader       *reader
	neverReturns func(call uint64) bool

	nodes   []*node // by instruction; nil for most
	tables  map[table]*node
	queue   []*node
	visited []bool        // by instruction
	jumps   map[int]table // by instruction
	states  int           // how many have been allocated
}

// maxStates bounds the memory for one function, to some 200 MB.
const maxStates = 1 << 17

// followFlow returns the table of each indirect jump, by the jump's index. A path
// ends at a call for which neverReturns is true.
func followFlow(fn *function, r *reader, neverReturns func(call uint64) bool) map[int]table {
	f := &flow{
		function:     fn,
		reader:       r,
		neverReturns: neverReturns,
		nodes:        make([]*node, len(fn.insts)),
		tables:       make(map[table]*node),
		visited:      make([]bool, len(fn.insts)),
		jumps:        make(map[int]table),
	}
	for _, inst := range fn.insts {
		if inst.Kind != arch.Jump && inst.Kind != arch.CondJump {
			continue
		}
		if i, ok := fn.indexOf(inst.Target); ok {
			f.addNode(i)
		}
	}
	if entry, ok := fn.indexOf(fn.spans[0].Start); ok {
		f.startAt(entry)
	}
	// What is left is reached by exceptions, or by jumps that are not resolved.
	for i := range fn.insts {
		isPadding := fn.effects[i].Op == arch.Nop || fn.effects[i].Op == arch.Trap
		if !f.visited[i] && !isPadding && f.work > 0 {
			f.startAt(i)
		}
	}
	return f.jumps
}

// addNode returns the node of an instruction, which it makes if there is none.
func (f *flow) addNode(i int) *node {
	if f.nodes[i] == nil {
		f.nodes[i] = &node{inst: i}
	}
	return f.nodes[i]
}

// startAt follows all paths from an instruction at which nothing is known.
func (f *flow) startAt(i int) {
	f.arrive(f.addNode(i), new(state))
	for len(f.queue) > 0 && f.work > 0 {
		n := f.queue[0]
		f.queue = f.queue[1:]
		n.queued = false
		if n.targets == nil {
			f.follow(n.inst, *n.state)
		}
		for _, target := range n.targets {
			f.arrive(f.nodes[target], n.state)
		}
	}
}

// arrive brings a state to a node, which is followed again if that tells something new.
func (f *flow) arrive(n *node, s *state) {
	f.work--
	switch {
	case n.state != nil:
		if n.state.join(s) {
			f.enqueue(n)
		}
	case f.states == maxStates:
		f.work = 0
	default:
		f.states++
		n.state = new(*s)
		f.enqueue(n)
	}
}

func (f *flow) enqueue(n *node) {
	if !n.queued && n.state != nil {
		n.queued = true
		f.queue = append(f.queue, n)
	}
}

// follow goes on from an instruction until the next node, or the end of the path.
func (f *flow) follow(i int, s state) {
	for {
		f.work--
		f.visited[i] = true
		inst, effect := f.insts[i], &f.effects[i]
		switch inst.Kind {
		case arch.IndirectJump:
			f.jumpThrough(i, &s)
			return
		case arch.Jump:
			f.jumpTo(inst.Target, &s)
			return
		case arch.CondJump:
			f.branch(inst.Target, effect.Op, &s)
		case arch.Call, arch.IndirectCall:
			if f.neverReturns(inst.Addr) {
				return
			}
			s.call(f.bin.Arch)
		case arch.Return:
			return
		case arch.Plain:
			s.step(effect, uint32(i+1))
		}
		i++
		if effect.Op == arch.Trap || i == len(f.insts) || f.insts[i].Addr != inst.End() {
			return
		}
		if f.nodes[i] != nil {
			f.arrive(f.nodes[i], &s)
			return
		}
	}
}

func (f *flow) jumpTo(target uint64, s *state) {
	if i, ok := f.indexOf(target); ok {
		f.arrive(f.nodes[i], s)
	}
}

// branch takes a conditional jump, and leaves s as it is when that is not taken.
func (f *flow) branch(target uint64, op arch.Op, s *state) {
	if b := s.boundOn(op, true); b.n != 0 {
		taken := *s
		taken.narrow(b)
		f.jumpTo(target, &taken)
		return
	}
	f.jumpTo(target, s)
	s.narrow(s.boundOn(op, false))
}

// jumpThrough takes an indirect jump.
func (f *flow) jumpThrough(i int, s *state) {
	t := tableOf(&f.effects[i], s)
	f.jumps[i] = t
	if t.kind != entry {
		return
	}
	if f.tables[t] == nil {
		f.tables[t] = f.addTable(t)
	}
	if n := f.tables[t]; len(n.targets) > 0 {
		f.arrive(n, s)
	}
}

func (f *flow) addTable(t table) *node {
	f.reader.noteTable(t)
	n := new(node)
	for _, target := range f.reader.targets(t) {
		i, ok := f.indexOf(target)
		if !ok {
			continue
		}
		n.targets = append(n.targets, i)
		if f.nodes[i] == nil && f.visited[i] {
			// A path has run through here, and has to bring its state again.
			f.enqueue(f.nodeBefore(i))
		}
		f.addNode(i)
	}
	return n
}

// nodeBefore returns the node from which a visited instruction was reached.
func (f *flow) nodeBefore(i int) *node {
	for f.nodes[i] == nil {
		f.work--
		i--
	}
	return f.nodes[i]
}
