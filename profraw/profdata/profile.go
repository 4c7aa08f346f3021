package profdata

import (
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/profraw"
)

// A Format is an encoding of profiles. More may be added.
type Format int

// The formats. All are read; package profraw writes Raw.
const (
	Indexed Format = iota // .profdata
	Text                  // .proftext
	Raw                   // .profraw
)

// String returns the format's name, such as "indexed".
func (f Format) String() string {
	if names := [...]string{"indexed", "text", "raw"}; f >= 0 && int(f) < len(names) {
		return names[f]
	}
	return fmt.Sprintf("Format(%d)", int(f))
}

// A Profile is the counts of a program's functions, free of addresses. It is
// plain data: any number of goroutines may use it while none changes it. The
// zero value is an empty front-end profile.
type Profile struct {
	_ [0]func()

	// Format and Version say what the profile was read from, if it was. Text
	// has no version. Writing ignores both.
	Format  Format
	Version int

	// Compilers says which compilers may have made the counts. Reading and merging
	// set it, and writing goes by it.
	Compilers Compilers

	// Omissions are what reading left out of a raw profile. Writing ignores them.
	Omissions []Omission

	Flags profraw.Flags

	// Functions are in the file's order after reading, and by name and then
	// hash after merging. Those with one name and hash add up when written.
	Functions []Function

	BinaryIDs []profraw.BinaryID

	// Traces are a sample of the runs of a [profraw.Temporal] profile, and
	// TracesSeen is how many runs they were drawn from.
	Traces     []Trace
	TracesSeen uint64
}

// A Function is the counts of one function. It is plain data. To be merged or
// written, it needs a name and at least one counter.
type Function struct {
	_ [0]func()

	Name string
	Hash uint64 // the compiler's digest of the function's control flow

	// Counters saturate at [MaxCount]. The first may be [Hot] or [Warm].
	Counters []uint64

	Bitmap []byte // a bit for each MC/DC test vector
	Sites  profraw.Sites
}

// Counts with a meaning of their own.
const (
	// Hot and Warm, as a function's first counter, mark it as such in place of its
	// counts. llvm-profdata sets them from a sample profile, as "pseudo counts".
	Hot  uint64 = 1<<64 - 1
	Warm uint64 = 1<<64 - 2

	// MaxCount is where sums and products of counters stop.
	MaxCount uint64 = 1<<64 - 3
)

// hasPseudoCount reports whether fn is marked [Hot] or [Warm].
func (fn *Function) hasPseudoCount() bool { return len(fn.Counters) > 0 && fn.Counters[0] > MaxCount }

// Ran reports whether fn has a counter or a bitmap byte that is not 0.
func (fn *Function) Ran() bool {
	return slices.ContainsFunc(fn.Counters, func(n uint64) bool { return n != 0 }) ||
		slices.ContainsFunc(fn.Bitmap, func(b byte) bool { return b != 0 })
}

// A Trace is the order in which one run first called its functions. It is plain data.
type Trace struct {
	_ [0]func()

	Weight    uint64
	Functions []string
}

// IsContextSensitive reports whether fn has the counts that
// -fcs-profile-generate takes after inlining. A profile can hold those beside
// the ordinary counts of the same function.
func (p *Profile) IsContextSensitive(fn *Function) bool { return contextSensitive(p.Flags, fn.Hash) }

// contextSensitive tests a bit that only IR instrumentation reserves: before
// LLVM 22, the front end's hashes use all 64.
func contextSensitive(flags profraw.Flags, hash uint64) bool {
	const contextSensitiveBit = 1 << 60
	return flags&profraw.IR != 0 && hash&contextSensitiveBit != 0
}

// DeleteFunc removes the functions for which del is true. A name that no function
// has any longer leaves the traces too, and a call's target keeps only its hash,
// as in an indexed file.
func (p *Profile) DeleteFunc(del func(*Function) bool) {
	removed := map[string]bool{}
	p.Functions = slices.DeleteFunc(p.Functions, func(fn Function) bool {
		if !del(&fn) {
			return false
		}
		removed[fn.Name] = true
		return true
	})
	for i := range p.Functions {
		delete(removed, p.Functions[i].Name)
	}
	p.eachValue(profraw.CallValues, func(v *profraw.Value) {
		if removed[v.Name] {
			v.Value = symname.GUID(v.Name)
			v.Name = ""
		}
	})
	for i := range p.Traces {
		t := &p.Traces[i]
		t.Functions = slices.DeleteFunc(t.Functions, func(name string) bool { return removed[name] })
	}
	p.Traces = slices.DeleteFunc(p.Traces, func(t Trace) bool { return len(t.Functions) == 0 })
}

// Sparsify removes the functions that never ran, as [Profile.DeleteFunc] would.
// It keeps all the functions of a name if one of them ran. A sparse profile is
// meant for coverage: a compiler can no longer tell cold code from new code.
func (p *Profile) Sparsify() {
	ran := map[string]bool{}
	for i := range p.Functions {
		if fn := &p.Functions[i]; fn.Ran() {
			ran[fn.Name] = true
		}
	}
	p.DeleteFunc(func(fn *Function) bool { return !ran[fn.Name] })
}

// validate refuses what no reader would take.
func (p *Profile) validate() error {
	for i := range p.Functions {
		if fn := &p.Functions[i]; fn.Name == "" || len(fn.Counters) == 0 {
			return fmt.Errorf("%w: function %q needs a name and at least one counter", ErrMalformed, fn.Name)
		}
	}
	switch {
	case slices.Contains(p.BinaryIDs, ""):
		return fmt.Errorf("%w: a binary id is empty", ErrMalformed)
	case uint32(p.Flags) != 0:
		return fmt.Errorf("%w: Flags %#x has bits in the lower half, which holds the version",
			ErrMalformed, uint64(p.Flags))
	case len(p.Traces) > 0 && p.Flags&profraw.Temporal == 0:
		return fmt.Errorf("%w: there are traces, but the profile lacks the Temporal flag", ErrMalformed)
	case p.Flags&profraw.MemProf != 0:
		return errMemProf
	}
	return p.Flags.Check()
}
