package estimate

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// A program is the functions that ran, and what is known of them.
type program struct {
	table   *symtab.Table
	samples map[uint64]float64 // by address
	// stackCalls are the calls that the stacks show, by the address of the call.
	stackCalls map[uint64][]stackCall

	byFunc map[*elfload.Func]*function
	// witnessed are the functions that a sample or a stack shows to have run.
	witnessed []*function
	// live are those, and the functions that their live blocks call.
	live []*function
}

func newProgram(survey *callstacks.Survey, sampled []sampledAddress, scale scale) *program {
	table := survey.Table()
	p := &program{
		table:      table,
		samples:    make(map[uint64]float64, len(sampled)),
		stackCalls: make(map[uint64][]stackCall),
		byFunc:     make(map[*elfload.Func]*function),
	}
	for _, s := range sampled {
		p.samples[s.addr] += scale.samples(s.weight)
		p.witness(s.addr)
	}
	for _, c := range survey.Calls() {
		callee := p.function(c.Callee)
		if callee == nil {
			continue
		}
		p.witness(callee.graph.Entry.Start())
		callee.isOnStacks = callee.isOnStacks || !c.IsGuess
		if table.Site(c.From).Func == nil {
			callee.beginsStacks = callee.beginsStacks || !c.IsGuess
			callee.outsideSamples += scale.samples(c.Own)
			continue
		}
		if !c.IsGuess {
			p.witness(c.From)
		}
		p.stackCalls[c.From] = append(p.stackCalls[c.From], stackCall{callee, scale.samples(c.Own), c.IsGuess})
	}
	return p
}

// function returns what is known of fn, or nil if fn is nil or has no code.
func (p *program) function(fn *elfload.Func) *function {
	if f := p.byFunc[fn]; f != nil || fn == nil {
		return f
	}
	graph := p.table.Graph(fn)
	if graph.Entry == nil {
		return nil
	}
	f := &function{name: fn.Name, graph: graph, blocks: make([]block, len(graph.Blocks))}
	for i, b := range graph.Blocks {
		f.blocks[i].Block = b
	}
	f.entry().mustRun = true
	p.byFunc[fn] = f
	return f
}

// witness notes that the instruction at addr has run.
func (p *program) witness(addr uint64) {
	f := p.function(p.table.Site(addr).Func)
	if f == nil {
		return
	}
	if !f.isWitnessed {
		f.isWitnessed = true
		p.witnessed = append(p.witnessed, f)
	}
	if b := f.graph.BlockAt(addr); b != nil {
		f.blocks[b.Index].mustRun = true
	}
}

// directCallee returns the function that an instruction of b calls or tail-calls, or nil.
func (p *program) directCallee(b *block, inst cfg.Inst) *elfload.Func {
	if inst.Kind == arch.Call || b.Exit == cfg.TailCall && inst == b.Last() {
		return p.table.Callee(inst.Target)
	}
	return nil
}

// addCalls lists the calls in a live block, and makes their callees live.
func (p *program) addCalls(f *function, b *block) {
	add := func(inst cfg.Inst, to stackCall, isDirect bool) {
		c := &call{inst: inst, block: b, caller: f, stackCall: to, isDirect: isDirect}
		p.makeLive(c.callee)
		f.calls = append(f.calls, c)
		c.callee.callers = append(c.callee.callers, c)
	}
	for _, inst := range b.Insts {
		if inst.Kind == arch.Plain {
			continue
		}
		seen := p.stackCalls[inst.Addr]
		callee := p.function(p.directCallee(b, inst))
		if callee == nil {
			for _, c := range seen {
				add(inst, c, false)
			}
			continue
		}
		named := stackCall{callee: callee}
		if i := slices.IndexFunc(seen, func(c stackCall) bool { return c.callee == callee }); i >= 0 {
			named.samples = seen[i].samples
		}
		add(inst, named, true)
	}
}

func (p *program) makeLive(f *function) {
	if !f.isLive {
		f.isLive = true
		p.live = append(p.live, f)
	}
}
