package count

import (
	"slices"
	"sync"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/stacks"
)

// matchCounters are one worker's counts of one event under one candidate.
type matchCounters struct {
	countersKey
	branches, addresses *lbr.Counter
	// The sums of the periods of the samples that were counted in each way.
	branchPeriods, addressPeriods uint64
	// wrongPath is the number of entries that the recording marks as only speculated.
	wrongPath uint64

	// hasLines remembers whether an address has debug information. It is nil if a
	// sample is of use without.
	hasLines map[uint64]bool

	aligner *stacks.Aligner
	// detail is nil unless the candidate needs it.
	detail *detail

	others []*matchCounters // of the other workers, once their tallies are merged
}

// codeWithStubs is a binary's code as its samples are judged by it. A jump in the
// PLT is external code, but no sign of another build.
type codeWithStubs struct{ *elfload.File }

var _ lbr.Verifier = codeWithStubs{}

func (c codeWithStubs) IsBranch(vaddr uint64) bool { return c.File.IsBranch(vaddr) || c.IsStub(vaddr) }

func newMatchCounters(key countersKey, config *Config) *matchCounters {
	file := key.candidate.Binary.File
	code := codeWithStubs{file}
	hasStacks := key.event.HasStacks || key.event.BranchFilter&perf.BranchCallStack != 0
	contexts := hasStacks && !config.IgnoreStacks
	c := &matchCounters{
		countersKey: key,
		branches: lbr.NewCounter(code, &lbr.Options{
			Contexts:       contexts && !config.FlatBranches,
			Filtered:       !key.event.GivesRanges(),
			KeepImpossible: config.AllowMismatch,
			// With no contexts at stake, it does not matter where a stack may lack a frame.
			ExactStacks: config.FlatBranches,
		}),
		aligner: stacks.NewAligner(file),
	}
	if key.candidate.NeedsDetail() {
		c.detail = newDetail(file)
	}
	if !config.RequireBranches {
		// Sampled addresses keep their stacks even in a prologue, since the skipped
		// caller is put back later.
		c.addresses = lbr.NewCounter(code, &lbr.Options{
			Contexts: contexts, ExactStacks: true, AddressesOnly: true, MaxStackFrames: config.MaxStackFrames,
		})
	}
	if config.NeedsLines != nil && config.NeedsLines(file) {
		c.hasLines = make(map[uint64]bool)
	}
	return c
}

// add counts a sample, given also in the binary's addresses. One that gives no
// range is counted in both ways.
func (c *matchCounters) add(s *perf.Sample, translated *translatedSample, takenIn *mmap.File) outcome {
	result := outcome{counters: c, takenIn: takenIn, byBranches: NoBranches, byAddress: NoBranches}
	if len(s.Branches) > 0 {
		result.byBranches = c.addBranches(s, translated)
	} else if translated.ip == lbr.External {
		result.byBranches = ranElsewhere
	}
	c.wrongPath = sat.Add(c.wrongPath, sat.Mul(uint64(max(s.WrongPathEntries, 0)), s.Repeat))
	if c.detail != nil {
		c.detail.add(translated)
	}
	givesRanges := len(s.Branches) >= entriesForRange && s.Event.GivesRanges()
	if c.addresses != nil && !givesRanges {
		result.byAddress = c.addAddress(s, translated)
	}
	if result.byBranches == used {
		c.branchPeriods = sat.Add(c.branchPeriods, sat.Mul(s.Period, s.Repeat))
	}
	if result.byAddress == used || result.byAddress == NoDebugInfo {
		c.addressPeriods = sat.Add(c.addressPeriods, sat.Mul(s.Period, s.Repeat))
	}
	return result
}

func (c *matchCounters) addBranches(s *perf.Sample, translated *translatedSample) Reason {
	sample := lbr.Sample{Branches: translated.branches, Mispredicted: s.Mispredicted, Weight: s.Repeat}
	if len(s.Stack) > 0 && s.Event.GivesRanges() {
		sample.Stack = c.ownFrames(s, translated)
		if target := sample.Branches[0].To; s.IP != s.Stack[0] && target != lbr.External {
			walkedAt := sample.Stack[0]
			sample.Stack = c.aligner.Align(target, sample.Stack)
			if walkedAt != lbr.External {
				sample.Stack[0] = walkedAt // It tells whether the walk can be trusted.
			}
		}
	}
	reason := reasonOf(c.branches.Add(sample))
	if reason == used && !slices.ContainsFunc(sample.Branches, c.branchReachesProfile) {
		return NoDebugInfo
	}
	return reason
}

