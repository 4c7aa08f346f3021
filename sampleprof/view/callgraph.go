package view

import (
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
	sites   map[string][]callSite // by callee
	samples map[string]float64    // by outermost function
	least   float64               // samples for which callers are still looked for
	paths   map[string][]callPath // as far as they were asked for
}

type callSite struct {
	at        *frame
	outermost string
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
		samples: make(map[string]float64),
		paths:   make(map[string][]callPath),
	}
	var total float64
	for at, n := range samples(all) {
		g.samples[at.outermost().name] += float64(n)
		total += float64(n)
	}
	g.least = total * leastPathShare

	for _, in := range all {
		for loc := range in.Lines() {
			for callee, n := range in.Calls(loc) {
				if !hasOwnContext(p, in, loc, callee) {
					g.addSite(in.at(loc), callee, n)
				}
			}
		}
		for loc, callee := range in.Inlinees() {
			if callee.Attributes&sampleprof.DuplicatedIntoBase != 0 {
				g.addSite(in.at(loc), callee.Name(), callee.EntryEstimate())
			}
		}
	}
	return g
}

// hasOwnContext reports whether the samples of a call are in a context that names its caller.
func hasOwnContext(p *sampleprof.Profile, in instance, loc sampleprof.Location, callee string) bool {
	if in.inlined || p.Flags&sampleprof.ContextSensitive == 0 {
		return false
	}
	context := in.Context()
	context[len(context)-1].Location = loc
	return p.Context(append(context, sampleprof.Frame{Func: callee})) != nil
}

func (g *callGraph) addSite(at *frame, callee string, calls uint64) {
	if calls > 0 {
		g.sites[callee] = append(g.sites[callee], callSite{at, at.outermost().name, float64(calls)})
	}
}

// split shares n samples of an outermost function among the paths to it. The parts add up to n.
func (g *callGraph) split(name string, n uint64) iter.Seq2[[]*frame, uint64] {
	paths, ok := g.paths[name]
	if !ok {
		search := pathSearch{graph: g, samples: g.samples[name], onPath: make(map[string]bool)}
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
	onPath  map[string]bool
	found   []callPath
}

// climb extends a path that ends in the named function by each of that one's call
// sites. It passes over recursive calls, and the path ends here for sites that
// would get too few samples.
func (s *pathSearch) climb(name string, path []*frame, share float64) {
	s.onPath[name] = true
	defer delete(s.onPath, name)

	var calls float64
	for _, site := range s.graph.sites[name] {
		if !s.onPath[site.outermost] {
			calls += site.calls
		}
	}
	var endsHere float64
	if calls == 0 {
		endsHere = share
	}
	for _, site := range s.graph.sites[name] {
		if s.onPath[site.outermost] {
			continue
		}
		part := share * site.calls / calls
		isOnlyCaller := site.calls == calls
		isWorthAPath := isOnlyCaller || part*s.samples >= s.graph.least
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
