package profraw

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// clone copies all that fitting and placing targets may change.
func (p *Profile) clone() *Profile {
	q := *p
	q.Functions = slices.Clone(p.Functions)
	for i := range q.Functions {
		kinds := q.Functions[i].Sites.byKind()
		for kind := range kinds {
			kinds[kind] = slices.Clone(kinds[kind])
			for j, site := range kinds[kind] {
				kinds[kind][j] = slices.Clone(site)
			}
		}
		q.Functions[i].Sites = sitesOf(kinds)
	}
	if p.Uncorrelated != nil {
		q.Uncorrelated = new(*p.Uncorrelated)
	}
	return &q
}

// unknownFlags returns the flags that no reader of the version understands.
func (f format) unknownFlags() (unknown Flags) {
	if f.version < coverageVersion {
		unknown |= DebugCorrelate | ByteCoverage | EntryOnly | Temporal
	}
	if f.version < loopEntriesVersion {
		unknown |= LoopEntries
	}
	return f.flags & unknown
}

// fit drops from p and f what the version has no place for, or would misread.
func (p *Profile) fit(f *format, allowLoss bool) error {
	var lost []string
	lose := func(what string) {
		if !slices.Contains(lost, what) {
			lost = append(lost, what)
		}
	}
	unknown := f.unknownFlags()
	if p.source != nil && p.source.format == *f {
		unknown = 0 // it was read so
	}
	if unknown&Temporal != 0 && p.Uncorrelated == nil {
		lose("timestamps")
		f.flags &^= Temporal
		unknown &^= Temporal
	}
	if unknown != 0 {
		lose("the meaning of its counters (" + unknown.String() + ")")
	}
	if !f.has(VTablesSection) && len(p.VTables) > 0 {
		lose("vtables")
		p.VTables = nil
	}
	oldVersion := cmp.Or(p.Version, DefaultVersion)
	if p.source != nil {
		oldVersion = p.source.version // to change p.Version is to convert, too
	}
	if p.Uncorrelated != nil {
		p.Uncorrelated.fit(*f, oldVersion, lose)
	}
	for i := range p.Functions {
		p.Functions[i].fit(*f, oldVersion, lose)
	}
	if unknown != 0 || (len(lost) > 0 && !allowLoss) {
		return &LossError{Version: f.version, Lost: lost}
	}
	return nil
}

func (fn *Function) fit(f format, oldVersion int, lose func(what string)) {
	switch {
	case len(fn.Bitmap) == 0:
	case !f.has(BitmapSection):
		lose("MC/DC bitmaps")
		fn.Bitmap = nil
	case (oldVersion < pathBitmapVersion) != (f.version < pathBitmapVersion):
		lose("MC/DC bitmaps (their bits change meaning at version 10, between LLVM 18 and 19)")
		fn.Bitmap = nil
	}
	if !f.has(VTablesSection) && len(fn.Sites.VTables) > 0 {
		lose("vtables")
		fn.Sites.VTables = nil
	}
	if !f.has(UniformCountersSection) && (len(fn.UniformCounters) > 0 || fn.WaveSize != 0) {
		lose("uniform counters")
		fn.UniformCounters = nil
		fn.WaveSize = 0
	}
}

// validate refuses what a file could not give back.
func (p *Profile) validate(f format) error {
	if slices.Contains(p.BinaryIDs, "") {
		return invalidf("a binary id is empty")
	}
	if p.Uncorrelated != nil && (len(p.Functions) > 0 || len(p.Uncorrelated.Counters) == 0) {
		return invalidf("a counters-only profile needs counters, and cannot have Functions")
	}
	for _, t := range p.VTables {
		if problem := symbolProblem(t.Name, t.Address, f); problem != "" {
			return invalidf("vtable %q %s", t.Name, problem)
		}
	}
	for i := range p.Functions {
		if problem := p.Functions[i].problem(f, p.Flags); problem != "" {
			return invalidf("function %q %s", p.Functions[i].Name, problem)
		}
	}
	return nil
}

func symbolProblem(name string, address uint64, f format) string {
	switch {
	case name == "":
		return "has no name"
	case strings.Contains(name, wire.NameSeparator):
		return "has the byte 1 in its name, which separates names"
	case address != f.wrap(address):
		return "has an address that is too wide for the target"
	}
	return ""
}

func (fn *Function) problem(f format, flags Flags) string {
	const maxCounters = math.MaxUint32 - 8 // a record counts its timestamp as up to 8 more
	switch {
	case len(fn.Counters) == 0:
		return "has no counters"
	case int64(len(fn.Counters)) > maxCounters || int64(len(fn.Bitmap)) > math.MaxUint32:
		return "has too many counters or bitmap bytes"
	case len(fn.UniformCounters) != 0 && len(fn.UniformCounters) != len(fn.Counters):
		return "has not as many uniform counters as counters"
	case fn.Timestamp != 0 && flags&Temporal == 0:
		return "has a timestamp, but the profile lacks the Temporal flag"
	}
	for _, sites := range fn.Sites.byKind() {
		if len(sites) > math.MaxUint16 {
			return "has over 65535 value sites of one kind"
		}
		if slices.ContainsFunc(sites, func(s Site) bool { return len(s) > wire.MaxValues }) {
			return "has over 255 values at one site"
		}
	}
	return symbolProblem(fn.Name, fn.Address, f)
}
