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
	p, err := viewRaw(f, nil, new(ReadOptions))
	if err != nil {
		return nil, err
	}
	for i := range p.Functions {
		p.Functions[i] = p.Functions[i].clone()
	}
	p.dropAddresses()
	return p, nil
}

// fromRaw is [FromRaw] for a file that the loader owns, so nothing is copied.
func (l *loader) fromRaw(f *profraw.File) (*Profile, error) {
	p, err := viewRaw(f, l.functions[:0], &l.opts)
	if err != nil {
		return nil, err
	}
	p.dropAddresses()
	l.functions = p.Functions
	return p, nil
}

// A rawView collects the modules of a raw file into one profile, which shares
// their counts and still has their addresses.
type rawView struct {
	*Profile
	opts    *ReadOptions
	stamped []*profraw.Function // those that have a timestamp
}

// viewRaw returns the profile of a [rawView]. Its functions are appended to room.
func viewRaw(f *profraw.File, room []Function, opts *ReadOptions) (*Profile, error) {
	v := &rawView{Profile: &Profile{Format: Raw, Functions: room}, opts: opts}
	for _, module := range f.Profiles {
		if err := v.addModule(module); err != nil {
			return nil, err
		}
	}
	if len(v.stamped) > 0 {
		v.Traces = []Trace{traceOf(v.stamped)}
		v.TracesSeen = 1
	}
	return v.Profile, nil
}

func (v *rawView) addModule(module *profraw.Profile) error {
	if err := module.Flags.Check(); err != nil {
		return err
	}
	module, err := v.correlate(module)
	if err != nil {
		return err
	}
	if err := v.addFlags(module); err != nil {
		return err
	}
	v.BinaryIDs = append(v.BinaryIDs, module.BinaryIDs...)
	start := len(v.Functions)
	v.Functions = slices.Grow(v.Functions, len(module.Functions))
	for i := range module.Functions {
		if err := v.addFunction(&module.Functions[i]); err != nil {
			return err
		}
	}
	added := &Profile{Functions: v.Functions[start:]}
	added.Compilers = added.compilersBetween(indexedVersionsOf(module))
	v.Compilers, err = v.Compilers.with(added)
	return err
}

func (v *rawView) addFlags(module *profraw.Profile) error {
	flags := module.Flags &^ profraw.DebugCorrelate
	if len(v.Functions) == 0 {
		v.Flags = flags
		v.Version = module.Version
	} else if len(module.Functions) > 0 {
		if err := checkCompatible(flags, v.Flags, "an earlier module of the file"); err != nil {
			return err
		}
		v.Flags |= flags
	}
	return nil
}

func (v *rawView) addFunction(fn *profraw.Function) error {
	if len(fn.UniformCounters) > 0 {
		return errUniformity
	}
	for i, n := range fn.Counters {
		if n > profraw.MaxCounter {
			return v.omitOverwritten(fn, i)
		}
	}
	if fn.Timestamp != 0 && fn.Timestamp != math.MaxUint64 {
		v.stamped = append(v.stamped, fn)
	}
	v.Functions = append(v.Functions, Function{
		Name:     fn.Name,
		Hash:     fn.Hash,
		Counters: fn.Counters,
		Bitmap:   fn.Bitmap,
		Sites:    fn.Sites,
	})
	return nil
}

// omitOverwritten deals with a function whose i'th counter was overwritten.
func (v *rawView) omitOverwritten(fn *profraw.Function, i int) error {
	problem := fmt.Sprintf("counter %d of %q is %#x, so it must have been overwritten", i, fn.Name, fn.Counters[i])
	if !v.opts.SkipOverwritten {
		return fmt.Errorf("%w: %s; ReadOptions.SkipOverwritten leaves out just that function", ErrMalformed, problem)
	}
	v.Omissions = append(v.Omissions, Omission{
		Kind:     OverwrittenFunction,
		Function: fn.Name,
		Detail:   problem + "; that function is left out",
	})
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
