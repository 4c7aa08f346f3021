package unfold

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// doubts are what folding has left in doubt. A weight is time, or the bytes of code that were run.
type doubts struct {
	shares *twinShares
	// total is the weight of all counts.
	total uint64
	// undecided went to a fold's first twin for want of evidence, and divided went to
	// its twins in proportion to their calls.
	undecided, divided map[*symtab.Fold]uint64
	// ran are the twins that got counts.
	ran map[twinOf]bool
}

type twinOf struct {
	fold *symtab.Fold
	twin int
}

func newDoubts(shares *twinShares) *doubts {
	return &doubts{
		shares:    shares,
		undecided: make(map[*symtab.Fold]uint64),
		divided:   make(map[*symtab.Fold]uint64),
		ran:       make(map[twinOf]bool),
	}
}

// add notes that some weight in a fold, which comes after a call in its context, is divided by shares.
func (d *doubts) add(fold *symtab.Fold, by shares, after callBy, weight uint64) {
	if !fold.HasProfile {
		return
	}
	by.divide(weight, func(twin int, part uint64) {
		if twin == undecided {
			d.undecided[fold] = sat.Add(d.undecided[fold], part)
		} else {
			d.ran[twinOf{fold, twin}] = true
		}
	})
	mayBeDivided := by.hasSeveral() || after.addr == lbr.External
	if mayBeDivided && d.shares.byTime[fold] == nil {
		d.divided[fold] = sat.Add(d.divided[fold], weight)
	}
}

// A doubt is some weight in a fold, with the twins that it may be of.
type doubt struct {
	fold   *symtab.Fold
	names  []string
	weight uint64
}

// hottestFirst lists the folds for which namesOf gives several names. Twins of one name,
// such as the pieces of a coroutine, are one function in a profile.
func hottestFirst(weights map[*symtab.Fold]uint64, namesOf func(*symtab.Fold) []string) []doubt {
	var list []doubt
	byEntry := func(a, b *symtab.Fold) int { return cmp.Compare(a.Entry, b.Entry) }
	for _, fold := range slices.SortedFunc(maps.Keys(weights), byEntry) {
		var names []string
		seen := make(map[string]bool)
		for _, name := range namesOf(fold) {
			if !seen[name] {
				names = append(names, name)
			}
			seen[name] = true
		}
		if len(names) > 1 {
			list = append(list, doubt{fold, names, weights[fold]})
		}
	}
	slices.SortStableFunc(list, func(a, b doubt) int { return cmp.Compare(b.weight, a.weight) })
	return list
}

// nameOf returns the name that the profile has for a twin.
func (d *doubts) nameOf(fold *symtab.Fold, twin int) string {
	name, _ := d.shares.table.NameAtLoad(fold.Names[max(twin, 0)])
	return name
}

func (d *doubts) allTwins(fold *symtab.Fold) (names []string) {
	for twin := range fold.Names {
		names = append(names, d.nameOf(fold, twin))
	}
	return names
}

// calledTwins returns none for code without a choice, which runs once for each call.
func (d *doubts) calledTwins(fold *symtab.Fold) (names []string) {
	if !d.shares.table.HasChoice(fold) {
		return nil
	}
	for _, one := range d.shares.mayHaveRun(fold) {
		names = append(names, d.nameOf(fold, one.twin))
	}
	return names
}

// twinsWith returns the sorted names of the twins that ran, and of which so much is known.
func (d *doubts) twinsWith(known symtab.Knowledge) []string {
	var names []string
	for t := range d.ran {
		if d.shares.table.KnownOf(t.fold, t.twin) == known {
			names = append(names, d.nameOf(t.fold, t.twin))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
