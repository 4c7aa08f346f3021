package profgen

import (
	"sync"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// tallies are what workers have counted of one recording.
type tallies struct {
	malformed uint64
	origins   tally[origin]  // of every sample
	verdicts  tally[verdict] // of every sample, for each target that it touches
	accounts  map[accountKey]*account
	last      *account

	namelessOffsets bool // some frames were file offsets without file names
}

func newTallies() tallies {
	return tallies{origins: make(tally[origin]), verdicts: make(tally[verdict]), accounts: make(map[accountKey]*account)}
}

// A tally counts samples by some property.
type tally[K comparable] map[K]uint64

func (t tally[K]) add(key K, n uint64) { t[key] = sat.Add(t[key], n) }

// An origin is where a sample was taken.
type origin struct {
	event    *perf.Event
	file     *mmap.File // nil for no mapping
	branches int        // 0, 1, or 2 for more
	pid      mmap.PID
	excluded bool // by its pid
}

// A verdict is what became of a sample under each way of counting.
type verdict struct {
	account               *account
	home                  *mmap.File // its origin's
	byBranches, byAddress Reason
}

type accountKey struct {
	event *perf.Event
	claim *claim
}

// An account is one worker's counts of one event under one claim.
type account struct {
	accountKey
	branches, addresses *lbr.Counter
	lines               map[uint64]bool // whether an address has debug information
	others              []*account      // of the other workers, once merged
}

func (t *tallies) account(event *perf.Event, c *claim, opts *CountOptions) *account {
	key := accountKey{event, c}
	if t.last != nil && t.last.accountKey == key {
		return t.last
	}
	if t.last = t.accounts[key]; t.last == nil {
		code := withStubs{c.target.bin}
		fromCalls := event.BranchFilter&perf.BranchCallStack != 0
		contexts := (event.HasStacks || fromCalls) && !opts.IgnoreStacks
		// Sampled addresses keep their stacks even in a prologue: symbolizing puts
		// the skipped caller back.
		t.last = &account{
			accountKey: key,
			branches:   lbr.NewCounter(code, &lbr.Options{Contexts: contexts && event.GivesRanges()}),
			addresses:  lbr.NewCounter(code, &lbr.Options{Contexts: contexts, ExactStacks: true, AddressesOnly: true}),
			lines:      make(map[uint64]bool),
		}
		t.accounts[key] = t.last
	}
	return t.last
}

// hasLines reports whether a count at vaddr would reach the profile.
func (a *account) hasLines(vaddr uint64) bool {
	t := a.claim.target
	if !t.needsLines || vaddr == lbr.External {
		return !t.needsLines
	}
	has, known := a.lines[vaddr]
	if !known {
		f, err := t.bin.FuncAt(vaddr)
		has = f != nil || err != nil // symbolizing will meet the error, and return it
		a.lines[vaddr] = has
	}
	return has
}

// mergeTallies adds up the workers' tallies, under one account for each key.
func mergeTallies(workers []*worker) *tallies {
	all := newTallies()
	for _, w := range workers {
		all.malformed += w.malformed
		all.namelessOffsets = all.namelessOffsets || w.namelessOffsets
		for o, n := range w.origins {
			all.origins.add(o, n)
		}
		for key, a := range w.accounts {
			if first := all.accounts[key]; first != nil {
				first.others = append(first.others, a)
			} else {
				all.accounts[key] = a
			}
		}
		for v, n := range w.verdicts {
			v.account = all.accounts[v.account.accountKey]
			all.verdicts.add(v, n)
		}
		*w = worker{}
	}
	return &all
}

// stats returns how well the branches of all workers fit the code.
func (a *account) stats() lbr.Stats {
	sum := a.branches.Stats()
	for _, other := range a.others {
		s := other.branches.Stats()
		sum.Sources, sum.FalseSources = sat.Add(sum.Sources, s.Sources), sat.Add(sum.FalseSources, s.FalseSources)
		sum.Jumps = sat.Add(sum.Jumps, s.Jumps)
		sum.Ranges, sum.BadRanges = sat.Add(sum.Ranges, s.Ranges), sat.Add(sum.BadRanges, s.BadRanges)
	}
	return sum
}

// moveTo adds the counts of all workers to dst, and frees their tables.
func (a *account) moveTo(dst *lbr.Counts, byAddress bool) error {
	parts := append([]*account{a}, a.others...)
	counts := make([]*lbr.Counts, len(parts))
	var group sync.WaitGroup
	for i, part := range parts {
		counter := part.branches
		if byAddress {
			counter = part.addresses
		}
		part.branches, part.addresses = nil, nil
		group.Go(func() { counts[i] = counter.Snapshot() })
	}
	group.Wait()
	for _, more := range counts {
		if dst.Len() == 0 {
			*dst = *more // which spares a copy
		} else if err := dst.Merge(more); err != nil {
			return err
		}
	}
	return nil
}
