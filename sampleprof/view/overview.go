package view

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgokit/pgokit/sampleprof"
)

// OverviewOptions adjust [WriteOverview]. Nil and the zero value mean the defaults,
// which fill a screen of 80 by 24 characters.
type OverviewOptions struct {
	_ [0]func()

	// Rows is the most rows in each of the three tables. 0 or less means 5.
	Rows int
	// Width is the most characters in a line. 0 or less means 80, and less than
	// 60 means 60. A name that is too long loses its parameters, then its template
	// arguments, and then its start.
	Width int
	// Symbols are linkage names, by which a profile's MD5 hashes are turned back
	// into names. The profile's own symbol list is always used.
	Symbols []string
}

const (
	defaultRows  = 5
	defaultWidth = 80
	minWidth     = 60
)

// WriteOverview writes what kind of profile p is, and its hottest functions, lines
// and calls. The text is for people, and its layout may change.
//
// Calls that the profiled binary made come first. If there are too few of them,
// inlined calls follow, with estimated counts. The only errors are those of w.
func WriteOverview(w io.Writer, p *sampleprof.Profile, opts *OverviewOptions) error {
	opts = cmp.Or(opts, new(OverviewOptions))
	o := overview{
		names: findNames(p, opts.Symbols),
		rows:  cmp.Or(max(opts.Rows, 0), defaultRows),
		width: max(cmp.Or(max(opts.Width, 0), defaultWidth), minWidth),
	}
	all := instances(p)
	functions := make(tally)
	lines := make(tally)
	var total float64
	for at, n := range samples(all) {
		functions[item{function: at.name}] += float64(n)
		lines[item{function: at.name, loc: at.loc}] += float64(n)
		total += float64(n)
	}

	o.heading(p, all, total)
	o.table("samples", "hottest functions, in all their copies")
	for _, it := range functions.hottest(o.rows) {
		o.row(functions[it], total, o.name(it.function, o.room()))
	}
	if p.Flags&sampleprof.ProbeBased != 0 {
		o.table("samples", "hottest probes")
	} else {
		o.table("samples", "hottest lines, from the function's start")
	}
	for _, it := range lines.hottest(o.rows) {
		place := describePlace(p, it.loc)
		o.row(lines[it], total, o.name(it.function, o.room()-len(place))+place)
	}
	o.calls(countCalls(p, all))
	_, err := io.WriteString(w, o.text.String())
	return err
}

// An item is a function, one of its lines, or its calls of another.
type item struct {
	function string
	loc      sampleprof.Location
	callee   string
}

// A tally adds up in floats, so that shares stay right beyond 64 bits.
type tally map[item]float64

// hottest returns at most n items, by falling count.
func (t tally) hottest(n int) []item {
	type entry struct {
		item
		count float64
	}
	entries := make([]entry, 0, len(t))
	for it, count := range t {
		entries = append(entries, entry{it, count})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.count != b.count {
			return cmp.Compare(b.count, a.count)
		}
		return cmp.Or(cmp.Compare(a.function, b.function), a.loc.Compare(b.loc), cmp.Compare(a.callee, b.callee))
	})
	var items []item
	for _, e := range entries[:min(n, len(entries))] {
		items = append(items, e.item)
	}
	return items
}

// An overview is the text as it is put together.
type overview struct {
	text        strings.Builder
	names       linkageNames
	rows, width int
}

const rowFormat = "%6s %8s  %s\n"

// room returns how many characters a row has beside its figures.
func (o *overview) room() int { return o.width - len(fmt.Sprintf(rowFormat, "", "", "")) + len("\n") }

func (o *overview) name(name string, width int) string { return shortened(o.names.of(name), width) }

func (o *overview) heading(p *sampleprof.Profile, all []instance, total float64) {
	distinct := make(map[string]bool)
	for _, in := range all {
		distinct[in.Name()] = true
	}
	traits := []string{formatCount(total) + " samples", quantity(len(distinct), "function")}
	if p.Flags&sampleprof.ContextSensitive != 0 {
		traits = append(traits, quantity(p.Len(), "context"))
	}
	for _, kind := range []struct {
		flag sampleprof.Flags
		name string
	}{
		{sampleprof.ProbeBased, "by probes"},
		{sampleprof.PreInlined, "pre-inlined"},
		{sampleprof.FlowSensitive, "flow-sensitive"},
		{sampleprof.MD5Names, "MD5 names"},
		{sampleprof.Partial, "partial"},
	} {
		if p.Flags&kind.flag != 0 {
			traits = append(traits, kind.name)
		}
	}
	if p.PeakCount() > math.MaxUint32 {
		traits = append(traits, "counts past 32 bits")
	}

	line := traits[0]
	for _, trait := range traits[1:] {
		if len(line)+len(", ,")+len(trait) > o.width {
			fmt.Fprintf(&o.text, "%s,\n", line)
			line = trait
		} else {
			line += ", " + trait
		}
	}
	fmt.Fprintln(&o.text, line)
}

func (o *overview) table(unit, title string) {
	fmt.Fprintf(&o.text, "\n"+rowFormat, "share", unit, title)
}

func (o *overview) row(count, total float64, what string) {
	fmt.Fprintf(&o.text, rowFormat, fmt.Sprintf("%.1f%%", 100*count/total), formatCount(count), what)
}

func (o *overview) calls(c callCounts) {
	o.table("calls", "hottest calls")
	made := c.made.hottest(o.rows)
	for _, it := range made {
		o.row(c.made[it], c.totalMade, o.describeCall(it, o.room()))
	}
	const note = " (inlined)"
	for _, it := range c.inlined.hottest(o.rows - len(made)) {
		fmt.Fprintf(&o.text, rowFormat, "", formatCount(c.inlined[it]), o.describeCall(it, o.room()-len(note))+note)
	}
}

// describeCall gives each of the two names half of the width, and what the other leaves.
func (o *overview) describeCall(it item, width int) string {
	const arrow = " -> "
	width -= len(arrow)
	callee := o.name(it.callee, width-width/2)
	caller := o.name(it.function, width-utf8.RuneCountInString(callee))
	callee = o.name(it.callee, width-utf8.RuneCountInString(caller))
	return caller + arrow + callee
}

func describePlace(p *sampleprof.Profile, loc sampleprof.Location) string {
	if p.Flags&sampleprof.ProbeBased != 0 {
		return " #" + loc.String()
	}
	// Offsets have 16 bits, so that of a line above the function's start wraps around. Most
	// are of line 0, which marks code without a line, but a profile cannot tell which.
	const lineRange = 1 << 16
	if loc.Line >= lineRange/2 && loc.Line < lineRange {
		loc.Line = lineRange - loc.Line
		return " (no line, or -" + loc.String() + ")"
	}
	return " +" + loc.String()
}

func quantity(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// formatCount writes a count in full if it is short, and otherwise as in 12.3M.
func formatCount(n float64) string {
	const longestInFull = 9_999_999
	if n <= longestInFull {
		return fmt.Sprintf("%.0f", n)
	}
	scaled := n / 1e6
	for _, prefix := range "MGTPE" {
		if scaled < 999.95 {
			return fmt.Sprintf("%.1f%c", scaled, prefix)
		}
		scaled /= 1000
	}
	return fmt.Sprintf("%.1e", n)
}
