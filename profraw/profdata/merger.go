package profdata

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// A Merger adds up profiles one at a time. Its memory follows the sum, not the
// number of profiles. It is not safe for concurrent use. The zero value is empty,
// and has the default options.
//
// Functions add up when their names and hashes agree: counters and values are
// summed, and bitmaps are ORed. Unless there is a [Conflict], the order of the
// profiles affects only the traces.
type Merger struct {
	_ [0]func()

	flags     profraw.Flags
	firstPath string // of the profile that decided them
	compilers Compilers
	functions map[functionKey]*sum
	firsts    map[nameKey]*sum // the first function of each name
	lastOrder []*sum
	binaryIDs map[profraw.BinaryID]bool
	traces    reservoir

	added     int
	omissions []Omission
	conflicts []Conflict
	reported  map[conflictKey]int // the index in conflicts

	hashes         nameHashes
	addend, result profraw.Site // scratch
}

type functionKey struct {
	name string
	hash uint64
}

type nameKey struct {
	name             string
	contextSensitive bool
}

// A sum is a function while it is being merged. Its targets have both their
// names and their hashes.
type sum struct {
	Function
	input     int    // which profile had it first,
	path      string // and that profile's name
	sorted    bool   // the sites are in the order of byValue
	saturated bool
}

// NewMerger returns an empty merger. Of opts it uses only the limits on traces.
func NewMerger(opts *MergeOptions) *Merger {
	opts = cmp.Or(opts, new(MergeOptions))
	return &Merger{traces: reservoir{size: opts.MaxTraces, maxLength: opts.MaxTraceLength}}
}

// Add adds p's counts, multiplied by weight; 0 means 1. The weight also goes to
// the trace of a raw profile, while merged traces keep their own. Conflicts name
// the profile by path. Add keeps nothing of p but its strings, and after an error
// the merger is as it was.
func (m *Merger) Add(path string, p *Profile, weight uint64) error {
	if err := p.validate(); err != nil {
		return err
	}
	compilers, err := m.compilers.with(p)
	if err != nil {
		return err
	}
	if err := m.addFlags(path, p); err != nil {
		return err
	}
	m.compilers = compilers
	if m.functions == nil {
		m.makeTables(len(p.Functions))
	}
	m.added++
	weight = max(weight, 1)
	for i := range p.Functions {
		fn := &p.Functions[i]
		s := m.find(i, fn)
		if s == nil {
			m.insert(path, fn, weight)
			continue
		}
		if kind, differ := s.differs(fn); differ {
			m.conflict(kind, path, fn, s)
		} else {
			m.addTo(s, fn, weight)
		}
	}
	for _, id := range p.BinaryIDs {
		m.binaryIDs[id] = true
	}
	for _, omission := range p.Omissions {
		omission.Path = path
		m.omissions = append(m.omissions, omission)
	}
	m.traces.add(p, weight)
	return nil
}

// addFlags adds p's flags to the sum's, or returns an error and changes nothing.
// A profile without functions may have traces, but says nothing about counters.
func (m *Merger) addFlags(path string, p *Profile) error {
	switch {
	case len(m.functions) == 0:
		m.flags = p.Flags | (m.flags & profraw.Temporal)
		m.firstPath = path
	case len(p.Functions) == 0:
		m.flags |= p.Flags & profraw.Temporal
	default:
		if err := checkCompatible(p.Flags, m.flags, cmp.Or(m.firstPath, "an earlier profile")); err != nil {
			return err
		}
		m.flags |= p.Flags
	}
	return nil
}

func (m *Merger) makeTables(numFunctions int) {
	m.functions = make(map[functionKey]*sum, numFunctions)
	m.firsts = make(map[nameKey]*sum, numFunctions)
	m.binaryIDs = map[profraw.BinaryID]bool{}
	m.reported = map[conflictKey]int{}
	m.hashes = nameHashes{}
}

// find returns the sum of a profile's i'th function, or nil. Runs of one program
// list their functions in the same order, which saves hashing long names.
func (m *Merger) find(i int, fn *Function) *sum {
	if i == len(m.lastOrder) {
		m.lastOrder = append(m.lastOrder, nil)
	}
	if s := m.lastOrder[i]; s == nil || s.Hash != fn.Hash || s.Name != fn.Name {
		m.lastOrder[i] = m.functions[functionKey{fn.Name, fn.Hash}]
	}
	return m.lastOrder[i]
}

