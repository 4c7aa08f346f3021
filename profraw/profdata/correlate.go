package profdata

import (
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/profraw"
)

// A RecordSource knows the functions of counters-only profiles.
// [github.com/pgokit/pgokit/profraw/correlate.Binaries] is one.
type RecordSource interface {
	// Records returns what [profraw.Profile.Correlate] needs for p, or nil if p
	// has all of its functions. It must be safe for concurrent use, and must not
	// keep p.
	Records(p *profraw.Profile) ([]profraw.Record, error)
}

// correlate returns a module with the functions that only its binary describes.
// It notes the counts that belong to no function even then.
func (v *rawView) correlate(module *profraw.Profile) (*profraw.Profile, error) {
	var records []profraw.Record
	if v.opts.Binaries != nil {
		var err error
		records, err = v.opts.Binaries.Records(module)
		if err != nil {
			return nil, err
		}
	}
	if len(records) == 0 && module.Uncorrelated != nil {
		return nil, errCountersOnly
	}
	if len(records) == 0 && ownsAllCounters(module) {
		return module, nil
	}
	full, unclaimed, err := module.Correlate(records)
	if err != nil || unclaimed == 0 {
		return full, err
	}
	advice := adviseOnUnclaimed(module, records)
	v.Omissions = append(v.Omissions, Omission{
		Kind:   UnclaimedCounts,
		Detail: fmt.Sprintf("%d counts belong to no known function, and are left out; %s", unclaimed, advice),
	})
	return full, nil
}

// adviseOnUnclaimed says why some of a module's counts may have none of the records.
func adviseOnUnclaimed(module *profraw.Profile, records []profraw.Record) string {
	_, bitmapSize := module.SectionSizes()
	hasBitmap := func(r profraw.Record) bool { return r.BitmapSize > 0 }
	switch {
	case len(records) == 0:
		return "if a part of the program was built with -profile-correlate, give its binary with ReadOptions.Binaries"
	case bitmapSize > 0 && !slices.ContainsFunc(records, hasBitmap):
		return "the binary describes no MC/DC bitmap, as debug information does not before LLVM 23; " +
			"build with -profile-correlate=binary"
	}
	return "build every object with -g, or with -profile-correlate=binary"
}

// ownsAllCounters reports whether a module's functions plainly account for its
// whole section of counters, as they do in most programs.
func ownsAllCounters(module *profraw.Profile) bool {
	const counterSize = 8
	unowned, _ := module.SectionSizes()
	for i := range module.Functions {
		unowned -= counterSize * int64(len(module.Functions[i].Counters))
	}
	return unowned == 0 && module.Flags&profraw.ByteCoverage == 0
}
