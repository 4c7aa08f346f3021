package unfold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// maxListed is the most folds that a note names, and the most twins of each.
const maxListed = 3

const (
	remedyForLinker = "link the binary that you profile with -Wl,--icf=none"
	// GNU ld does not know the option, even to turn folding off.
	remedyForBoth = "compile the program with -fno-ipa-icf (GCC) or -Z merge-functions=disabled (rustc), " +
		"and link it without --icf"
)

// notes puts the doubts into words.
func (d *doubts) notes() []string {
	var notes []string
	if list := hottestFirst(d.undecided, d.allTwins); len(list) > 0 {
		notes = append(notes, d.noteOnUndecided(list))
	}
	if list := hottestFirst(d.divided, d.calledTwins); len(list) > 0 {
		notes = append(notes, d.noteOnDivided(list))
	}
	if names := d.twinsWith(symtab.OnlyEntry); len(names) > 0 {
		notes = append(notes, fmt.Sprintf("only the entries of %s are counted, since their code was folded into "+
			"identical code and their own lines or probes are lost; %s", listOfSome(names, ", "), remedyForBoth))
	}
	if names := d.twinsWith(symtab.SomeProbes); len(names) > 0 {
		notes = append(notes, fmt.Sprintf("the totals of %s are too low, since their code was folded into "+
			"identical code and the probes of some of their inlinees are lost; %s",
			listOfSome(names, ", "), remedyForLinker))
	}
	return notes
}

func (d *doubts) noteOnUndecided(list []doubt) string {
	var folds []string
	for _, one := range list {
		folds = append(folds, fmt.Sprintf("%s (%s), which may be %s",
			one.names[0], d.percent(one), listOfSome(one.names[1:], " or ")))
	}
	return fmt.Sprintf("about %s of the samples are in identical functions that were folded into one, "+
		"and no caller tells which of them ran; they are counted for %s. To tell them apart, %s",
		d.percent(list...), listOfSome(folds, "; "), remedyFor(list))
}

func (d *doubts) noteOnDivided(list []doubt) string {
	var folds []string
	for _, one := range list {
		folds = append(folds, fmt.Sprintf("%s (%s)", listOfSome(one.names, " and "), d.percent(one)))
	}
	return fmt.Sprintf("about %s of the samples are in identical functions that were folded into one, "+
		"and are divided by the number of calls alone, though their loops and branches may have run differently: "+
		"%s. To tell them apart, record whole call stacks (perf record -g), or %s",
		d.percent(list...), listOfSome(folds, "; "), remedyFor(list))
}

func remedyFor(list []doubt) string {
	if slices.ContainsFunc(list, func(one doubt) bool { return one.fold.Merged }) {
		return remedyForBoth
	}
	return remedyForLinker
}

// listOfSome joins the first items, and says how many it leaves out.
func listOfSome(items []string, separator string) string {
	list := strings.Join(items[:min(len(items), maxListed)], separator)
	if len(items) > maxListed {
		list += fmt.Sprintf("%s%d more", separator, len(items)-maxListed)
	}
	return list
}

// percent returns the share that some doubts have of all counts. It never reads as 0.
func (d *doubts) percent(list ...doubt) string {
	const leastShown = 0.1
	var weight uint64
	for _, one := range list {
		weight = sat.Add(weight, one.weight)
	}
	return fmt.Sprintf("%.1f%%", max(100*float64(weight)/float64(max(d.total, 1)), leastShown))
}
