package fit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
)

// CheckGo is like [Check], for a CPU profile of a Go program, such as a default.pgo. The
// binaries need neither DWARF nor symbols.
//
// It weighs what Go's compiler reads: the calls in the last two locations of each sample. A
// call is identified by its caller, its callee and the offset of its line in the caller. A
// profile without such calls gives [ErrEmpty], and one that the compiler would refuse gives
// [sampleprof.ErrUnsupported]. If Go built none of the binaries, the error is
// [ErrKindMismatch].
func CheckGo(ctx context.Context, prof *profile.Profile, bins []*elfload.File, opts *Options) (*Report, error) {
	index, err := compilersSampleType(prof)
	if err != nil {
		return nil, err
	}
	if err := checkBinaries(bins, GoCalls); err != nil {
		return nil, err
	}
	compiled, inlined, err := goFunctions(ctx, bins)
	if err != nil {
		return nil, err
	}
	c := &goCheck{names: newNameTable(), sketches: make(sketchTable), calls: make(map[goCall]uint64)}
	c.names.closures = newClosureTable(prof.Function, compiled, inlined)
	for _, sample := range prof.Sample {
		if sample.Value[index] > 0 {
			c.weigh(sample.Location, uint64(sample.Value[index]))
		}
	}
	if c.total == 0 {
		return nil, fmt.Errorf("%w: it has no calls, which are all that Go's compiler reads", ErrEmpty)
	}
	c.sketch(prof.Sample)
	c.findSolid(compiled)
	return run(ctx, c, newProgram(bins, GoCalls, c.names, opts.workers()))
}

// goFunctions returns the names of the functions that have code of their own, and of those
// that are inlined somewhere.
func goFunctions(ctx context.Context, bins []*elfload.File) (compiled, inlined map[string]bool, err error) {
	compiled = make(map[string]bool)
	inlined = make(map[string]bool)
	for _, bin := range bins {
		for fn, err := range bin.Funcs() {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, nil, err
			}
			compiled[fn.Name] = true
			names, err := bin.Inlinees(fn)
			if err != nil {
				return nil, nil, err
			}
			for _, name := range names {
				inlined[name] = true
			}
		}
	}
	const inEveryGoProgram = "runtime.goexit"
	if !compiled[inEveryGoProgram] {
		return nil, nil, fmt.Errorf("%w: a pprof profile is for Go's compiler, and this is not a Go program: %s",
			ErrKindMismatch, namesOf(bins))
	}
	return compiled, inlined, nil
}

// A goCheck is the check of a pprof profile.
type goCheck struct {
	names    *nameTable
	sketches sketchTable
	calls    map[goCall]uint64
	total    uint64
}

// A goCall is what the compiler looks up.
type goCall struct {
	caller, callee guid
	line           int32
}

// A goFrame is a line of a location. The compiler counts a call between two of them once
// in a sample.
type goFrame struct {
	address uint64
	name    string
	line    int64
	start   int64
}

func (f goFrame) offset() int32 { return int32(f.line - f.start) }

// compilersSampleType returns the index of the values that the compiler reads.
func compilersSampleType(prof *profile.Profile) (int, error) {
	if err := prof.CheckValid(); err != nil {
		return 0, fmt.Errorf("%w: the pprof profile is inconsistent: %w", sampleprof.ErrMalformed, err)
	}
	if len(prof.Sample) == 0 {
		return 0, fmt.Errorf("%w: it has no samples", ErrEmpty)
	}
	index := slices.IndexFunc(prof.SampleType, func(t *profile.ValueType) bool {
		return t.Type == "samples" && t.Unit == "count" || t.Type == "cpu" && t.Unit == "nanoseconds"
	})
	if index < 0 {
		return 0, fmt.Errorf("%w: Go's compiler takes only a CPU profile, with samples/count or cpu/nanoseconds",
			sampleprof.ErrUnsupported)
	}
	if !slices.ContainsFunc(prof.Function, func(f *profile.Function) bool { return f.StartLine != 0 }) {
		return 0, fmt.Errorf("%w: Go's compiler needs the lines on which functions start, "+
			"and the pprof profile has none", sampleprof.ErrUnsupported)
	}
	return index, nil
}

// weighedLocations is how many locations of a sample the compiler reads, from the leaf up.
const weighedLocations = 2

