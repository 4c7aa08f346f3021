package profgen

import (
	"debug/elf"
	"fmt"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
)

// stands reports whether a claim is still to be considered. A guess needs
// evidence: nothing better, and branch sources that really are branches.
func (p *pass) stands(c *claim, stats lbr.Stats) bool {
	proven := stats.Sources > 0 && stats.FalseSources <= stats.Sources/4
	late, t := p.lateIDs[c.file.Path], c.target
	switch {
	case c.awaited:
		return !p.named[t] && late.Matches(t.id())
	case c.ground == ByLinkAddress:
		return proven && !p.hasMaps(t)
	case c.ground == ByPlace:
		return late.Matches(t.id()) || proven && !p.named[t] && (late.IsZero() || t.id().IsZero())
	case c.ground == ByName:
		return t.match(mmap.File{Path: c.file.Path, BuildID: late}) != mmap.OtherBuild
	}
	return true
}

// misfit says how the samples of a file without a build id contradict the
// binary's code, or returns "". Lesser doubts become notes.
func (p *pass) misfit(c *claim, stats lbr.Stats, reasons tally[Reason]) string {
	t := c.target
	if c.ground == ByBuildID || p.run.opts.AllowMismatch || p.lateIDs[c.file.Path].Matches(t.id()) {
		return ""
	}
	bad, all, what := stats.FalseSources, stats.Sources, "branch sources are no branch instructions"
	if all == 0 {
		bad, what = reasons[BadAddress], "sampled addresses begin no instruction"
		all = sat.Add(bad, sat.Add(reasons[used], reasons[NoDebugInfo]))
		if t.bin.Machine() == elf.EM_AARCH64 { // where any address begins one
			t.note(c.file.Path + " was recorded with neither a build id nor branches, so nothing shows whether it is this build")
		}
	}
	misfit := fmt.Sprintf("in %s of %s, %d of %d %s", c.file.Path, p.name, bad, all, what)
	if bad > all/2 {
		return misfit
	}
	if bad > all/20 {
		t.note(misfit + "; some samples may be of another build")
	}
	return ""
}

// checkUnfiltered refuses branch stacks that lack so many branches that they
// must have been filtered, where the recording does not say. The ranges that
// seem possible would be wrong too.
func (p *pass) checkUnfiltered(a *account, stats lbr.Stats) error {
	const enough = 100
	all := sat.Add(stats.Ranges, stats.BadRanges)
	if a.event.BranchFilter != 0 || p.run.opts.AllowMismatch || all < enough || stats.BadRanges < all/4 && stats.Jumps > 0 {
		return nil
	}
	return fmt.Errorf("%w: %s has %d jumps among %d branches, and %s of its ranges cannot have run, so it seems to be filtered; "+
		"state the filter, as in --branch-filter=any_call, or --branch-filter=any if there was none",
		ErrNoBranches, p.name, stats.Jumps, stats.Sources, percent(stats.BadRanges, all))
}
