package profraw

import "slices"

// A Record says which of a profile's counters belong to a function. A program
// built with -profile-correlate leaves these in its binary, where package
// [github.com/pgokit/pgokit/profraw/correlate] finds them. It is plain
// data, and comparable.
type Record struct {
	_ struct{}

	Name string
	Hash uint64

	// CounterOffset is where the function's counters begin, in bytes from the
	// start of the counters section.
	CounterOffset uint64

	// NumCounters is the compiler's number. In a [Temporal] profile it includes
	// the timestamp, as one counter or as eight with [ByteCoverage].
	NumCounters uint32

	// BitmapOffset and BitmapSize place the function's MC/DC bitmap in the bitmap
	// section, in bytes. The offset is not used if the size is 0.
	BitmapOffset uint64
	BitmapSize   uint32
}

// SectionSizes returns the sizes in bytes of the two sections that a [Record] points into.
// They are the sections in p.Uncorrelated, or else those of the file that p was read from.
// For any other profile both sizes are 0.
func (p *Profile) SectionSizes() (counters, bitmap int64) {
	switch {
	case p.Uncorrelated != nil:
		counterSize := int64(format{flags: p.Flags}.counterSize())
		return int64(len(p.Uncorrelated.Counters)) * counterSize, int64(len(p.Uncorrelated.Bitmap))
	case p.source != nil:
		whole := p.source.wholeSections()
		return int64(len(whole.counters)), int64(len(whole.bitmap))
	}
	return 0, 0
}

// Correlate gives a counters-only profile its functions. It returns an ordinary profile
// that has p's own functions, and then one for each of the records, in order. The result
// has no [DebugCorrelate] flag and no Uncorrelated. Correlate does not change p, but the
// two share their counts, so the result is valid only as long as p is.
//
// It also completes a profile that has some functions, because only a part of the program
// was built with -profile-correlate. A record is passed over if its counters already belong
// to a function of p or to an earlier record.
//
// The result unclaimed is the number of counters and bitmap bytes that the program has
// changed but that belong to no function, as when an object file was built without -g. What
// they counted is lost. Call Correlate with no records to learn only that number.
//
// A record that does not fit the profile gives [ErrMalformed].
func (p *Profile) Correlate(records []Record) (full *Profile, unclaimed int, err error) {
	if err := p.Flags.Check(); err != nil {
		return nil, 0, err
	}
	pool, err := newCountPool(p, records)
	if err != nil {
		return nil, 0, err
	}
	full = new(*p)
	full.Flags &^= DebugCorrelate
	full.Uncorrelated = nil
	full.source = nil
	full.Functions = slices.Grow(slices.Clip(p.Functions), len(records))
	for i := range records {
		r := &records[i]
		if pool.isTaken(r.CounterOffset) {
			continue
		}
		full.Functions = append(full.Functions, Function{Name: r.Name, Hash: r.Hash})
		if problem := pool.take(r, &full.Functions[len(full.Functions)-1]); problem != "" {
			return nil, 0, invalidf("the record of function %q %s", r.Name, problem)
		}
	}
	return full, pool.unclaimed(), nil
}
