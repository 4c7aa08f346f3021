// Package refine takes the last steps of making a sample profile: pre-inlining,
// merging and trimming what is cold, nesting, and the symbol list. They are the
// same for a profile that was just built and for one that was read from a file.
package refine

import (
	"context"
	"fmt"
	"strings"

	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/preinline"
)

// Config has the fields of profgen's ProfileOptions that apply here, with the
// defaults filled in.
type Config struct {
	TrimCold, MarkPreInlined, SymbolList bool

	// Thresholds returns the counts from which code is hot, and up to which it is cold.
	Thresholds func(*sampleprof.Summary) (hot, cold uint64)

	MergeCold bool
	ColdDepth int

	Nest, DuplicateIntoBase bool

	PreInline, SizeByLines bool
	Limits                 preinline.Limits
}

// A Refiner finishes one profile.
type Refiner struct {
	ctx    context.Context
	table  *symtab.Table
	config Config
}

// New returns a Refiner for the program of a table.
func New(ctx context.Context, table *symtab.Table, config Config) *Refiner {
	return &Refiner{ctx: ctx, table: table, config: config}
}

// Flat finishes a profile without contexts, in place.
func (r *Refiner) Flat(profile *sampleprof.Profile) (*sampleprof.Profile, error) {
	if r.config.TrimCold {
		_, cold := r.config.Thresholds(profile.Summary())
		profile.TrimCold(cold)
	}
	return r.finish(profile)
}

// finish takes the steps that every kind of profile ends with.
func (r *Refiner) finish(profile *sampleprof.Profile) (*sampleprof.Profile, error) {
	profile.DeleteFunc(isFileInitializer)
	if r.config.MarkPreInlined {
		profile.Flags |= sampleprof.PreInlined
		for f := range profile.Functions() {
			markPreInlined(f)
		}
	}
	if r.config.SymbolList {
		for _, f := range r.table.AllFunctions() {
			profile.AddSymbols(f.Name)
		}
	}
	if err := r.table.Err(); err != nil {
		return nil, err
	}
	if profile.Len() == 0 {
		return nil, fmt.Errorf("%w: no function is left after trimming, "+
			"and an empty profile would make the compiler take all code for cold", symtab.ErrNoSamples)
	}
	return profile, nil
}

// isFileInitializer reports whether every source file has a function of f's name,
// so that its samples would be applied to the wrong code.
func isFileInitializer(f *sampleprof.Function) bool {
	return strings.HasPrefix(f.Name(), "__cxx_global_var_init") || strings.HasPrefix(f.Name(), "__tls_init")
}

func markPreInlined(f *sampleprof.Function) {
	f.Attributes |= sampleprof.ShouldBeInlined
	for _, inlinee := range f.Inlinees() {
		markPreInlined(inlinee)
	}
}
