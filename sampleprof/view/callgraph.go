package view

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
)

// leastPathShare is the smallest part of all samples for which callers are
// looked for. It bounds the number of stacks, and is about a pixel of a flame graph.
const leastPathShare = 1.0 / 2000

// A callGraph guesses by which chains of calls the outermost functions were reached.
type callGraph struct {
	sites   map[string][]callSite // by callee, without recursive ones
	calls   map[string]float64    // from those sites, by callee
	samples map[string]float64    // by outermost function
	least   float64               // samples for which callers are still looked for
	paths   map[string][]callPath // as far as they were asked for
}

type callSite struct {
	at        *frame
	outermost string // the function that the site belongs to
	callee    string
	calls     float64
}

// A callPath is a chain of call sites, from the innermost, and its part of a function's samples.
type callPath struct {
	sites []*frame
	share float64
}

func newCallGraph(p *sampleprof.Profile, all []instance) *callGraph {
	g := &callGraph{
		sites:   make(map[string][]callSite),
		calls:   make(map[string]float64),
		samples: make(map[string]float64),
		paths:   make(map[string][]callPath),
	}
	var total float64
	for at, n := range samples(all) {
		g.samples[at.outermost().name] += float64(n)
		total += float64(n)
	}
	g.least = total * leastPathShare

	var sites []callSite
	addSite := func(at *frame, callee string, calls uint64) {
		if calls > 0 {
			sites = append(sites, callSite{at, at.outermost().name, callee, float64(calls)})
		}
	}
	for _, in := range all {
		for loc := range in.Lines() {
			for callee, n := range in.Calls(loc) {
				if in.calleeContext(p, loc, callee) == nil { // otherwise the samples name their caller
					addSite(in.at(loc), callee, n)
				}
			}
		}
		for loc, callee := range in.Inlinees() {
			if callee.Attributes&sampleprof.DuplicatedIntoBase != 0 {
				addSite(in.at(loc), callee.Name(), callee.EntryEstimate())
			}
		}
	}
	g.addSites(sites)
	return g
}

// addSites adds all call sites but those that close a cycle, as a depth-first
// search meets them. It starts at functions that nothing calls, and takes the
// most frequent calls first.
func (g *callGraph) addSites(sites []callSite) {
	slices.SortStableFunc(sites, func(a, b callSite) int { return cmp.Compare(b.calls, a.calls) })
	byCaller := make(map[string][]callSite)
	isCalled := make(map[string]bool)
	for _, site := range sites {
		byCaller[site.outermost] = append(byCaller[site.outermost], site)
		if site.callee != site.outermost {
			isCalled[site.callee] = true
		}
	}

	visited := make(map[string]bool)
	onPath := make(map[string]bool)
	var visit func(name string)
	visit = func(name string) {
		if visited[name] {
			return
		}
		visited[name] = true
		onPath[name] = true
		for _, site := range byCaller[name] {
			if !onPath[site.callee] {
				g.sites[site.callee] = append(g.sites[site.callee], site)
				g.calls[site.callee] += site.calls
				visit(site.callee)
			}
		}
		onPath[name] = false
	}
	for _, site := range sites {
		if !isCalled[site.outermost] {
			visit(site.outermost)
		}
	}
	for _, site := range sites {
		visit(site.outermost)
	}
}

// split shares n samples of an outermost function among the paths to it. The parts add up to n.
func (g *callGraph) split(name string, n uint64) iter.Seq2[[]*frame, uint64] {
	paths, ok := g.paths[name]
	if !ok {
		search := pathSearch{graph: g, samples: g.samples[name]}
		search.climb(name, nil, 1)
		paths = search.found
		g.paths[name] = paths
	}
	return func(yield func([]*frame, uint64) bool) {
		var given uint64
		var shares float64
		for i, path := range paths {
			shares += path.share
			due := min(uint64(float64(n)*shares), n)
			if i == len(paths)-1 {
				due = n
			}
			if !yield(path.sites, sat.Sub(due, given)) {
				return
			}
			given = max(given, due)
		}
	}
}

// A pathSearch finds the paths to one function.
type pathSearch struct {
	graph   *callGraph
	samples float64
	found   []callPath
}

// climb extends a path that ends in the named function by each of that one's call
// sites. The path ends here for the sites that would get too few samples.
func (s *pathSearch) climb(name string, path []*frame, share float64) {
	sites := s.graph.sites[name]
	var endsHere float64
	if len(sites) == 0 {
		endsHere = share
	}
	for _, site := range sites {
		part := share * site.calls / s.graph.calls[name]
		isWorthAPath := len(sites) == 1 || part*s.samples >= s.graph.least
		if isWorthAPath && len(path) < maxStack {
			s.climb(site.outermost, append(path, site.at), part)
		} else {
			endsHere += part
		}
	}
	if endsHere > 0 {
		s.found = append(s.found, callPath{slices.Clone(path), endsHere})
	}
}
