package correlate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate/internal/objfile"
	"github.com/pgokit/pgokit/profraw/correlate/internal/probes"
)

var errNoRecords = fmt.Errorf("%w: it does not describe its counters", objfile.ErrUnsupported)

// records returns the records in the files of one build. Each file may have a part of
// them: stripping moves the debug information out, and may leave the rest.
func (q query) records(files []*binary) ([]profraw.Record, error) {
	var all []profraw.Record
	var lack error
	hasDebugInfo := false
	for _, bin := range files {
		c, err := bin.contents(q.layout)
		if err != nil {
			return nil, err
		}
		lack = cmp.Or(lack, fmt.Errorf("%s: %w: %s", bin.name, errNoRecords, c.lack))
		hasDebugInfo = hasDebugInfo || len(c.debugInfo) > 0
		found := slices.Concat(c.covData, c.debugInfo)
		if q.isCountersOnly {
			// Before LLVM 18, one object with correlation makes the runtime write no record at all.
			found = append(found, c.ordinary...)
		} else if q.id == "" && bin.Format == filetype.ELF && len(c.ordinary) != q.numFunctions {
			continue // another program, of the same size
		}
		records, err := q.place(bin, found)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", bin.name, err)
		}
		var agree bool
		all, agree = union(all, records)
		if !agree {
			return nil, fmt.Errorf("%w: %s has the build id %v of another file, but other functions",
				ErrNoBinary, bin.name, bin.id())
		}
	}
	if len(all) == 0 || q.isCountersOnly && q.needsDebugInfo && !hasDebugInfo {
		return nil, lack
	}
	return all, nil
}

func byOffset(a, b profraw.Record) int { return cmp.Compare(a.CounterOffset, b.CounterOffset) }

// union joins two sorted lists, and reports whether they agree on the counters that both have.
func union(a, b []profraw.Record) (all []profraw.Record, agree bool) {
	all = slices.Concat(a, b)
	slices.SortStableFunc(all, byOffset)
	all = slices.Compact(all)
	for i := 1; i < len(all); i++ {
		if all[i].CounterOffset == all[i-1].CounterOffset {
			return nil, false
		}
	}
	return all, true
}

// place turns the probes of a binary into records, one for each offset, in order.
//
// All copies of an inline or weak function point to the counters of the copy that the
// linker chose. That is the first, unless link-time optimization has changed the order.
// So the first copy that has room before the next function is taken.
func (q query) place(bin *binary, found []probes.Probe) ([]profraw.Record, error) {
	slices.SortStableFunc(found, func(a, b probes.Probe) int { return cmp.Compare(a.CounterAddress, b.CounterAddress) })
	var chosen []probes.Probe
	for len(found) > 0 {
		first := found[0]
		n := 1
		for n < len(found) && found[n].CounterAddress == first.CounterAddress {
			n++
		}
		copies := found[:n]
		found = found[n:]
		end := bin.Counters.Address + bin.Counters.Size
		if len(found) > 0 {
			end = found[0].CounterAddress
		}
		// Linkers make the pointers of discarded functions 0.
		isOther := func(p probes.Probe) bool { return p.Name != first.Name }
		if first.CounterAddress == 0 && slices.ContainsFunc(copies, isOther) {
			return nil, fmt.Errorf("%w: the function whose counters lie at address 0 cannot be told from "+
				"those that the linker discarded; place __llvm_prf_cnts elsewhere", objfile.ErrUnsupported)
		}
		hasRoom := func(p probes.Probe) bool { return uint64(p.NumCounters)*q.counterSize <= end-p.CounterAddress }
		i := slices.IndexFunc(copies, hasRoom)
		if i < 0 {
			return nil, fmt.Errorf("%w: function %q has no room for its %d counters of %d bytes; "+
				"were all objects instrumented with the same flags?",
				objfile.ErrMalformed, first.Name, first.NumCounters, q.counterSize)
		}
		chosen = append(chosen, copies[i])
	}
	return q.toRecords(bin, chosen), nil
}

func (q query) toRecords(bin *binary, chosen []probes.Probe) []profraw.Record {
	bitmap := bin.Bitmap
	if span := bitmapSpan(chosen); bitmap.Size == 0 && span.Size == q.bitmapSize {
		bitmap = span // a PE file has no section for it, but the functions account for every byte
	}
	records := make([]profraw.Record, len(chosen))
	for i, p := range chosen {
		r := profraw.Record{Name: p.Name, Hash: p.Hash, NumCounters: p.NumCounters}
		r.CounterOffset = p.CounterAddress - bin.Counters.Address
		if p.BitmapSize > 0 && bitmap.Size > 0 {
			r.BitmapOffset = p.BitmapAddress - bitmap.Address
			r.BitmapSize = p.BitmapSize
		}
		records[i] = r
	}
	return records
}

// bitmapSpan returns the least range that holds the bitmaps of all the functions.
func bitmapSpan(all []probes.Probe) objfile.Range {
	var start, end uint64 = math.MaxUint64, 0
	for _, p := range all {
		if p.BitmapSize > 0 {
			start = min(start, p.BitmapAddress)
			end = max(end, p.BitmapAddress+uint64(p.BitmapSize))
		}
	}
	if end <= start {
		return objfile.Range{}
	}
	return objfile.Range{Address: start, Size: end - start}
}
