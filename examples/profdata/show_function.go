package main

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

// A siteSection is llvm-profdata's wording for one kind of value.
type siteSection struct {
	kind                       profraw.ValueKind
	count, results, statistics string
}

var (
	callSection = siteSection{
		kind:       profraw.CallValues,
		count:      "Indirect Call Site Count",
		results:    "Indirect Target",
		statistics: "indirect call sites",
	}
	vtableSection = siteSection{
		kind:       profraw.VTableValues,
		count:      "Number of instrumented vtables",
		results:    "VTable",
		statistics: "vtable",
	}
	sizeSection = siteSection{
		kind:       profraw.SizeValues,
		count:      "Number of Memory Intrinsics Calls",
		results:    "Memory Intrinsic Size",
		statistics: "memory intrinsic calls sizes",
	}
)

// siteSections returns the kinds that the flags ask for.
func (s *showCommand) siteSections() (sections []siteSection) {
	if s.calls {
		sections = append(sections, callSection)
	}
	if s.vtables {
		sections = append(sections, vtableSection)
	}
	if s.sizes {
		sections = append(sections, sizeSection)
	}
	return sections
}

func (s *showCommand) printFunction(w *bufio.Writer, fn *profdata.Function, ir bool) {
	fmt.Fprintf(w, "  %s:\n    Hash: %#016x\n    Counters: %d", fn.Name, fn.Hash, len(fn.Counters))
	switch fn.Counters[0] {
	case profdata.Hot:
		fmt.Fprintln(w, "    <PseudoHot>")
		return
	case profdata.Warm:
		fmt.Fprintln(w, "    <PseudoWarm>")
		return
	}
	fmt.Fprintln(w)
	blocks := fn.Counters
	if !ir {
		fmt.Fprintf(w, "    Function count: %d\n", blocks[0])
		blocks = blocks[1:]
	}
	sections := slices.DeleteFunc(s.siteSections(), func(section siteSection) bool {
		return section.kind == profraw.SizeValues && len(fn.Sites.Sizes) == 0
	})
	for _, section := range sections {
		fmt.Fprintf(w, "    %s: %d\n", section.count, len(fn.Sites.Of(section.kind)))
	}
	if s.counts {
		fmt.Fprintf(w, "    Block counts: %s\n", strings.ReplaceAll(fmt.Sprint(blocks), " ", ", "))
	}
	for _, section := range sections {
		fmt.Fprintf(w, "    %s Results:\n", section.results)
		for i, site := range fn.Sites.Of(section.kind) {
			printSite(w, section.kind, i, site)
		}
	}
}

func printSite(w *bufio.Writer, kind profraw.ValueKind, index int, site profraw.Site) {
	var total uint64
	for _, v := range site {
		total = addCounts(total, v.Count)
	}
	for _, v := range site {
		label := v.Name
		if kind == profraw.SizeValues {
			label = fmt.Sprintf("%4d", v.Value)
		}
		fmt.Fprintf(w, "\t[ %2d, %s, %10d ] (%.2f%%)\n", index, label, v.Count, percent(v.Count, total))
	}
}

func (s *showCommand) printSiteStatistics(w *bufio.Writer, shown []*profdata.Function) {
	if len(shown) == 0 {
		return
	}
	for _, section := range s.siteSections() {
		var sites, values int
		histogram := map[int]int{} // sites by their number of values
		for _, fn := range shown {
			for _, site := range fn.Sites.Of(section.kind) {
				sites++
				values += len(site)
				histogram[len(site)]++
			}
		}
		fmt.Fprintf(w, "Statistics for %s profile:\n  Total number of sites: %d\n", section.statistics, sites)
		fmt.Fprintf(w, "  Total number of sites with values: %d\n", sites-histogram[0])
		fmt.Fprintf(w, "  Total number of profiled values: %d\n", values)
		fmt.Fprint(w, "  Value sites histogram:\n\tNumTargets, SiteCount\n")
		delete(histogram, 0)
		for _, n := range slices.Sorted(maps.Keys(histogram)) {
			fmt.Fprintf(w, "\t%d, %d\n", n, histogram[n])
		}
	}
}
