package sampleprof

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// An origin is what version 3 of GCC's format knows of a function besides its samples.
type origin struct {
	file        string // a base name
	firstSample uint64 // a time, by which GCC can order functions, or 0
}

// SourceFile returns the base name of the file that defines the named function, or "".
// Only a profile for GCC 16 or later has source files. That compiler gives the samples only
// to the function in this file. If no file is named, it gives them to all functions of the name.
//
// Where functions of several files share a name, [Read] and [Profile.Merge] number
// them in the order of their files, as GCC does: "f.lto_priv.0" and "f.lto_priv.1".
func (p *Profile) SourceFile(function string) string { return p.origins[function].file }

// SetSourceFile sets the file that defines the named function. [Profile.SourceFile] then
// returns the base name of path.
func (p *Profile) SetSourceFile(function, path string) {
	known := p.origins[function]
	known.file = gcc.BaseName(path)
	delete(p.origins, function)
	p.addOrigin(function, known)
}

// addOrigin completes a function's origin. The earlier time wins.
func (p *Profile) addOrigin(function string, more origin) {
	if more == (origin{}) {
		return
	}
	if p.origins == nil {
		p.origins = make(map[string]origin)
	}
	known := p.origins[function]
	p.origins[function] = origin{
		file:        cmp.Or(known.file, more.file),
		firstSample: min(cmp.Or(known.firstSample, more.firstSample), cmp.Or(more.firstSample, known.firstSample)),
	}
}

// alignFiles returns a and b, or copies of them, in which functions of different
// source files have different names, and those of one file the same.
func alignFiles(a, b *Profile) (*Profile, *Profile) {
	if len(a.origins) == 0 || len(b.origins) == 0 {
		return a, b
	}
	var entries []gcc.Entry
	for _, p := range []*Profile{a, b} {
		for name, o := range p.origins {
			entries = append(entries, gcc.Entry{Name: name, File: o.file})
		}
	}
	distinct := gcc.Distinguish(entries)
	return a.withDistinctNames(distinct), b.withDistinctNames(distinct)
}

// dropAmbiguous removes each function without a source file whose name others have with
// theirs, and returns a note if there was any. GCC would give its counts to all of those, in
// place of their own, and nothing tells how they should be shared out.
func (p *Profile) dropAmbiguous() []string {
	if !gcc.Release(p.GCCRelease).UsesFiles() {
		return nil
	}
	var dropped set[string]
	for f := range p.Functions() {
		plain := gcc.ParseSymbol(f.name).Func
		if plain != f.name && p.SourceFile(f.name) != "" && p.Function(plain) != nil && p.SourceFile(plain) == "" {
			dropped.add(plain)
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	p.remove(&p.roots, func(top *Function) bool {
		_, isDropped := dropped[top.name]
		return isDropped
	})
	return []string{gcc.Release(p.GCCRelease).NoteOnAmbiguous(slices.Collect(dropped.sorted()))}
}

// withDistinctNames returns p if it has those names, and otherwise a copy that has.
func (p *Profile) withDistinctNames(distinct map[gcc.Entry]string) *Profile {
	rename := func(name string) string {
		return cmp.Or(distinct[gcc.Entry{Name: name, File: p.SourceFile(name)}], name)
	}
	for name := range p.origins {
		if rename(name) != name {
			return p.renamed(rename)
		}
	}
	return p
}

// renamed returns a copy of a profile for GCC, in which functions that get one name are added up.
func (p *Profile) renamed(rename func(string) string) *Profile {
	renamed := p.emptyLike()
	m := merger{weight: 1, rename: memoize(rename)}
	m.contexts(renamed, nil, &p.roots)
	for name, o := range p.origins {
		renamed.addOrigin(rename(name), o)
	}
	return renamed
}