// ownFrames returns a sample's call stack, without the kernel's frames above those of a program.
func (c *matchCounters) ownFrames(s *perf.Sample, translated *translatedSample) []uint64 {
	if c.candidate.Binary.Kernel {
		return translated.stack
	}
	return translated.stack[stacks.KernelFrames(s.Stack):]
}

func (c *matchCounters) addAddress(s *perf.Sample, translated *translatedSample) Reason {
	leaf := translated.ip
	stack := translated.stack
	if stack[0] != leaf {
		stack = c.aligner.Align(leaf, c.ownFrames(s, translated))
	}
	reason := reasonOf(c.addresses.Add(lbr.Sample{Stack: stack, Weight: sat.Mul(s.Period, s.Repeat)}))
	switch {
	case reason == used && !c.reachesProfile(leaf):
		return NoDebugInfo
	case reason == ranElsewhere && leaf != lbr.External && !c.candidate.Binary.File.IsStub(leaf):
		return BadAddress
	}
	return reason
}

func reasonOf(outcome lbr.Outcome) Reason {
	switch outcome {
	case lbr.Counted:
		return used
	case lbr.Outside:
		return ranElsewhere
	case lbr.InPrologue:
		return InPrologue
	case lbr.BadEntries:
		return BadEntries
	default:
		return BadRanges
	}
}

func (c *matchCounters) branchReachesProfile(b lbr.Branch) bool {
	return c.reachesProfile(b.To) || c.reachesProfile(b.From)
}

// reachesProfile reports whether a count at vaddr would reach the profile.
func (c *matchCounters) reachesProfile(vaddr uint64) bool {
	if c.hasLines == nil {
		return true
	}
	if vaddr == lbr.External {
		return false
	}
	has, known := c.hasLines[vaddr]
	if !known {
		fn, err := c.candidate.Binary.File.FuncAt(vaddr)
		has = fn != nil || err != nil // Symbolizing will meet the error, and return it.
		c.hasLines[vaddr] = has
	}
	return has
}

// stats returns how well the branches of all workers fit the code.
func (c *matchCounters) stats() lbr.Stats {
	sum := c.branches.Stats()
	for _, other := range c.others {
		addStats(&sum, other.branches.Stats())
	}
	return sum
}

func addStats(sum *lbr.Stats, more lbr.Stats) {
	sum.Sources = sat.Add(sum.Sources, more.Sources)
	sum.FalseSources = sat.Add(sum.FalseSources, more.FalseSources)
	sum.Jumps = sat.Add(sum.Jumps, more.Jumps)
	sum.Ranges = sat.Add(sum.Ranges, more.Ranges)
	sum.BadRanges = sat.Add(sum.BadRanges, more.BadRanges)
	sum.Repeated = sat.Add(sum.Repeated, more.Repeated)
	sum.Impossible = sat.Add(sum.Impossible, more.Impossible)
	sum.Doubtful = sat.Add(sum.Doubtful, more.Doubtful)
}

// periods returns the sum of the periods of the samples in all workers' counts.
func (c *matchCounters) periods(byAddress bool) uint64 {
	var sum uint64
	for _, w := range c.workers() {
		if byAddress {
			sum = sat.Add(sum, w.addressPeriods)
		} else {
			sum = sat.Add(sum, w.branchPeriods)
		}
	}
	return sum
}

func (c *matchCounters) workers() []*matchCounters { return append([]*matchCounters{c}, c.others...) }

// take returns the counts of each worker, and frees their tables.
func (c *matchCounters) take(byAddress bool) []*lbr.Counts {
	workers := c.workers()
	counts := make([]*lbr.Counts, len(workers))
	var group sync.WaitGroup
	for i, w := range workers {
		counter := w.branches
		if byAddress {
			counter = w.addresses
		}
		w.branches, w.addresses = nil, nil
		group.Go(func() { counts[i] = counter.Snapshot() })
	}
	group.Wait()
	return counts
}
