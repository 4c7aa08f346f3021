package refine

import (
	"math"

	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// Copy returns a refined copy of an existing profile, flat or with contexts.
func (r *Refiner) Copy(profile *sampleprof.Profile) (*sampleprof.Profile, error) {
	if profile.Flags&sampleprof.ContextSensitive == 0 {
		copied := new(sampleprof.Profile)
		r.table.Fail(copied.Merge(profile, 1))
		return r.Flat(copied)
	}
	if r.measuresCode() {
		r.table.Fail(r.table.CheckDebugInfo())
	}
	names := &ctxtree.Names{Hashed: profile.Flags&sampleprof.MD5Names != 0}
	root := new(ctxtree.Node)
	for f := range profile.Functions() {
		r.table.Fail(ctxtree.AddSamples(root.Descend(f.Context(), names), f, names))
	}
	refined := r.profileOfTree(profile.Flags, r.functionsOf(root, names), func() *ctxtree.Node { return root })
	for symbol := range profile.Symbols() {
		refined.AddSymbols(symbol)
	}
	return r.finish(refined)
}

// functionsOf returns the binary's functions that are in a tree.
func (r *Refiner) functionsOf(root *ctxtree.Node, names *ctxtree.Names) []*symtab.Function {
	var functions symtab.FunctionSet
	if file := r.table.File(); names.Hashed && file != nil {
		for sym := range file.SymbolsIn(0, math.MaxUint64) {
			if names.HasHashOf(symname.Origin(sym.Name)) {
				functions.Add(r.table.FunctionAt(sym.Addr))
			}
		}
	}
	for node := range root.BreadthFirst() {
		functions.Add(r.table.FunctionNamed(node.Func.Text))
	}
	return functions.List()
}
