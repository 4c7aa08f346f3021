package profgen

import (
	"fmt"
	"strings"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/build"
)

// This file has the notes of a report on identical code folding.

// maxListed is the most folds that a note names, and the most twins of each.
const maxListed = 3

const (
	remedyForLinker   = "link the binary that you profile with -Wl,--icf=none"
	remedyForCompiler = "compile it with -fno-ipa-icf (GCC) or -Z merge-functions=disabled (rustc)"
)

func notesOnFolding(folding build.Folding) []string {
	var notes []string
	if len(folding.Undecided) > 0 {
		notes = append(notes, noteOnUndecided(folding))
	}
	if len(folding.EntryOnly) > 0 {
		notes = append(notes, fmt.Sprintf("only the entries of %s are counted, since their code was folded into "+
			"identical code and their own lines or probes are lost; %s, and %s",
			listOfSome(folding.EntryOnly, len(folding.EntryOnly), ", "), remedyForLinker, remedyForCompiler))
	}
	return notes
}

func noteOnUndecided(folding build.Folding) string {
	var weight uint64
	var hottest []string
	remedy := remedyForLinker
	for _, fold := range folding.Undecided {
		weight = sat.Add(weight, fold.Weight)
		if fold.Merged {
			remedy = remedyForLinker + ", and " + remedyForCompiler
		}
		if len(hottest) < maxListed {
			twins := fold.Names[1:]
			hottest = append(hottest, fmt.Sprintf("%s (%s), which may be %s",
				fold.Names[0], smallPercent(fold.Weight, folding.Total), listOfSome(twins, len(twins), " or ")))
		}
	}
	return fmt.Sprintf("about %s of the samples are in identical functions that were folded into one, "+
		"and no caller tells which of them ran; they are counted for %s. To tell them apart, %s",
		smallPercent(weight, folding.Total), listOfSome(hottest, len(folding.Undecided), "; "), remedy)
}

// listOfSome joins the first of count items, and says how many it leaves out.
func listOfSome(items []string, count int, separator string) string {
	items = items[:min(len(items), maxListed)]
	list := strings.Join(items, separator)
	if count > len(items) {
		list += fmt.Sprintf("%s%d more", separator, count-len(items))
	}
	return list
}

// smallPercent is [percent] for a part that is not 0.
func smallPercent(part, whole uint64) string {
	const leastShown = 1000 // one part in so many
	return percent(max(part, whole/leastShown), whole)
}
