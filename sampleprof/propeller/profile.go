package propeller

// A Profile is the new layout of a program. It cannot be changed, and is safe for concurrent use.
// The zero value is empty, and to write it is an [ErrNoSamples].
type Profile struct {
	syntax   *syntax
	clusters []cluster
	// symbols are in their new order: the functions, and then their cold parts.
	symbols []string
}

// A cluster is the blocks that stay in a function. The compiler moves all others to a cold part.
type cluster struct {
	// names are those of one function, or of identical ones.
	names []string
	// unit, if it is set, is the only compile unit that is meant.
	unit   string
	blocks []uint32
}

// coldSuffix makes the symbol of a function's cold part from the function's.
const coldSuffix = ".cold"

// profile names the functions, which have been arranged and ordered.
func (p *program) profile(ordered []*function) (*Profile, omissions) {
	n := &namer{program: p, syntax: syntaxFor(p.oldestVersion), namesakes: make(map[string]*namesakes)}
	prof := &Profile{syntax: n.syntax}
	omitted := omissions{hasUnits: n.syntax.hasUnits}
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
		before := len(prof.clusters)
		var unique []string
		for _, name := range names {
			if !n.canSpell(name) {
				omitted.unspellable = append(omitted.unspellable, name)
				continue
			}
			hotSymbols = append(hotSymbols, name)
			others := n.namesakesOf(name)
			switch unit := others.unitAt[f.entry()]; {
			case others.addresses <= 1:
				unique = append(unique, name)
			case unit != "":
				prof.clusters = append(prof.clusters, cluster{names: []string{name}, unit: unit, blocks: f.cluster})
			default:
				omitted.ambiguous = append(omitted.ambiguous, name)
			}
		}
		if unique != nil {
			prof.clusters = append(prof.clusters, cluster{names: unique, blocks: f.cluster})
		}
		// Nothing tells after which of several names a cold part is called, and the linker warns of a wrong guess.
		if f.isSplit && len(names) == 1 && len(prof.clusters) > before {
			coldSymbols = append(coldSymbols, names[0]+coldSuffix)
		}
	}
	prof.symbols = distinct(append(hotSymbols, coldSymbols...))
	return prof, omitted
}

// matchesCode reports whether a function's code can be what the map describes.
func (p *program) matchesCode(f *function) bool {
	for _, b := range f.blocks {
		if !p.bin.IsInstruction(b.Start) {
			return false
		}
	}
	return !f.hasShrunk
}

// distinct returns the first of each of the names, in order.
func distinct(names []string) []string {
	var kept []string
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			kept = append(kept, name)
		}
	}
	return kept
}
