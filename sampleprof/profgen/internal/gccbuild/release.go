package gccbuild

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// ErrWrongCompiler reports that no supported release of GCC built the code that ran.
var ErrWrongCompiler = errors.New("wrong compiler")

// A share is the part of the code that ran which one release built, or with the
// release 0 all other compilers.
type share struct {
	release gcc.Release
	name    string
	weight  uint64
}

// shares returns the compilers' shares, from the largest. Assembly has one only if nothing else ran.
func (b *builder) shares() []*share {
	byRelease := make(map[gcc.Release]*share)
	onlyAssembly := true
	for _, body := range b.bodies {
		onlyAssembly = onlyAssembly && gcc.IsAssembler(body.producer)
	}
	for _, body := range b.bodies {
		if gcc.IsAssembler(body.producer) && !onlyAssembly {
			continue
		}
		if byRelease[body.builtBy] == nil {
			byRelease[body.builtBy] = &share{release: body.builtBy, name: compilerName(body.producer)}
		}
		s := byRelease[body.builtBy]
		s.weight = sat.Add(s.weight, body.weight)
	}
	return slices.SortedFunc(maps.Values(byRelease), func(x, y *share) int {
		return cmp.Or(cmp.Compare(y.weight, x.weight), cmp.Compare(y.release, x.release))
	})
}

func compilerName(producer string) string {
	if release := gcc.ReleaseOf(producer); release != 0 {
		return fmt.Sprintf("GCC %d", release)
	}
	name, _, _ := strings.Cut(producer, " -") // The flags may follow.
	return cmp.Or(strings.TrimSuffix(name, ";"), "another compiler than GCC")
}

func wrongCompilerError(code, compiler string) error {
	return fmt.Errorf("%w: %s was built by %s; build it with gcc -g, of release %d or later, "+
		"or name the release that will read the profile (ProfileOptions.ForGCC)",
		ErrWrongCompiler, code, compiler, gcc.Oldest)
}

// NoteOnOtherCompiler says that a profile for a release is of code that no GCC built.
func NoteOnOtherCompiler(release gcc.Release, compiler string) string {
	return fmt.Sprintf("the profile is for GCC %d, but has code that %s built, which inlines, names and numbers "+
		"it otherwise, so GCC will miss some counts; for the best profile, record a binary that it built",
		release, compiler)
}

// CheckCompiler fails if a binary has an [OtherCompiler].
func CheckCompiler(bin *elfload.File) error {
	if other := OtherCompiler(bin); other != "" {
		return wrongCompilerError(cmp.Or(bin.Name(), "the binary"), other)
	}
	return nil
}

// OtherCompiler names a compiler if a binary's functions are known to be all from others than a
// supported GCC, and otherwise returns "". It stops at the first that is GCC's.
func OtherCompiler(bin *elfload.File) string {
	var first string // the name of a compiler
	var last string  // a producer
	for sym := range bin.SymbolsIn(0, math.MaxUint64) {
		fn, funcErr := bin.FuncAt(sym.Addr)
		producer, err := bin.ProducerAt(sym.Addr)
		if cmp.Or(funcErr, err) != nil {
			return "" // Debug information that cannot be read matters only if its code runs.
		}
		if fn == nil || first != "" && producer == last {
			continue
		}
		if gcc.ReleaseOf(producer) >= gcc.Oldest {
			return ""
		}
		first = cmp.Or(first, compilerName(producer))
		last = producer
	}
	return first
}

// chooseRelease returns the wanted release, or else the one that built most of the code that ran.
func (b *builder) chooseRelease(wanted gcc.Release) (release gcc.Release, notes []string) {
	shares := b.shares()
	release = wanted
	var total float64
	for _, s := range shares {
		if s.release >= gcc.Oldest {
			release = cmp.Or(release, s.release)
		}
		total += float64(s.weight)
	}
	if release < gcc.Oldest {
		b.table.Fail(wrongCompilerError("the code of "+b.table.Name()+" that ran", shares[0].name))
		return release, nil
	}
	if release > gcc.Newest {
		notes = append(notes, fmt.Sprintf("GCC %d is newer than any that is known, and is taken to be like GCC %d",
			release, gcc.Newest))
	}

	const notableShare = 0.05
	for _, s := range shares {
		part := float64(s.weight) / max(total, 1)
		switch {
		case wanted != 0 && s.release == 0 && (part >= notableShare || len(shares) == 1):
			notes = append(notes, NoteOnOtherCompiler(release, s.name))
		case part < notableShare || s.release == release:
		case wanted == 0 && (s.release == 0 || s.release.FileVersion() != release.FileVersion()):
			notes = append(notes, fmt.Sprintf("the profile is for GCC %d, but %s, which cannot read it, built %.0f%% "+
				"of the code that ran; ProfileOptions.ForGCC names another release", release, s.name, 100*part))
		case release.UsesDiscriminators() && !release.NumbersLike(s.release):
			notes = append(notes, release.NoteOnNumbering(s.name))
		}
	}
	return release, notes
}
