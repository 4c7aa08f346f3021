// Package timesort sorts the records of perf.data by time.
//
// They arrive as one sorted run for each CPU's buffer, so merging neighbouring
// runs takes only a few passes. The sorts of package slices make no use of
// runs; BenchmarkSort compares them.
package timesort

// A Key stands in for a record, which is costly to move.
type Key struct {
	Time  uint64
	Index int
}

// A Sorter holds the memory for sorting. The zero Sorter is ready to use.
type Sorter struct{ spare []Key }

// Sort returns keys by time, and those of equal time in their present order. It
// takes over the memory of keys, and gives that of the result to the caller.
func (s *Sorter) Sort(keys []Key) []Key {
	for runLength(keys) < len(keys) {
		merged := s.spare[:0]
		for rest := keys; len(rest) > 0; {
			middle := runLength(rest)
			end := middle + runLength(rest[middle:])
			merged = appendMerged(merged, rest[:middle], rest[middle:end])
			rest = rest[end:]
		}
		keys, s.spare = merged, keys
	}
	return keys
}

// runLength returns the length of the sorted run that keys begins with.
func runLength(keys []Key) int {
	for i := 1; i < len(keys); i++ {
		if keys[i].Time < keys[i-1].Time {
			return i
		}
	}
	return len(keys)
}

// appendMerged merges two sorted runs. Of equal times, those of a come first.
func appendMerged(out, a, b []Key) []Key {
	for len(a) > 0 && len(b) > 0 {
		if b[0].Time < a[0].Time {
			out = append(out, b[0])
			b = b[1:]
		} else {
			out = append(out, a[0])
			a = a[1:]
		}
	}
	out = append(out, a...)
	return append(out, b...)
}
