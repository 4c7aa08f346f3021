package fit

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// A sampleCheck is the check of a sample profile.
type sampleCheck struct {
	kind     Kind
	flags    sampleprof.Flags
	names    *nameTable
	sketches sketchTable
	roots    []*instance
	total    uint64
}

// An instance is a function's samples at the top level, in one context or at one call site.
type instance struct {
	*sampleprof.Function
	id       guid
	site     int32 // in its inliner
	inlinees []*instance
	weight   uint64 // with that of the inlinees
	entries  uint64 // how often its first line ran
}

// A function with less code than this may leave no instruction of its own where it is inlined.
// In real programs those are accessors of an instruction or two, and seldom more or hot.
const (
	minSolidLines    = 4
	minSolidBytes    = 24
	minSolidHotBytes = 10
	hotFraction      = 100 // of a profile
	bytesPerInst     = 4
)

func newSampleCheck(prof *sampleprof.Profile, bins []*elfload.File) *sampleCheck {
	c := &sampleCheck{flags: prof.Flags, names: newNameTable(), sketches: make(sketchTable)}
	c.names.hashed = prof.Flags&sampleprof.MD5Names != 0
	if prof.Flags&sampleprof.ProbeBased != 0 {
		c.kind = Probes
	}
	if prof.GCCRelease != 0 {
		c.names.gcc = &gccNames{release: gcc.Release(prof.GCCRelease), bins: bins, described: make(map[string]string)}
	}
	c.names.joinsVariants = c.kind == Lines
	for f := range prof.Functions() {
		root := c.add(f)
		c.roots = append(c.roots, root)
		c.total = sat.Add(c.total, root.weight)
		c.addCaller(root)
	}
	for _, s := range c.sketches {
		isHot := s.count() >= c.total/hotFraction
		isLarge := len(s.places) >= minSolidLines || s.size >= minSolidBytes || isHot && s.size >= minSolidHotBytes
		s.isSolid = s.isSolid || isLarge || c.kind == Probes // Probes outlive their code.
		s.places.markProfiledLoops()
	}
	c.sketches.spreadSolidity()
	return c
}

func (c *sampleCheck) lineOf(loc sampleprof.Location) int32 {
	if c.kind == Probes {
		return int32(loc.Line)
	}
	return signedOffset(loc.Line)
}

func (c *sampleCheck) placeOf(s *sketch, loc sampleprof.Location) *place {
	p := s.places.at(c.lineOf(loc))
	if c.flags&sampleprof.FlowSensitive != 0 {
		loc.Discriminator &= flowSensitiveBase
	}
	if c.names.gcc != nil && !c.names.gcc.release.UsesDiscriminators() {
		loc.Discriminator = 0
	}
	p.addBlock(loc.Discriminator)
	return p
}

// add adds a function and its inlinees to the sketches.
func (c *sampleCheck) add(f *sampleprof.Function) *instance {
	in := &instance{Function: f, id: c.names.add(f.Name())}
	s := c.sketches.of(in.id, f.Name())
	var hottest uint64
	own := make(outline)
	for loc, n := range f.Lines() {
		p := c.placeOf(s, loc)
		p.count = sat.Add(p.count, n)
		in.weight = sat.Add(in.weight, n)
		p.ran = p.ran || n > 0
		hottest = max(hottest, n)
		own.at(c.lineOf(loc)).ranAtLeast(n)
		for callee := range f.Calls(loc) {
			p.callees.add(c.names.add(callee))
		}
	}
	ownTotal := f.Total
	for loc, callee := range f.Inlinees() {
		ownTotal -= min(callee.Total, ownTotal)
		inlinee := c.add(callee)
		inlinee.site = c.lineOf(loc)
		p := c.placeOf(s, loc)
		p.callees.add(inlinee.id)
		p.ran = p.ran || inlinee.weight > 0
		own.at(inlinee.site).ranAtLeast(inlinee.entries)
		if callee.Attributes&sampleprof.DuplicatedIntoBase == 0 {
			in.inlinees = append(in.inlinees, inlinee)
			in.weight = sat.Add(in.weight, inlinee.weight)
		}
	}
	in.entries = own.entries()
	for line, p := range own {
		s.places[line].runs = sat.Add(s.places[line].runs, p.runs)
	}
	if hottest > 0 {
		// A total counts each byte that ran, or each instruction if it was made with contexts.
		// GCC's counts each line, which is at least an instruction.
		size := ownTotal / hottest
		if c.hasContexts() || c.names.gcc != nil {
			size = sat.Mul(size, bytesPerInst)
		}
		s.size = max(s.size, size)
	}
	return in
}

func (c *sampleCheck) hasContexts() bool {
	return c.flags&(sampleprof.ContextSensitive|sampleprof.PreInlined) != 0
}

// addCaller notes how a top-level function was called.
func (c *sampleCheck) addCaller(root *instance) {
	context := root.Context()
	if len(context) < 2 {
		if root.Head > 0 && !c.hasContexts() {
			c.sketches[root.id].isSolid = true
		}
		return
	}
	call := context[len(context)-2]
	caller := c.sketches.of(c.names.add(call.Func), call.Func)
	c.placeOf(caller, call.Location).callees.add(root.id)
}

// A sampleJudge goes through a profile as the compiler does. That finds an inlinee's samples
// only by way of its inliner's, but a context's samples whatever became of its callers.
type sampleJudge struct {
	check *sampleCheck
	*comparison
	*ledger
	gone map[guid]bool
}

func (c *sampleCheck) judge(p *program) *ledger {
	j := &sampleJudge{check: c, comparison: newComparison(c.sketches, p), ledger: newLedger(c.total)}
	j.gone = j.goneFunctions()
	for _, root := range c.roots {
		j.visit(root)
	}
	return j.ledger
}

func (j *sampleJudge) visit(in *instance) {
	code := j.program.functions[in.id]
	switch {
	case in.weight == 0:
	case j.gone[in.id]:
		j.lose(in.id, in.Name(), Gone, in.weight)
	case code == nil:
		j.visitInlinees(in)
	case j.check.kind == Probes && in.Checksum != 0 && len(code.checksums) > 0 && !code.checksums.has(in.Checksum):
		j.lose(in.id, in.Name(), ChecksumChanged, in.weight)
	case j.check.kind == Probes && len(code.checksums) == 0, j.check.kind == Lines && len(code.places) == 0:
		for _, n := range in.Lines() {
			j.unchecked = sat.Add(j.unchecked, n)
		}
		j.visitInlinees(in)
	default:
		j.visitPlaces(in)
	}
}

func (j *sampleJudge) visitInlinees(in *instance) {
	for _, inlinee := range in.inlinees {
		j.visit(inlinee)
	}
}

func (j *sampleJudge) visitPlaces(in *instance) {
	// With contexts, inlined calls count as calls too, and cut recursion makes some up.
	callsAreReal := !j.check.hasContexts()
	for loc, n := range in.Lines() {
		m, moved := j.lineMove(in.id, j.check.lineOf(loc))
		for callee := range in.Calls(loc) {
			if !moved {
				m, moved = j.callMove(in.id, j.check.lineOf(loc), j.check.names.ofProfile(callee), callsAreReal)
			}
		}
		if moved {
			j.loseAt(in.id, in.Name(), m, n)
		}
	}
	for _, inlinee := range in.inlinees {
		m, moved := j.lineMove(in.id, inlinee.site)
		if !moved {
			m, moved = j.callMove(in.id, inlinee.site, inlinee.id, false)
		}
		if moved {
			j.loseAt(in.id, in.Name(), m, inlinee.weight)
		} else {
			j.visit(inlinee)
		}
	}
}
