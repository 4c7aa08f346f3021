package sampleprof

import (
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// checkFitsGCC returns an error if the release cannot use a profile of this kind.
func (p *Profile) checkFitsGCC(release gcc.Release) error {
	if err := release.Check(); err != nil {
		return errorf(ErrUnsupported, "%v", err)
	}
	if kind := p.Flags & (kindFlags | MD5Names); kind != 0 {
		return errorf(ErrUnsupported, "GCC cannot use a profile that is %v", kind)
	}
	return nil
}

// AdaptToGCC changes the profile to suit a release of GCC, from 11 on, and sets
// [Profile.GCCRelease]. It returns a note on each kind of detail that it gave up, or that
// the release may misread. A [*Function] that was obtained before the call must not be used
// after it.
//
// GCC ignores suffixes such as ".constprop.0" and ".cold". Where several functions or lines
// are then left with one name or location, the last replaces the others. So these changes
// are made:
//
//   - A function's clones and parts are added up under its own name. Only the clones add to
//     its Head.
//   - For GCC 11 and 12, which ignore discriminators, a line gets the count of its hottest
//     block.
//   - Before GCC 16, functions of one name are added up whatever their source files. From
//     16 on, a function without a file is left out if several functions with files have its
//     name.
//   - For GCC 11, which can crash on calls, a call is left out unless the callee is an
//     inlinee too. So adapt a profile again after a step that changes its inlinees, such as
//     [Profile.Flatten].
//
// If the profile is [ContextSensitive], [ProbeBased] or [FlowSensitive] or has [MD5Names],
// or if the release is older than 11, the error is [ErrUnsupported] and the profile is
// unchanged.
func (p *Profile) AdaptToGCC(release int) (notes []string, err error) {
	a := adapter{from: p, release: gcc.Release(release)}
	if err := p.checkFitsGCC(a.release); err != nil {
		return nil, err
	}
	adapted := a.adapt()
	notes = append(a.notes(), adapted.dropAmbiguous()...)
	*p = *adapted
	return notes, nil
}

// An adapter makes a copy of a profile for a release of GCC.
type adapter struct {
	from    *Profile
	release gcc.Release
	rename  func(string) string

	joined            set[string] // names that several functions now share
	hadDiscriminators bool
	hadVTables        bool
	lostTargets       bool
}

func (a *adapter) adapt() *Profile {
	to := a.from.emptyLike()
	to.GCCRelease = int(a.release)
	a.chooseNames(to)
	sources := make(map[string]string) // the first of each new function
	for f := range a.from.Functions() {
		symbol := gcc.ParseSymbol(f.name)
		sum := to.AddFunction(a.rename(f.name))
		if !symbol.IsPart && !symbol.IsCold {
			sum.Head = sat.Add(sum.Head, f.Head)
		}
		a.add(sum, f)

		if first, ok := sources[sum.name]; !ok {
			sources[sum.name] = f.name
		} else if a.differ(first, f.name) {
			a.joined.add(gcc.ParseSymbol(sum.name).Func)
		}
	}
	for f := range to.Functions() {
		f.RecomputeTotal()
		if !a.release.TakesTargets() {
			a.removeTargets(f)
		}
	}
	return to
}

// differ reports whether two names are known to be those of different functions of the source.
func (a *adapter) differ(x, y string) bool {
	differ := func(s, t string) bool { return s != t && s != "" && t != "" }
	symbolX := gcc.ParseSymbol(x)
	symbolY := gcc.ParseSymbol(y)
	return symbolX.Func != symbolY.Func || differ(symbolX.Private, symbolY.Private) ||
		differ(a.from.SourceFile(x), a.from.SourceFile(y))
}

// chooseNames sets a.rename, and gives the new profile the source files that it can use.
func (a *adapter) chooseNames(to *Profile) {
	a.rename = a.release.Lookup
	if !a.release.UsesFiles() {
		return
	}
	entryOf := func(name string) gcc.Entry {
		return gcc.Entry{Name: a.release.Lookup(name), File: a.from.SourceFile(name)}
	}
	var entries []gcc.Entry
	for name := range a.from.origins {
		entries = append(entries, entryOf(name))
	}
	distinct := gcc.Distinguish(entries)
	a.rename = func(name string) string {
		if numbered, ok := distinct[entryOf(name)]; ok {
			return numbered
		}
		return a.release.Lookup(name)
	}
	for name, o := range a.from.origins {
		to.addOrigin(a.rename(name), o)
	}
}

// add adds the lines, calls and inlinees of src to dst.
func (a *adapter) add(dst, src *Function) {
	hottest := NewFunction(src.name)
	for loc, n := range src.Lines() {
		loc = a.location(loc)
		old, _ := hottest.Samples(loc)
		hottest.AddSamples(loc, sat.Sub(n, old))
	}
	for loc, n := range hottest.Lines() {
		dst.AddSamples(loc, n)
	}
	for t := range src.calls.All() {
		if callee := gcc.ParseSymbol(t.name); !callee.IsCold && (!callee.IsPart || a.rename(t.name) != dst.name) {
			dst.AddCall(a.location(t.loc), a.rename(t.name), t.count)
		}
	}
	for loc, inlinee := range src.Inlinees() {
		a.add(dst.AddInlinee(a.location(loc), a.rename(inlinee.name)), inlinee)
	}
	a.hadVTables = a.hadVTables || src.vtables != nil
}

// removeTargets removes all calls of a top-level function and its inlinees, but for those of
// its own lines at which GCC 11 will promote the hottest.
func (a *adapter) removeTargets(top *Function) {
	top.walk(func(f *Function) {
		for _, loc := range slices.Collect(f.calls.locations()) {
			calls := byFallingCount(f.calls.appendAt(nil, loc))
			if f == top && calls[0].name != top.name && f.Inlinee(loc, calls[0].name) != nil {
				continue
			}
			for _, t := range calls {
				f.calls.Delete(t.site)
			}
			a.lostTargets = true
		}
	})
}

func (a *adapter) location(loc Location) Location {
	a.hadDiscriminators = a.hadDiscriminators || loc.Discriminator != 0
	if !a.release.UsesDiscriminators() {
		loc.Discriminator = 0
	}
	return loc
}

func (a *adapter) notes() []string {
	var notes []string
	from := gcc.Release(a.from.GCCRelease)
	switch {
	case !a.release.UsesDiscriminators():
		if a.hadDiscriminators {
			notes = append(notes, fmt.Sprintf(
				"GCC %d ignores discriminators, so each line has the count of its hottest block", a.release))
		}
	case from == 0:
		if a.hadDiscriminators {
			notes = append(notes, fmt.Sprintf("a profile that is not known to be GCC's has discriminators; "+
				"unless they are those of GCC %d, it will miss the counts of lines with several blocks", a.release))
		}
	case !from.NumbersLike(a.release):
		notes = append(notes, a.release.NoteOnNumbering(fmt.Sprintf("version %d of the format", from.FileVersion())))
	}
	if len(a.joined) > 0 {
		notes = append(notes, a.release.NoteOnJoined(slices.Collect(a.joined.sorted())))
	}
	if a.lostTargets {
		notes = append(notes, fmt.Sprintf("GCC %d can crash on the targets of calls, so they are left out; "+
			"it promotes an indirect call only to a function that the profile has inlined there", a.release))
	}
	if a.hadVTables {
		notes = append(notes, "GCC has no use for the counts of vtables, so they are left out")
	}
	return notes
}

// noteOnReleases returns a note if a sum has inputs for releases, given in order, that differ.
func noteOnReleases(releases []int) []string {
	if len(releases) == 0 {
		return nil
	}
	oldest := gcc.Release(releases[0])
	newest := gcc.Release(releases[len(releases)-1])
	if oldest.NumbersLike(newest) && oldest.FileVersion() == newest.FileVersion() {
		return nil
	}
	return []string{fmt.Sprintf("the inputs are for different releases of GCC, the oldest for %s and the latest for "+
		"%s, and the sum is for the latest (version %d of the format); MergeOptions.ForGCC adapts them to one",
		oldest.Alike(), newest.Alike(), newest.FileVersion())}
}
