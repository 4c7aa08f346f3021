package propeller

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/distinct"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

// omissions are the functions that ran, but whose blocks the profile does not order.
type omissions struct {
	// rewritten is how many have other code than the map says, and unnamed how many have no symbol.
	rewritten, unnamed int
	unspellable        []string
	// names are those of the others, by their reasons, which are in the order in which they came up.
	names   map[reason][]string
	reasons []reason

	// nameless is how many functions have an unknown name, whether or not they ran. If mayMislead is
	// set, there is an entry that would apply to one of them that has its name.
	nameless   int
	mayMislead bool
}

// A reason is why a function gets no entry, and what to do about it.
type reason struct{ cause, advice string }

// The causes.
const (
	sharesName = "the compiler could not tell them from other functions of the same name"
	sharesCode = "their code has several names, and the map has the blocks of only one function"
)

func (o *omissions) add(name string, r reason) {
	if o.names == nil {
		o.names = make(map[reason][]string)
	}
	if o.names[r] == nil {
		o.reasons = append(o.reasons, r)
	}
	o.names[r] = append(o.names[r], name)
}

// notes says what was left out, why, and what to do about it.
func (o *omissions) notes() (notes []string) {
	if o.rewritten > 0 {
		notes = append(notes, fmt.Sprintf("left out %s whose code does not match the basic-block address map; "+
			"link without --optimize-bb-jumps, and record the binary before any tool rewrites it",
			functions(o.rewritten)))
	}
	if o.unnamed > 0 {
		notes = append(notes, fmt.Sprintf("left out %s without a symbol; "+
			"link without -s, -x and strip, or give the binary's debug file", functions(o.unnamed)))
	}
	if o.mayMislead {
		notes = append(notes, fmt.Sprintf("%s without a symbol may take the layout of another function of the same "+
			"name; keep the symbols, or build with -g and clang 17 or later", functions(o.nameless)))
	}
	for _, r := range o.reasons {
		notes = append(notes, fmt.Sprintf("did not lay out the blocks of %s: %s; %s",
			list(o.names[r]), r.cause, r.advice))
	}
	if len(o.unspellable) > 0 {
		notes = append(notes, fmt.Sprintf("left out %s: a profile cannot spell such names", list(o.unspellable)))
	}
	return notes
}

func functions(n int) string {
	if n == 1 {
		return "1 function"
	}
	return fmt.Sprintf("%d functions", n)
}

// list quotes the first few names.
func list(names []string) string {
	const maxListed = 3
	names = distinct.Of(names)
	var quoted []string
	for _, name := range names[:min(len(names), maxListed)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	text := strings.Join(quoted, ", ")
	if len(names) > maxListed {
		text += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	return text
}

// notesOnCoverage tells if much of what was counted lies outside the map.
func (p *program) notesOnCoverage(counts *lbr.Counts) []string {
	const notablePercent = 5
	var total, outside uint64
	for r, n := range counts.Total().Ranges() {
		total = sat.Add(total, n)
		if p.partAt(r.Start).fn == nil {
			outside = sat.Add(outside, n)
		}
	}
	percent := sat.Scale(100, outside, max(total, 1))
	if percent < notablePercent {
		return nil
	}
	return []string{fmt.Sprintf("%d%% of the counts are in code that the basic-block address map lacks, "+
		"which is not laid out; compile it with -fbasic-block-address-map", percent)}
}
