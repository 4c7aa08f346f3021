package profraw

import (
	"fmt"
	"slices"
)

// A countPool hands out the counts of a profile to its functions.
type countPool struct {
	format
	counters []uint64 // the whole section, as in Profile.Uncorrelated
	bitmap   []byte
	original []byte // the counters section as it was read, if it was

	// skew is the offset of the first counter. On Windows that is 7, since the runtime
	// writes from the second byte of an aligned section on.
	skew uint64

	takenCounters, takenBitmap []bool // which belong to a function
}

func newCountPool(p *Profile, records []Record) (*countPool, error) {
	f, err := newFormat(p.Version, p.Flags, p.PointerSize, p.BigEndian)
	if err != nil {
		return nil, err
	}
	whole := p.Uncorrelated
	hasOwnRecords := whole == nil && p.source != nil
	switch {
	case hasOwnRecords:
		f = p.source.format
		whole = new(Function)
		new(Decoder).load(whole, f, new(p.source.wholeSections()))
	case whole == nil:
		whole = new(Function)
	case len(whole.UniformCounters) > 0:
		return nil, fmt.Errorf("%w: the uniform counters of GPU code cannot be correlated", ErrUnsupported)
	}
	pool := &countPool{format: f, counters: whole.Counters, bitmap: whole.Bitmap}
	if hasOwnRecords && p.source.numRecords() > 0 {
		var first record
		p.source.record(0, &first)
		pool.align(first.counters.offset)
	} else if len(records) > 0 {
		pool.align(records[0].CounterOffset)
	}
	pool.takenCounters = make([]bool, len(pool.counters))
	pool.takenBitmap = make([]bool, len(pool.bitmap))
	if p.source != nil {
		pool.original = p.source.parts[CountersSection].data
	}
	if hasOwnRecords {
		pool.takeOwn(p.source)
	}
	return pool, nil
}

// align cuts the section into counters anew, if none begins at the given offset.
func (pool *countPool) align(offset uint64) {
	pool.skew = offset % uint64(pool.counterSize())
	if pool.skew == 0 || len(pool.counters) == 0 {
		return
	}
	section := pool.order.AppendUint64s(nil, pool.counters...)
	pool.counters = make([]uint64, len(pool.counters)-1)
	pool.order.Uint64s(pool.counters, section[pool.skew:])
}

// takeOwn sets aside the counts that the image has records for. Reading has checked those.
func (pool *countPool) takeOwn(img *image) {
	var r record
	for i := range img.numRecords() {
		img.record(i, &r)
		taken := pool.takenCounters[r.counters.offset/uint64(pool.counterSize()):]
		mark(taken[:min(len(taken), int(r.numCounters))]) // in case the records differ in their skew
		if r.bitmapSize > 0 {
			mark(pool.takenBitmap[r.bitmap.offset:][:r.bitmapSize])
		}
	}
}

// mark sets all of taken, and reports whether none was set before.
func mark(taken []bool) (wasFree bool) {
	wasFree = !slices.Contains(taken, true)
	for i := range taken {
		taken[i] = true
	}
	return wasFree
}

func (pool *countPool) isTaken(offset uint64) bool {
	i := offset / uint64(pool.counterSize())
	return i < uint64(len(pool.takenCounters)) && pool.takenCounters[i]
}

// take gives fn the counts that r points to, or says what is wrong with r.
func (pool *countPool) take(r *Record, fn *Function) (problem string) {
	unit := uint64(pool.counterSize())
	size := uint64(r.NumCounters) * unit
	end := pool.skew + uint64(len(pool.counters))*unit
	switch {
	case r.Name == "":
		return "has no name"
	case size <= uint64(pool.timestampSize()):
		return "has no counters"
	case r.CounterOffset > end || size > end-r.CounterOffset:
		return overrun(CountersSection, r.CounterOffset, size, end)
	case r.CounterOffset%unit != pool.skew:
		return "begins in the middle of a counter"
	}
	first := int(r.CounterOffset / unit)
	if !mark(pool.takenCounters[first:][:r.NumCounters]) {
		return "has some of the counters of another function"
	}
	fn.Counters = slices.Clip(pool.counters[first:][:r.NumCounters])
	if pool.flags&Temporal != 0 {
		fn.Timestamp = pool.timestamp(first)
		fn.Counters = fn.Counters[pool.timestampSize()/pool.counterSize():]
	}
	if r.BitmapSize == 0 {
		return ""
	}
	size = uint64(r.BitmapSize)
	end = uint64(len(pool.bitmap))
	if r.BitmapOffset > end || size > end-r.BitmapOffset {
		return overrun(BitmapSection, r.BitmapOffset, size, end)
	}
	if !mark(pool.takenBitmap[r.BitmapOffset:][:size]) {
		return "has some of the bitmap of another function"
	}
	fn.Bitmap = slices.Clip(pool.bitmap[r.BitmapOffset:][:size])
	return ""
}

// timestamp returns the one that begins with the i'th counter.
func (pool *countPool) timestamp(i int) uint64 {
	if pool.flags&ByteCoverage == 0 {
		return pool.counters[i]
	}
	// Reading has reduced each byte to 0 or 1. Take the bytes that writing would give.
	var stamp [8]byte
	copy(stamp[:], pool.original[min(i, len(pool.original)):])
	pool.store(&Function{Counters: pool.counters[i:][:len(stamp)]}, counts{counters: stamp[:]})
	return pool.order.Uint64(stamp[:])
}

// unclaimed returns how many counters and bitmap bytes are in use and not taken.
func (pool *countPool) unclaimed() (n int) {
	for i, count := range pool.counters {
		if count != 0 && !pool.takenCounters[i] && !pool.isPadding(i) {
			n++
		}
	}
	for i, bits := range pool.bitmap {
		if bits != 0 && !pool.takenBitmap[i] {
			n++
		}
	}
	return n
}

// isPadding reports whether the i'th counter, which is in use and not taken, is one of
// the zeros that align a timestamp. With single-byte counters they look like blocks that
// ran. But they fill up a word whose start belongs to a function, or to a discarded copy
// of one, whose bytes are all as the compiler left them.
func (pool *countPool) isPadding(i int) bool {
	if pool.flags&ByteCoverage == 0 || pool.flags&Temporal == 0 {
		return false
	}
	const untouched = 0xff
	start := i - i%pool.timestampSize()
	for j := i - 1; j >= start; j-- {
		switch {
		case pool.takenCounters[j]:
			return true
		case pool.counters[j] == 0:
			return j >= len(pool.original) || pool.original[j] == untouched
		}
	}
	return false
}
