// Package gccbuild turns counts into a profile for GCC's AutoFDO.
//
// GCC loads a profile before it copies and splits functions, so the profile must put
// together what the binary has apart. That takes two steps:
//
//  1. Each body, which is one function of the debug information, is counted alone
//     (body.go). In it a line ran as often as its statements began (statements.go).
//     The cold section of a function belongs to its body.
//  2. The bodies are added up under the names that GCC will look for (sum.go, names.go).
//     Clones add to their function, and so do the copies of a block that GCC 16 numbers.
//
// A function of which GCC split off a part, such as "f.part.0", is left with a short
// header, which is then inlined into its callers. GCC would take an inlined header for
// the whole function, and find no counts for most of it. So each becomes a call again.
package gccbuild

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// Config has the fields of profgen's ProfileOptions that apply here.
type Config struct {
	// Release is the one that will read the profile. 0 means the one that built the code.
	Release  gcc.Release
	ZeroFill bool
	// RawWeights says that the counts are of samples, which do not tell how often a statement began.
	RawWeights bool
}

// A builder makes one profile. Errors are kept by its table.
type builder struct {
	table   *symtab.Table
	release gcc.Release

	bodies  []*body // in the order in which they were found
	byEntry map[uint64]*body

	executed []countedRange // disjoint, by address

	functions map[functionKey]*function

	path  []step // the memory behind the results of pathAt
	decls []elfload.Decl
}

type countedRange struct {
	lbr.Range
	count uint64
}

// Profile returns the profile of some counts of executions, and notes on what GCC will make
// of it. The table must go by lines, and not have CompilerNames. It keeps any error.
func Profile(table *symtab.Table, counts *lbr.Context, config Config) (_ *sampleprof.Profile, notes []string) {
	b := &builder{table: table, byEntry: make(map[uint64]*body), functions: make(map[functionKey]*function)}
	b.findBodies(counts, config.ZeroFill)
	if len(b.bodies) == 0 {
		return new(sampleprof.Profile), nil
	}
	b.release, notes = b.chooseRelease(config.Release)
	b.countLines(counts)
	for _, body := range b.bodies {
		if !config.RawWeights && table.OK() {
			b.countStatements(body)
		}
		if !b.release.VectorizesZeros() && table.OK() {
			b.avoidZerosInLoops(body)
		}
	}
	b.countCalls(counts)
	profile, more := b.sum()
	return profile, append(notes, more...)
}
