package profdata

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profraw"
)

// OverlapOptions adjust [Profile.Overlap]. A nil pointer and the zero value mean the defaults.
type OverlapOptions struct {
	_ [0]func()

	// ContextSensitive compares the functions for which
	// [Profile.IsContextSensitive] holds, instead of the others.
	ContextSensitive bool
}

// An Overlap says how alike two profiles are. It is plain data.
type Overlap struct {
	_ [0]func()

	// The functions of the test profile, by what the base has: the same
	// function, another of that name, or none of that name.
	Matched, Mismatched, Unique int

	Shares

	// Functions are those matched that ran in the test profile, by name and hash.
	Functions []FunctionOverlap
}

// A FunctionOverlap compares one function's counts with its own totals. It is
// plain data.
type FunctionOverlap struct {
	_ [0]func()

	Name        string
	Hash        uint64
	NumCounters int
	MaxCount    uint64 // in the test profile

	Shares
}

// Shares has a [Share] for the counters and for each kind of value. It is plain data.
type Shares struct {
	_ [0]func()

	Counters, Calls, Sizes, VTables Share
}

// A Share compares one sort of counts. It is plain data.
type Share struct {
	_ [0]func()

	BaseTotal, TestTotal uint64 // saturate

	// Overlap runs from 0 to 1, for equal distributions. It sums, over all
	// counts, the smaller of the two fractions that each is of its total.
	Overlap float64

	// Mismatched and Unique are the fractions of TestTotal in such functions.
	Mismatched, Unique float64
}

// all returns the shares in the order of totals.
func (s *Shares) all() [len(totals{})]*Share {
	return [...]*Share{&s.Calls, &s.Sizes, &s.VTables, &s.Counters}
}

// totals are a function's sums: one for each kind of value, then the counters'.
type totals [len(siteKinds{}) + 1]uint64

const counterTotal = len(siteKinds{})

func totalsOf(fn *Function) (t totals) {
	for kind, sites := range fn.kinds() {
		for _, site := range sites {
			for _, v := range site {
				t[kind] = sat.Add(t[kind], v.Count)
			}
		}
	}
	for _, n := range fn.Counters {
		t[counterTotal] = sat.Add(t[counterTotal], n)
	}
	return t
}

func (s *Shares) addTotals(base, test totals) {
	for i, share := range s.all() {
		share.BaseTotal = sat.Add(share.BaseTotal, base[i])
		share.TestTotal = sat.Add(share.TestTotal, test[i])
	}
}

func fraction(n, total uint64) float64 { return float64(n) / float64(max(total, 1)) }

func (s *Share) addCount(base, test uint64) {
	s.Overlap += min(fraction(base, s.BaseTotal), fraction(test, s.TestTotal))
}

// addFunction adds the overlap of two functions that have the same shape.
func (s *Shares) addFunction(base, test *Function) {
	for i, n := range test.Counters {
		s.Counters.addCount(base.Counters[i], n)
	}
	for kind, sites := range test.kinds() {
		for i, site := range sites {
			s.all()[kind].addSite(numbered(kind, base.kinds()[kind][i]), numbered(kind, site))
		}
	}
}

// addSite adds the overlap of the values that both sites have. The sites are in
// the order of byValue.
func (s *Share) addSite(base, test profraw.Site) {
	for len(base) > 0 && len(test) > 0 {
		switch {
		case base[0].Value < test[0].Value:
			base = base[1:]
		case base[0].Value > test[0].Value:
			test = test[1:]
		default:
			s.addCount(base[0].Count, test[0].Count)
			base = base[1:]
			test = test[1:]
		}
	}
}

// numbered returns a copy of site in the order of byValue.
func numbered(kind int, site profraw.Site) profraw.Site {
	site = slices.Clone(site)
	for i := range site {
		site[i].Value = number(kind, site[i])
	}
	slices.SortFunc(site, byValue)
	return site
}

// Overlap measures how much of test's distribution the base p has too, as
// llvm-profdata overlap does. The totals do not matter: a run twice as long
// overlaps fully. Its errors are for profiles that could not be merged.
func (p *Profile) Overlap(test *Profile, opts *OverlapOptions) (*Overlap, error) {
	opts = cmp.Or(opts, new(OverlapOptions))
	bases, baseErr := p.counted(opts.ContextSensitive)
	tests, testErr := test.counted(opts.ContextSensitive)
	if err := cmp.Or(baseErr, testErr, checkCompatible(test.Flags, p.Flags, "the base profile")); err != nil {
		return nil, err
	}
	o := &Overlap{}
	names := map[string]bool{}
	functions := map[functionKey]*Function{}
	for _, fn := range bases {
		o.addTotals(totalsOf(fn), totals{})
		names[fn.Name] = true
		functions[functionKey{fn.Name, fn.Hash}] = fn
	}
	for _, fn := range tests {
		o.addTotals(totals{}, totalsOf(fn))
	}
	for _, fn := range tests {
		o.add(functions[functionKey{fn.Name, fn.Hash}], fn, names[fn.Name])
	}
	return o, nil
}

// counted returns the functions that a comparison is about.
func (p *Profile) counted(contextSensitive bool) (functions []*Function, err error) {
	p, err = p.canonical()
	if err != nil {
		return nil, err
	}
	for i := range p.Functions {
		if fn := &p.Functions[i]; !fn.hasPseudoCount() && p.IsContextSensitive(fn) == contextSensitive {
			functions = append(functions, fn)
		}
	}
	return functions, nil
}

// add accounts for a function of the test profile. Its base may be nil.
func (o *Overlap) add(base, test *Function, nameKnown bool) {
	t := totalsOf(test)
	differs := base == nil
	if base != nil {
		_, differs = base.differs(test)
	}
	switch {
	case !nameKnown:
		o.Unique++
		for i, share := range o.all() {
			share.Unique += fraction(t[i], share.TestTotal)
		}
	case t[counterTotal] == 0:
		o.Matched++
	case differs:
		o.Mismatched++
		for i, share := range o.all() {
			share.Mismatched += fraction(t[i], share.TestTotal)
		}
	default:
		o.Matched++
		o.addFunction(base, test)
		f := FunctionOverlap{
			Name:        test.Name,
			Hash:        test.Hash,
			NumCounters: len(test.Counters),
			MaxCount:    slices.Max(test.Counters),
		}
		f.addTotals(totalsOf(base), t)
		f.addFunction(base, test)
		o.Functions = append(o.Functions, f)
	}
}
