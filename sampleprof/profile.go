package sampleprof

import (
	"iter"
)

// A Profile is a set of functions with their samples.
//
// The zero value is an empty profile, ready to use. It must not be copied once
// it holds something. Any number of goroutines may read, write out, summarize
// or merge from a profile while none changes it.
type Profile struct {
	_ [0]func()

	// Flags says what kind of profile this is. Changing it converts nothing.
	Flags Flags

	// GCCRelease is the release of GCC, such as 12, whose names and discriminators the
	// profile has, or 0 if they are LLVM's. It chooses the version of the format [GCC].
	// Changing it converts nothing; [Profile.AdaptToGCC] does.
	GCCRelease int

	roots   nodes
	len     int
	symbols set[string]

	symbolHashes set[uint64] // symbols that came without their names
	skipped      set[uint64] // types of sections

	origins map[string]origin // by name
}

// emptyLike returns a profile of p's kind that has no functions, and shares p's symbols.
func (p *Profile) emptyLike() *Profile {
	return &Profile{
		Flags: p.Flags, GCCRelease: p.GCCRelease,
		symbols: p.symbols, symbolHashes: p.symbolHashes, skipped: p.skipped,
	}
}

// Len returns the number of top-level functions: in a [ContextSensitive]
// profile, the number of contexts.
func (p *Profile) Len() int { return p.len }

// AddFunction returns the top-level function of the given name, which it
// creates if need be. In a [ContextSensitive] profile that is the function's
// base context: the one without callers.
//
// Like the other methods of Profile that take a function's name, it accepts
// both the real name and its hash if the profile has [MD5Names].
func (p *Profile) AddFunction(name string) *Function {
	return p.function(p.callee(nil, site{name: p.spell(name)}))
}

// Function returns the function that [Profile.AddFunction] would, or nil if
// there is none yet.
func (p *Profile) Function(name string) *Function {
	return p.Context([]Frame{{Func: name}})
}

// AddContext returns the samples of the last frame's function when it is called
// through the others, which it creates if need be, and makes the profile
// [ContextSensitive]. The last frame's location is ignored, and the slice is not
// kept. Without frames it returns nil.
func (p *Profile) AddContext(frames []Frame) *Function {
	if len(frames) == 0 {
		return nil
	}
	p.Flags |= ContextSensitive
	return p.function(p.path(frames))
}

// Context returns the function that [Profile.AddContext] would, or nil if there
// is none yet.
func (p *Profile) Context(frames []Frame) *Function {
	var f *Function
	var loc Location
	siblings := &p.roots
	for _, frame := range frames {
		n := siblings.Find(site{loc, p.spell(frame.Func)})
		if n == nil {
			return nil
		}
		f = (*n).fn
		loc = frame.Location
		siblings = &(*n).callees
	}
	return f
}

// Functions returns the top-level functions in order of name. Contexts are
// ordered frame by frame, by name and then by location, so that each comes
// before those of its callees. The loop may change the functions, but must not
// add or remove any.
func (p *Profile) Functions() iter.Seq[*Function] {
	return func(yield func(*Function) bool) { preorder(&p.roots, yield) }
}

// DeleteFunc removes each function, top-level or inlined, for which del is
// true. Its inlinees go with it; the contexts of its callees stay, and so do
// all totals and call counts. del must not use the profile.
func (p *Profile) DeleteFunc(del func(*Function) bool) {
	p.remove(&p.roots, func(top *Function) bool {
		if del(top) {
			return true
		}
		top.walk(func(f *Function) {
			f.inlinees.DeleteFunc(func(in inlinee) bool { return del(in.fn) })
		})
		return false
	})
}

// SkippedSections yields, in order, the types of the sections that [Read] passed over
// because it does not know them. They were in this profile's file, or in that of a profile
// that was merged into it. The format [ExtBinary] lets a later writer add sections that a
// reader may skip, and LLVM's reader skips them too. They are lost when the profile is
// written.
func (p *Profile) SkippedSections() iter.Seq[uint64] {
	return p.skipped.sorted()
}
