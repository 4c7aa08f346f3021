package profgen

import "github.com/pgokit/pgokit/mmap"

// noteDamage passes on what the reader had to put up with.
func (p *pass) noteDamage(t *tallies) {
	info, r := p.info(), p.run
	if info.Truncated {
		r.note("%s is cut short, as when its recorder is killed; its whole records were used", p.name)
	}
	for _, damage := range []struct {
		n    uint64
		what string
	}{
		{t.malformed, "samples could not be decoded"},
		{info.SkippedLines, "stray lines were skipped"},
		{info.UnknownRecords, "records of unknown kinds were skipped"},
		{info.LateRecords, "records were too far out of time order to be put back"},
		{info.GuestSamples, "samples of virtual machines were skipped"},
		{p.lost, "samples were lost by the kernel; record with a larger buffer (-m) or a lower rate"},
	} {
		if damage.n > 0 {
			r.note("%s: %d %s", p.name, damage.n, damage.what)
		}
	}
	if len(r.opts.PIDs) > 0 {
		for o := range t.origins {
			if o.pid == mmap.AnyPID {
				r.note("%s has samples without a pid, which were read by the chosen process's mappings, whoever took them; print it with perf script -F +pid", p.name)
			}
		}
	}
	if t.namelessOffsets {
		r.note("%s gives call-stack frames as offsets into unnamed files, which had to be guessed; print it with perf script -F +dso", p.name)
	}
}
