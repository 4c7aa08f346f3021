package propeller

import (
	"slices"

	"github.com/pgokit/pgokit/internal/distinct"
)

// A Profile is the new layout of a program. It cannot be changed, and is safe for
// concurrent use. The zero value is empty, and writing it fails with [ErrNoSamples].
type Profile struct {
	syntax   *syntax
	clusters []cluster
	// symbols are in their new order: the functions, and then their cold parts.
	symbols []string
}

// A cluster is the blocks that stay in a function. The compiler moves all others to a cold part.
type cluster struct {
	// names are those of one function.
	names []string
	// unit, if it is set, is the only compile unit that is meant.
	unit   string
	blocks []uint32
}

// coldSuffix makes the symbol of a function's cold part from the function's.
const coldSuffix = ".cold"

// profile names the functions, which have been arranged and ordered.
func (p *program) profile(ordered []*function) (*Profile, omissions) {
	n := p.newNamer()
	prof := &Profile{syntax: n.syntax}
	omitted := omissions{nameless: n.nameless}
	var hotSymbols, coldSymbols []string
	for _, f := range ordered {
		if !p.table.OK() {
			break
		}
		if !p.matchesCode(f) {
			omitted.rewritten++
			continue
		}
		names := n.namesAt(f.entry())
		if len(names) == 0 {
			omitted.unnamed++
		}
		for _, name := range names {
			if n.canSpell(name) {
				hotSymbols = append(hotSymbols, name)
			} else {
				omitted.unspellable = append(omitted.unspellable, name)
			}
		}
		clusters := n.clustersOf(f, names, &omitted)
		prof.clusters = append(prof.clusters, clusters...)
		// Nothing tells after which of several names a cold part is called, and the linker warns of a wrong guess.
		if f.isSplit && len(clusters) == 1 && len(clusters[0].names) == 1 {
			coldSymbols = append(coldSymbols, clusters[0].names[0]+coldSuffix)
		}
	}
	prof.symbols = distinct.Of(append(hotSymbols, coldSymbols...))
	return prof, omitted
}

// clustersOf returns the entries that give a function its layout, and give it to no other.
func (n *namer) clustersOf(f *function, names []string, omitted *omissions) (clusters []cluster) {
	owners, advice := n.ownersAt(f.entry(), names)
	var unique []string
	for _, name := range names {
		if !n.canSpell(name) {
			continue
		}
		if !slices.Contains(owners, name) {
			// A function of one block loses nothing.
			if advice != "" && len(f.nodes) > 1 {
				omitted.add(name, reason{sharesCode, advice})
			}
			continue
		}
		others := n.namesakesOf(name)
		switch unit := others.unitAt[f.entry()]; {
		case unit != "":
			clusters = append(clusters, cluster{names: []string{name}, unit: unit, blocks: f.cluster})
		case others.count <= 1:
			unique = append(unique, name)
			omitted.mayMislead = omitted.mayMislead || n.nameless > 0
		default:
			omitted.add(name, reason{sharesName, others.advice})
		}
	}
	if unique != nil {
		clusters = append(clusters, cluster{names: unique, blocks: f.cluster})
	}
	return clusters
}

// matchesCode reports whether a function's code can be what the map describes.
func (p *program) matchesCode(f *function) bool {
	for _, b := range f.blocks {
		if !p.bin.IsInstruction(b.Start) {
			return false
		}
	}
	// The compiler counts from 0. That block need not be the entry: -fsplit-stack puts another before it.
	hasFirstID := slices.ContainsFunc(f.nodes, func(n node) bool { return slices.Contains(n.ids, 0) })
	return hasFirstID && !f.hasShrunk
}
