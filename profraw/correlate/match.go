package correlate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/profraw"
)

// maxListed is how many files an error describes.
const maxListed = 3

// A query is all that matters of a profile in finding its records.
type query struct {
	layout
	id          profraw.BinaryID // empty if it has none
	pointerSize int
	order       byteorder.Order

	countersSize, bitmapSize uint64

	isCountersOnly bool
	needsDebugInfo bool
	numFunctions   int // that it has of its own
}

func (b *Binaries) newQuery(p *profraw.Profile) query {
	countersSize, bitmapSize := p.SectionSizes()
	q := query{
		layout:         layout{version: cmp.Or(p.Version, profraw.DefaultVersion), counterSize: 8},
		pointerSize:    cmp.Or(p.PointerSize, 8),
		order:          byteorder.Order(p.BigEndian),
		countersSize:   uint64(countersSize),
		bitmapSize:     uint64(bitmapSize),
		isCountersOnly: p.Uncorrelated != nil,
		needsDebugInfo: p.Flags&profraw.DebugCorrelate != 0,
		numFunctions:   len(p.Functions),
	}
	if p.Flags&profraw.ByteCoverage != 0 {
		q.counterSize = 1
	}
	// A program can have several notes with an id. Any that is known will do.
	for _, id := range p.BinaryIDs {
		if q.id == "" || b.byID[q.id] == nil && b.byID[id] != nil {
			q.id = id
		}
	}
	return q
}

// ownBytes returns how much of the counters section p's own functions take.
func ownBytes(p *profraw.Profile, counterSize uint64) (n uint64) {
	const timestampSize = 8
	for i := range p.Functions {
		n += uint64(len(p.Functions[i].Counters)) * counterSize
		if p.Flags&profraw.Temporal != 0 {
			n += timestampSize
		}
	}
	return n
}

// misfit says why a binary cannot have written the profile, or returns "".
func (q query) misfit(bin *binary) string {
	// The runtime writes whole counters.
	countersSize := (bin.Counters.Size + q.counterSize - 1) / q.counterSize * q.counterSize
	// The linker of a PE file may have merged its bitmap into another section.
	isBitmapKnown := bin.Format != filetype.PE || bin.Bitmap.Size > 0
	switch {
	case q.id != "" && bin.id() == "":
		return "has no build id"
	case q.id != "" && bin.id() != q.id:
		return fmt.Sprintf("has build id %v", bin.id())
	case bin.PointerSize != q.pointerSize:
		return fmt.Sprintf("is a %d-bit program and the profile is not", 8*bin.PointerSize)
	case bin.Order != q.order:
		return "has another byte order than the profile"
	case countersSize != q.countersSize:
		return fmt.Sprintf("has %d bytes of counters where the profile has %d", countersSize, q.countersSize)
	case isBitmapKnown && bin.Bitmap.Size != q.bitmapSize:
		return fmt.Sprintf("has %d bytes of bitmap where the profile has %d", bin.Bitmap.Size, q.bitmapSize)
	}
	return ""
}

// candidates returns the files that may have written the profile, if they fit it.
func (b *Binaries) candidates(q query) []*binary {
	if q.id == "" {
		return b.named
	}
	return b.byID[q.id]
}

// builds returns the files that fit the profile, with those of one build id together.
func (b *Binaries) builds(q query) (builds [][]*binary) {
	for _, bin := range b.candidates(q) {
		if q.misfit(bin) != "" {
			continue
		}
		i := slices.IndexFunc(builds, func(files []*binary) bool { return files[0].id() == bin.id() })
		if i < 0 || bin.id() == "" {
			builds = append(builds, []*binary{bin})
		} else {
			builds[i] = append(builds[i], bin)
		}
	}
	return builds
}

// answer does the work of [Binaries.Records].
func (b *Binaries) answer(q query) ([]profraw.Record, error) {
	var records []profraw.Record
	var chosen *binary
	var lack error
	for _, files := range b.builds(q) {
		found, err := q.records(files)
		switch {
		case errors.Is(err, errNoRecords):
			lack = cmp.Or(lack, err) // it may be the stripped copy of another
		case err != nil:
			return nil, err
		case chosen == nil:
			records = found
			chosen = files[0]
		case !slices.Equal(found, records):
			return nil, fmt.Errorf("%w: it has no build id, and both %s and %s have its %d bytes of counters; "+
				"give only one of them, or link with --build-id",
				ErrNoBinary, chosen.name, files[0].name, q.countersSize)
		}
	}
	switch {
	case chosen != nil || !q.isCountersOnly:
		return records, nil
	case lack != nil:
		return nil, lack
	}
	return nil, b.noBinary(q)
}

// noBinary returns the error for a profile that no binary fits.
func (b *Binaries) noBinary(q query) error {
	facts := []string{fmt.Sprintf("it was written by the one with build id %v", q.id)}
	if q.id == "" {
		facts[0] = "it has no build id (link with --build-id), so its binary must be named itself, not by its directory"
	}
	nearest := b.candidates(q)
	if len(nearest) == 0 {
		nearest = b.named
	}
	listed := nearest[:min(len(nearest), maxListed)]
	for _, bin := range listed {
		facts = append(facts, bin.name+" "+q.misfit(bin))
	}
	switch {
	case b.count == 0:
		facts = append(facts, "no instrumented binary was found")
	case b.count > len(listed):
		facts = append(facts, fmt.Sprintf("instrumented binaries found: %d", b.count))
	}
	if b.unreadable != nil {
		facts = append(facts, "the search passed over "+b.unreadable.Error())
	}
	return fmt.Errorf("%w: %s", ErrNoBinary, strings.Join(facts, "; "))
}