func (m *Merger) insert(path string, fn *Function, weight uint64) {
	s := &sum{Function: fn.clone(), input: m.added, path: path}
	m.functions[functionKey{fn.Name, fn.Hash}] = s
	key := nameKey{fn.Name, contextSensitive(m.flags, fn.Hash)}
	if first := m.firsts[key]; first == nil {
		m.firsts[key] = s
	} else if first.input != m.added {
		m.conflict(HashConflict, path, fn, first)
	}
	if !fn.hasPseudoCount() {
		clear(s.Counters)
		s.addCounters(fn.Counters, weight)
	}
	// As in LLVM, equally hot values keep their order until something is added.
	for kind, sites := range s.kinds() {
		for i, site := range sites {
			m.prepare(kind, site, weight)
			if profraw.ValueKind(kind) == profraw.SizeValues && repeatsValue(site) {
				slices.SortFunc(site, byValue)
				sites[i] = coalesce(site)
			}
		}
	}
}

// prepare weighs a site, and gives its targets their hashes.
func (m *Merger) prepare(kind int, site profraw.Site, weight uint64) {
	for i := range site {
		v := &site[i]
		v.Count = sat.Mul(v.Count, weight)
		if profraw.ValueKind(kind) == profraw.SizeValues {
			v.Name = ""
		} else if v.Name != "" {
			v.Value = m.hashes.of(v.Name)
		}
	}
}

func (m *Merger) addTo(s *sum, fn *Function, weight uint64) {
	if s.hasPseudoCount() {
		s.Counters[0] = max(s.Counters[0], fn.Counters[0])
		return
	}
	s.addCounters(fn.Counters, weight)
	for i, b := range fn.Bitmap {
		s.Bitmap[i] |= b
	}
	sums := s.kinds()
	for kind, sites := range fn.kinds() {
		for i, site := range sites {
			total := &sums[kind][i]
			if !s.sorted {
				slices.SortFunc(*total, byValue)
			}
			if len(site) > 0 {
				m.addSite(kind, total, site, weight)
			}
		}
	}
	s.sorted = true
}

func (m *Merger) addSite(kind int, total *profraw.Site, site profraw.Site, weight uint64) {
	m.addend = append(m.addend[:0], site...)
	m.prepare(kind, m.addend, weight)
	slices.SortFunc(m.addend, byValue)
	if profraw.ValueKind(kind) == profraw.SizeValues {
		m.addend = coalesce(m.addend)
	}
	m.result = addSorted(m.result[:0], *total, m.addend)
	*total = append((*total)[:0], m.result...)
}

func (s *sum) addCounters(counters []uint64, weight uint64) {
	totals := s.Counters[:len(counters)]
	for i, n := range counters {
		high, product := bits.Mul64(n, weight)
		total, carry := bits.Add64(totals[i], product, 0)
		if high|carry != 0 || total > MaxCount {
			total = MaxCount
			s.saturated = true
		}
		totals[i] = total
	}
}

// Profile returns the sum so far, which shares no memory with m.
func (m *Merger) Profile() *Profile { return m.collect((*Function).clone) }

// finish is Profile without the copy, for a merger that is not used again.
func (m *Merger) finish() *Profile { return m.collect(func(fn *Function) Function { return *fn }) }

func (m *Merger) collect(take func(*Function) Function) *Profile {
	p := &Profile{
		Compilers:  m.compilers,
		Flags:      m.flags,
		BinaryIDs:  slices.Sorted(maps.Keys(m.binaryIDs)),
		TracesSeen: m.traces.seen,
	}
	for _, t := range m.traces.traces {
		p.Traces = append(p.Traces, Trace{Weight: t.Weight, Functions: slices.Clone(t.Functions)})
	}
	p.Functions = slices.Grow(p.Functions, len(m.functions))
	sums := slices.SortedFunc(maps.Values(m.functions), func(a, b *sum) int {
		return byNameAndHash(&a.Function, &b.Function)
	})
	for _, s := range sums {
		fn := take(&s.Function)
		for _, sites := range fn.kinds() {
			for i, site := range sites {
				slices.SortStableFunc(site, hotterFirst)
				sites[i] = site[:min(len(site), wire.MaxValues)]
			}
		}
		p.Functions = append(p.Functions, fn)
	}
	names := m.targetNames(p)
	p.nameTargets(profraw.CallValues, names)
	p.nameTargets(profraw.VTableValues, names)
	return p
}

// targetNames returns, by hash, the names that the targets in p may have. One
// input may have the name of a target that another knows only by its hash.
func (m *Merger) targetNames(p *Profile) map[uint64]string {
	names := map[uint64]string{}
	for name, hash := range m.hashes {
		names[hash] = name
	}
	anyUnnamed := false
	p.eachValue(profraw.CallValues, func(v *profraw.Value) {
		if v.Name == "" && v.Value != 0 {
			anyUnnamed = true
		}
	})
	if anyUnnamed { // hashing every name is too slow to do without need
		for i := range p.Functions {
			names[symname.GUID(p.Functions[i].Name)] = p.Functions[i].Name
		}
	}
	return names
}
