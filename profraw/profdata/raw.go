package profdata

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/profraw"
)

// FromRaw returns the counts of all the profiles in f, and shares no memory with
// it. The timestamps of a temporal profile become one [Trace].
//
// An unknown flag, a counters-only profile and GPU uniformity counts give
// [ErrUnsupported], a counter over [profraw.MaxCounter] gives [ErrMalformed], and
// profiles that were instrumented in different ways give [ErrKindMismatch].
func FromRaw(f *profraw.File) (*Profile, error) {
	p, err := viewRaw(f, nil)
	if err != nil {
		return nil, err
	}
	for i := range p.Functions {
		p.Functions[i] = p.Functions[i].clone()
	}
	p.dropAddresses()
	return p, nil
}

// viewRaw returns a profile that shares f's counts and still has its addresses.
// Its functions are appended to room.
func viewRaw(f *profraw.File, room []Function) (*Profile, error) {
	p := &Profile{Format: Raw, Functions: room}
	var stamped []*profraw.Function
	for _, module := range f.Profiles {
		if err := module.Flags.Check(); err != nil {
			return nil, err
		}
		if module.Uncorrelated != nil {
			return nil, errCountersOnly
		}
		flags := module.Flags &^ profraw.DebugCorrelate
		if len(p.Functions) == 0 {
			p.Flags = flags
			p.Version = module.Version
		} else if len(module.Functions) > 0 {
			if err := checkCompatible(flags, p.Flags, "an earlier module of the file"); err != nil {
				return nil, err
			}
			p.Flags |= flags
		}
		p.BinaryIDs = append(p.BinaryIDs, module.BinaryIDs...)
		start := len(p.Functions)
		p.Functions = slices.Grow(p.Functions, len(module.Functions))[:start+len(module.Functions)]
		views := p.Functions[start:]
		for i := range module.Functions {
			fn := &module.Functions[i]
			if err := checkRaw(fn); err != nil {
				return nil, err
			}
			if fn.Timestamp != 0 && fn.Timestamp != math.MaxUint64 {
				stamped = append(stamped, fn)
			}
			view := &views[i]
			view.Name = fn.Name
			view.Hash = fn.Hash
			view.Counters = fn.Counters
			view.Bitmap = fn.Bitmap
			view.Sites = fn.Sites
		}
	}
	if len(stamped) > 0 {
		p.Traces = []Trace{traceOf(stamped)}
		p.TracesSeen = 1
	}
	return p, nil
}

func checkRaw(fn *profraw.Function) error {
	if len(fn.UniformCounters) > 0 {
		return errUniformity
	}
	for i, n := range fn.Counters {
		if n > profraw.MaxCounter {
			return fmt.Errorf("%w: counter %d of %q is %#x, so it must have been overwritten",
				ErrMalformed, i, fn.Name, n)
		}
	}
	return nil
}

func traceOf(stamped []*profraw.Function) Trace {
	slices.SortFunc(stamped, func(a, b *profraw.Function) int {
		if a.Timestamp != b.Timestamp {
			return cmp.Compare(a.Timestamp, b.Timestamp)
		}
		return cmp.Compare(symname.GUID(a.Name), symname.GUID(b.Name)) // as LLVM does
	})
	t := Trace{Weight: 1, Functions: make([]string, len(stamped))}
	for i, fn := range stamped {
		t.Functions[i] = fn.Name
	}
	return t
}

func (p *Profile) dropAddresses() {
	drop := func(v *profraw.Value) { v.Value = 0 }
	p.eachValue(profraw.CallValues, drop)
	p.eachValue(profraw.VTableValues, drop)
}

// checkCompatible refuses flags under which a counter means something else.
// EntryOnly is not among them, because the text format cannot state it.
func checkCompatible(flags, others profraw.Flags, other string) error {
	const meaning = profraw.IR | profraw.EntryFirst | profraw.LoopEntries | profraw.ByteCoverage
	if flags&meaning != others&meaning {
		return fmt.Errorf("%w: [%v] here, but [%v] in %s; build with the same options",
			ErrKindMismatch, flags, others, other)
	}
	return nil
}
