package sampleprof

import (
	"errors"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// winningChecksums has, by the GUID of a name, the checksums that the first input
// with that function gave it. There are several only where different functions
// share a name.
//
// [Profile.Merge] compares checksums only where two copies of a function meet. But
// two builds inline differently, so an old version would live on in a blend, in the
// contexts and inlinees that the new build lacks.
type winningChecksums map[uint64][]uint64

// removeLosers removes from p each copy of a function that an earlier profile had
// in another version, and returns a [ChecksumError] for each such function. It
// then notes the checksums of p.
func (w winningChecksums) removeLosers(p *Profile) error {
	r := loserRemover{winners: w, guid: memoize(p.guid), reported: make(map[string]bool)}
	p.remove(&p.roots, func(f *Function) bool {
		if r.loses(f) {
			return true
		}
		r.removeInlinees(f)
		return false
	})
	for top := range p.Functions() {
		top.walk(func(f *Function) {
			guid := r.guid(f.name)
			if f.Checksum != 0 && !slices.Contains(w[guid], f.Checksum) {
				w[guid] = append(w[guid], f.Checksum)
			}
		})
	}
	return errors.Join(r.mismatches...)
}

type loserRemover struct {
	winners    winningChecksums
	guid       func(name string) uint64
	reported   map[string]bool
	mismatches []error
}

func (r *loserRemover) loses(f *Function) bool {
	winners := r.winners[r.guid(f.name)]
	if f.Checksum == 0 || len(winners) == 0 || slices.Contains(winners, f.Checksum) {
		return false
	}
	if !r.reported[f.name] {
		r.reported[f.name] = true
		r.mismatches = append(r.mismatches, &ChecksumError{
			Function: f.name, Context: f.Context(), Kept: winners[0], LeftOut: f.Checksum,
		})
	}
	return true
}

// removeInlinees removes the losers at any depth below f, and returns what that
// took from its total.
func (r *loserRemover) removeInlinees(f *Function) (lost uint64) {
	f.inlinees.DeleteFunc(func(in inlinee) bool {
		if r.loses(in.fn) {
			lost = sat.Add(lost, in.fn.Total)
			return true
		}
		lost = sat.Add(lost, r.removeInlinees(in.fn))
		return false
	})
	f.Total = sat.Sub(f.Total, lost)
	return lost
}
