package profgen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// settle decides, with the whole recording read, which event and which claims
// hold, and enters every sample in every target's ledger.
func (p *pass) settle(t *tallies) error {
	r := p.run
	p.noteDamage(t)
	for _, known := range p.registry.files {
		if id, late := p.lateIDs[known.file.Path]; late && known.file.BuildID.IsZero() {
			known.file.BuildID = id
		}
	}
	r.holdings.add(t)
	r.holdings.samples = sat.Add(r.holdings.samples, p.info().GuestSamples)
	r.holdings.lost = sat.Add(r.holdings.lost, p.lost)
	chosen, err := p.chooseEvent(t.origins)
	if err != nil {
		return err
	}
	if chosen.event == nil || chosen.byAddress {
		// The samples beside a trace are not what was meant to be recorded.
		if err := p.info().TraceErr(); err != nil && r.opts.Event == "" && len(r.targets) > 0 {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}

	skipped := tally[Reason]{Malformed: t.malformed, InGuest: p.info().GuestSamples}
	homes := make(tally[*mmap.File])
	for o, n := range t.origins {
		switch {
		case o.excluded:
			skipped.add(OtherProcess, n)
		case o.event != chosen.event:
			skipped.add(OtherEvent, n)
		default:
			homes.add(o.file, n)
		}
	}
	verdicts := make(map[*account]tally[verdict])
	for v, n := range t.verdicts {
		if a := v.account; a.event == chosen.event {
			if verdicts[a] == nil {
				verdicts[a] = make(tally[verdict])
			}
			verdicts[a][v] = n
		}
	}
	accounts := slices.SortedFunc(maps.Keys(verdicts), func(a, b *account) int {
		return cmp.Or(compareFiles(a.claim.file, b.claim.file), cmp.Compare(a.claim.ground, b.claim.ground))
	})
	for _, target := range r.targets {
		left := maps.Clone(homes)
		for _, a := range accounts {
			if a.claim.target == target {
				if err := p.settleAccount(a, verdicts[a], chosen, left); err != nil {
					return err
				}
			}
		}
		for reason, n := range skipped {
			target.drop(reason, n)
		}
		p.settleRest(target, chosen, left)
	}
	return nil
}

// settleAccount enters a claim's samples, and takes them from those left.
func (p *pass) settleAccount(a *account, verdicts tally[verdict], chosen choice, left tally[*mmap.File]) error {
	t := a.claim.target
	stats := a.stats()
	reasons := make(tally[Reason])
	for v, n := range verdicts {
		reasons.add(v.reason(chosen), n)
	}
	if !p.stands(a.claim, stats) {
		return nil
	}
	misfit := p.misfit(a.claim, stats, reasons)
	if misfit == "" && !chosen.byAddress {
		if err := p.checkUnfiltered(a, stats); err != nil {
			return err
		}
	}
	for v, n := range verdicts {
		reason := v.reason(chosen)
		if reason == elsewhere && misfit == "" {
			if v.home == nil || *v.home != a.claim.file {
				continue
			}
			reason = InStub
		}
		left[v.home] = sat.Sub(left[v.home], n)
		if misfit != "" {
			reason = Mismatch
		}
		t.drop(reason, n)
	}
	if misfit != "" {
		t.misfits = append(t.misfits, misfit)
		return nil
	}
	if chosen.byAddress && p.run.opts.RequireBranches {
		return nil
	}
	l := t.lotOf(chosen)
	if !chosen.byAddress && l.used > 0 && l.counts.HasContexts() != (chosen.event.HasStacks && !p.run.opts.IgnoreStacks) {
		t.note("only some recordings have call stacks, so the samples of the others have no callers; --ignore-stack-samples gives a flat profile")
	}
	l.used = sat.Add(l.used, reasons[used])
	l.matches.add(MatchedFile{Path: a.claim.file.Path, Ground: a.claim.ground}, reasons[used])
	if !chosen.byAddress {
		l.ranges, l.badRanges = sat.Add(l.ranges, stats.Ranges), sat.Add(l.badRanges, stats.BadRanges)
	}
	return a.moveTo(&l.counts, chosen.byAddress)
}

func (v verdict) reason(chosen choice) Reason {
	if chosen.byAddress {
		return v.byAddress
	}
	return v.byBranches
}

// settleRest enters the samples that gave the target nothing, by where they
// were taken.
func (p *pass) settleRest(t *target, chosen choice, left tally[*mmap.File]) {
	for file, n := range left {
		switch {
		case n == 0:
		case file == nil || file.Path == linkPath:
			t.drop(NoMapping, n)
			if p.info().Format == perf.Text && p.hasMaps(t) && !p.forks && n > chosen.samples/10 {
				t.note(p.name + " has no fork events, so a child process has no mappings; print it with perf script --show-task-events")
			}
		case p.run.opts.Match == nil && t.match(*file) == mmap.OtherBuild:
			t.drop(OtherBuild, n)
			t.otherBuilds = append(t.otherBuilds, *file)
		case p.lateIDs[file.Path].Matches(t.id()) && t.match(mmap.File{Path: file.Path}) == mmap.NoMatch:
			t.note(fmt.Sprintf("%s in %s has the binary's build id, but that came after its samples; read the recording from a plain file", file.Path, p.name))
		case p.run.opts.Match == nil && t.match(*file) == mmap.ByName:
			t.note(file.Path + " has no build id, and was taken for another of the binaries; give each in a run of its own")
		}
	}
	if !p.hasMaps(t) && len(left) > 0 && t.lots == nil {
		t.note(p.name + " has no mmap events; print text with perf script --show-mmap-events --show-task-events")
	}
}
