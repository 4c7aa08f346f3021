package sampleprof

import (
	"errors"

	"github.com/pgokit/pgokit/internal/sat"
)

// Merge adds the counts of other, each multiplied by weight, to f. The two share
// nothing afterwards. f keeps its name and attributes; an inlinee that is new to
// f brings its own. f must not be one of other's inlinees.
//
// A function without a checksum takes that of the other. One that has a checksum
// takes samples only with the same: others are left out, be they all of other or
// one of its inlinees, and reported as [ErrChecksumMismatch].
func (f *Function) Merge(other *Function, weight uint64) error {
	m := merger{weight: weight}
	m.function(f, other)
	return m.err()
}

// Merge adds the functions of other to p, as [Function.Merge] does, and its
// symbols. A function that is new to p brings its attributes. other is not
// changed, and shares nothing with p afterwards. The order of merges matters
// only to attributes, and to which of two checksums wins: the first.
//
// Unless one of them has no functions, the profiles must agree in
// [ContextSensitive], [ProbeBased] and [FlowSensitive]; otherwise the error is
// [ErrKindMismatch] and p is unchanged. Only [ExtBinary] records FlowSensitive,
// so set it yourself after reading such a profile as text.
//
// p gains the flags of other. If that gives it [MD5Names], its functions are
// replaced by ones with hashed names.
//
// A profile for GCC and one for LLVM are of different kinds too. Of two for GCC, p gets the
// later [Profile.GCCRelease]. Functions of one name and of different source files stay apart,
// as [Profile.SourceFile] describes; if that renames any of p's, all of them are replaced.
func (p *Profile) Merge(other *Profile, weight uint64) error {
	if err := checkMergeable(p, other); err != nil {
		return err
	}
	if other.len > 0 || p.len == 0 { // an empty profile says nothing about p's functions
		if other.Flags&MD5Names != 0 {
			*p = *p.hashed()
		}
		p.Flags = p.Flags&^kindFlags | other.Flags
		if p.len == 0 {
			p.GCCRelease = 0
		}
		p.GCCRelease = max(p.GCCRelease, other.GCCRelease)
	}
	aligned, other := alignFiles(p, other)
	if aligned != p {
		*p = *aligned
	}
	for name, o := range other.origins {
		p.addOrigin(name, o)
	}
	m := merger{weight: weight}
	m.profile(p, other)
	p.symbols.addAll(other.symbols)
	p.symbolHashes.addAll(other.symbolHashes)
	p.skipped.addAll(other.skipped)
	return m.err()
}

// kindFlags are the flags in which profiles must agree to be merged.
const kindFlags = ContextSensitive | ProbeBased | FlowSensitive

// checkMergeable returns an error if both profiles have functions, and are of different kinds.
func checkMergeable(a, b *Profile) error {
	if (a.GCCRelease == 0) != (b.GCCRelease == 0) && a.len > 0 && b.len > 0 {
		return errorf(ErrKindMismatch, "only one of them is for GCC, whose names and discriminators are not LLVM's; "+
			"if both are of programs that GCC built, name its release with MergeOptions.ForGCC")
	}
	return checkKinds(a, b, kindFlags)
}

// checkKinds returns an error if both profiles have functions, and differ in any
// of the given flags.
func checkKinds(a, b *Profile, flags Flags) error {
	if differing := (a.Flags ^ b.Flags) & flags; differing != 0 && a.len > 0 && b.len > 0 {
		return errorf(ErrKindMismatch, "only one of them is %v", differing)
	}
	return nil
}

// hashed returns p if it has MD5 names, and otherwise a copy that has.
func (p *Profile) hashed() *Profile {
	if p.Flags&MD5Names != 0 {
		return p
	}
	hashed := p.emptyLike()
	hashed.Flags |= MD5Names
	m := merger{weight: 1}
	m.profile(hashed, p)
	return hashed
}

// A merger adds up functions, and collects the mismatches.
type merger struct {
	weight     uint64
	rename     func(string) string // nil to keep names
	linesOnly  bool                // leaves out calls and vtables
	mismatches []error
}

func (m *merger) err() error { return errors.Join(m.mismatches...) }

func (m *merger) name(name string) string {
	if m.rename == nil {
		return name
	}
	return m.rename(name)
}

// addScaled returns sum plus n times the weight.
func (m *merger) addScaled(sum, n uint64) uint64 { return sat.Add(sum, sat.Mul(n, m.weight)) }

func (m *merger) profile(dst, src *Profile) {
	if dst.Flags&MD5Names != 0 && src.Flags&MD5Names == 0 {
		m.rename = memoize(func(name string) string { return formatGUID(GUID(name)) })
	}
	m.contexts(dst, nil, &src.roots)
}

// contexts adds the contexts at and below src to p, as callees of caller.
func (m *merger) contexts(p *Profile, caller *node, src *nodes) {
	for from := range src.All() {
		to := p.callee(caller, site{from.loc, m.name(from.name)})
		if from.fn != nil {
			if to.fn == nil {
				p.function(to).Attributes = from.fn.Attributes
			}
			m.function(to.fn, from.fn)
		}
		m.contexts(p, to, &from.callees)
	}
}

func (m *merger) function(dst, src *Function) {
	if agreed := m.matchChecksums(dst, src); !agreed {
		return
	}
	dst.Total = m.addScaled(dst.Total, src.Total)
	dst.Head = m.addScaled(dst.Head, src.Head)
	m.body(dst, src)
	dst.inlinees.Reserve(src.inlinees.Len())
	for from := range src.inlinees.All() {
		name := m.name(from.fn.name)
		to, found := dst.inlinees.Slot(site{from.loc, name})
		if !found {
			*to = inlinee{from.loc, &Function{name: name, Attributes: from.fn.Attributes}}
		}
		m.function(to.fn, from.fn)
	}
}

// matchChecksums reports whether dst may take the samples of src. If so, dst gets
// the checksum of src; if not, the mismatch is recorded.
func (m *merger) matchChecksums(dst, src *Function) bool {
	if dst.Checksum != 0 && dst.Checksum != src.Checksum {
		m.mismatches = append(m.mismatches, &ChecksumError{
			Function: dst.name, Context: dst.Context(), Kept: dst.Checksum, LeftOut: src.Checksum,
		})
		return false
	}
	dst.Checksum = src.Checksum
	return true
}

// body adds the lines, calls and vtables of src to dst.
func (m *merger) body(dst, src *Function) {
	dst.lines.Reserve(src.lines.Len())
	for l := range src.lines.All() {
		dst.AddSamples(l.loc, sat.Mul(l.count, m.weight))
	}
	if m.linesOnly {
		return
	}
	dst.calls.Reserve(src.calls.Len())
	for t := range src.calls.All() {
		dst.calls.add(site{t.loc, m.name(t.name)}, sat.Mul(t.count, m.weight))
	}
	for t := range src.vtables.all() {
		dst.AddVTable(t.loc, m.name(t.name), sat.Mul(t.count, m.weight))
	}
}