// framesOf returns the frames of some locations, innermost first.
func framesOf(stack []*profile.Location) []goFrame {
	var frames []goFrame
	for _, loc := range stack {
		if len(loc.Line) == 0 {
			frames = append(frames, goFrame{})
		}
		for _, line := range loc.Line {
			frames = append(frames, goFrame{loc.Address, line.Function.Name, line.Line, line.Function.StartLine})
		}
	}
	return frames
}

// weigh adds a sample's calls as the compiler does.
func (c *goCheck) weigh(stack []*profile.Location, weight uint64) {
	frames := framesOf(stack[:min(len(stack), weighedLocations)])
	seen := make(map[[2]goFrame]bool)
	for i := 1; i < len(frames); i++ {
		caller, callee := frames[i], frames[i-1]
		if caller == callee || seen[[2]goFrame{caller, callee}] || !isInSource(caller, callee) {
			continue
		}
		seen[[2]goFrame{caller, callee}] = true
		call := goCall{c.names.ofProfile(caller.name), c.names.ofProfile(callee.name), caller.offset()}
		c.calls[call] = sat.Add(c.calls[call], weight)
		c.total = sat.Add(c.total, weight)
	}
}

// sketch notes the lines and calls of all frames, even of those that the compiler does not
// read. They help to tell whether lines have moved.
func (c *goCheck) sketch(samples []*profile.Sample) {
	seen := make(map[[weighedLocations]*profile.Location]bool)
	for _, sample := range samples {
		for i := range sample.Location {
			var window [weighedLocations]*profile.Location
			n := copy(window[:], sample.Location[i:])
			if !seen[window] {
				seen[window] = true
				c.sketchFrames(framesOf(window[:n]))
			}
		}
	}
}

func (c *goCheck) sketchFrames(frames []goFrame) {
	for i := 1; i < len(frames); i++ {
		caller, callee := frames[i], frames[i-1]
		if !isInSource(caller, callee) {
			continue
		}
		calleeID := c.names.add(callee.name)
		c.sketches.of(c.names.add(caller.name), caller.name).places.at(caller.offset()).callees.add(calleeID)
		c.sketches.of(calleeID, callee.name).places.at(callee.offset())
	}
}

// findSolid marks the functions whose calls cannot vanish. A Go profile tells no sizes.
func (c *goCheck) findSolid(compiled map[string]bool) {
	weights := make(map[guid]uint64)
	for call, weight := range c.calls {
		weights[call.callee] = sat.Add(weights[call.callee], weight)
	}
	for id, s := range c.sketches {
		s.isSolid = len(s.places) >= minSolidLines || weights[id] > c.total/hotFraction || compiled[s.name]
	}
	c.sketches.spreadSolidity()
	for _, s := range c.sketches {
		if isRuntime(s.name) && compiled[s.name] {
			s.isSolid = false
		}
	}
}

// isInSource reports whether two frames can be a call in Go source. Others never applied,
// and so cannot go stale: those of C, and those that the runtime makes up or interrupts with.
func isInSource(caller, callee goFrame) bool {
	for _, f := range []goFrame{caller, callee} {
		if f.start == 0 || strings.HasPrefix(f.name, "runtime._") || f.name == "runtime.asyncPreempt" {
			return false
		}
	}
	return true
}

// isRuntime reports whether the compiler may call a function of its own accord. Such calls
// come and go with inlining, as when a value no longer escapes to the heap.
func isRuntime(name string) bool {
	return strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "internal/") || !strings.Contains(name, ".")
}

func (c *goCheck) judge(p *program) *ledger {
	l := newLedger(c.total)
	compared := newComparison(c.sketches, p)
	gone := compared.goneFunctions()
	for id := range c.sketches {
		gone[id] = gone[id] || compared.isRenumbered(id)
	}
	for call, weight := range c.calls {
		caller := p.functions[call.caller]
		switch {
		case gone[call.caller]:
			l.lose(call.caller, c.sketches[call.caller].name, Gone, weight)
		case gone[call.callee]:
			l.lose(call.callee, c.sketches[call.callee].name, Gone, weight)
		case caller == nil || caller.places.calls(call.line, call.callee):
		default:
			m, moved := compared.lineMove(call.caller, call.line)
			if !moved {
				m, moved = compared.callMove(call.caller, call.line, call.callee, true)
			}
			if moved {
				l.loseAt(call.caller, c.sketches[call.caller].name, m, weight)
			}
		}
	}
	return l
}
