// Package evidence works out from a program's data records how it was
// instrumented, for programs that have lost the variable which says so.
package evidence

import (
	"cmp"
	"slices"
)

// A Record is the part of a function's data record that is evidence.
type Record struct {
	Hash        uint64
	NumCounters uint32
	Offset      int64 // of its counters, from any origin that all records share
}

// WideCounter is the size of a counter that is not a single byte.
const WideCounter = 8

// CounterSize returns 1 or [WideCounter] if most of the records have just the room
// for counters of that size, in a section of sectionSize bytes. Otherwise it
// returns 0.
func CounterSize(records []Record, sectionSize int64) int {
	// The records of a weak function share their counters.
	records = slices.Clone(records)
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.Offset, b.Offset) })
	records = slices.CompactFunc(records, func(a, b Record) bool { return a.Offset == b.Offset })

	var bytes, words int
	for i, r := range records {
		end := records[0].Offset + sectionSize
		if i+1 < len(records) {
			end = records[i+1].Offset
		}
		room := end - r.Offset
		n := int64(r.NumCounters)
		switch {
		case n <= room && room < n*WideCounter:
			bytes++
		case room == n*WideCounter && len(records) > 1: // a lone record's room may be padding
			words++
		}
	}
	switch {
	case isMost(bytes, len(records)):
		return 1
	case isMost(words, len(records)):
		return WideCounter
	}
	return 0
}

func isMost(part, whole int) bool { return 2*part > whole }
