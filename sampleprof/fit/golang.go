package fit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
)

// CheckGo is [Check] for a CPU profile of a Go program, such as a default.pgo. The binaries
// need neither DWARF nor symbols.
//
// It weighs what Go's compiler does: the calls in the last two locations of each sample,
// known by their caller, their callee and their line's offset in the caller. A profile
// without such calls gives [ErrEmpty], and one that the compiler would refuse
// [sampleprof.ErrUnsupported]. If no binary is from Go, the error is [ErrKindMismatch].
func CheckGo(ctx context.Context, prof *profile.Profile, bins []*elfload.File, opts *Options) (*Report, error) {
	c, err := newGoCheck(prof)
	if err != nil {
		return nil, err
	}
	if err := checkBinaries(bins, GoCalls); err != nil {
		return nil, err
	}
	c.names.add(inEveryGoProgram)
	p := newProgram(bins, GoCalls, c.names, opts.workers())
	if err := p.readNamed(ctx); err != nil {
		return nil, err
	}
	if p.functions[guidOf(inEveryGoProgram)] == nil {
		return nil, fmt.Errorf("%w: a pprof profile is for Go's compiler, and %s is not a Go program",
			ErrKindMismatch, bins[0].Name())
	}
	return run(ctx, c, p)
}

const inEveryGoProgram = "runtime.goexit"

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

func newGoCheck(prof *profile.Profile) (*goCheck, error) {
	if err := prof.CheckValid(); err != nil {
		return nil, fmt.Errorf("%w: the pprof profile is inconsistent: %w", sampleprof.ErrMalformed, err)
	}
	if len(prof.Sample) == 0 {
		return nil, fmt.Errorf("%w: it has no samples", ErrEmpty)
	}
	index := slices.IndexFunc(prof.SampleType, func(t *profile.ValueType) bool {
		return t.Type == "samples" && t.Unit == "count" || t.Type == "cpu" && t.Unit == "nanoseconds"
	})
	if index < 0 {
		return nil, fmt.Errorf("%w: Go's compiler takes only a CPU profile, with samples/count or cpu/nanoseconds",
			sampleprof.ErrUnsupported)
	}
	if !slices.ContainsFunc(prof.Function, func(f *profile.Function) bool { return f.StartLine != 0 }) {
		return nil, fmt.Errorf("%w: Go's compiler needs the lines on which functions start, "+
			"and the pprof profile has none", sampleprof.ErrUnsupported)
	}
	c := &goCheck{names: newNameTable(), sketches: make(sketchTable), calls: make(map[goCall]uint64)}
	c.names.isGo = true
	for _, sample := range prof.Sample {
		if sample.Value[index] > 0 {
			c.addSample(sample.Location, uint64(sample.Value[index]))
		}
	}
	if c.total == 0 {
		return nil, fmt.Errorf("%w: it has no calls, which are all that Go's compiler reads", ErrEmpty)
	}
	return c, nil
}

// weighedLocations is how many locations of a sample the compiler reads, from the leaf up.
const weighedLocations = 2

func (c *goCheck) addSample(stack []*profile.Location, weight uint64) {
	var frames []goFrame // innermost first
	for _, loc := range stack[:min(len(stack), weighedLocations)] {
		if len(loc.Line) == 0 {
			frames = append(frames, goFrame{})
		}
		for _, line := range loc.Line {
			frames = append(frames, goFrame{loc.Address, line.Function.Name, line.Line, line.Function.StartLine})
		}
	}
	seen := make(map[[2]goFrame]bool)
	for i := 1; i < len(frames); i++ {
		caller, callee := frames[i], frames[i-1]
		if caller == callee || seen[[2]goFrame{caller, callee}] || !isInSource(caller, callee) {
			continue
		}
		seen[[2]goFrame{caller, callee}] = true
		call := goCall{c.names.add(caller.name), c.names.add(callee.name), caller.offset()}
		c.calls[call] = sat.Add(c.calls[call], weight)
		c.total = sat.Add(c.total, weight)
		c.sketches.of(call.caller, caller.name).places.at(call.line).callees.add(call.callee)
		s := c.sketches.of(call.callee, callee.name)
		s.places.at(callee.offset())
		isInlined := caller.address == callee.address
		s.isSolid = s.isSolid || len(s.places) >= minSolidLines || !isInlined && !isRuntime(callee.name)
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
				m, moved = compared.callMove(call.caller, call.line, call.callee)
			}
			if moved {
				l.loseAt(call.caller, caller.name, m, weight)
			}
		}
	}
	return l
}
