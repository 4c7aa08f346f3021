package abi

import "github.com/pgokit/pgokit/internal/byteorder"

// With SampleRead, a sample holds the value of its event's counter or, with
// ReadGroup, those of its whole group. The ReadFormat chooses among these words:
//
//	value time_enabled time_running id lost                  alone
//	count time_enabled time_running, then: value id lost     for each of a group

// Counters are the values that a sample holds. The zero Counters has none.
type Counters struct {
	data     []byte
	size     int // of one counter
	idOffset int // within a counter, or 0 if it has no id
	order    byteorder.Order
}

func (a *Attr) parseCounters(c *Cursor) Counters {
	timesSize := sizeOf(a.ReadFormat & (ReadTimeEnabled | ReadTimeRunning))
	beforeID := WordSize
	count := uint64(1)
	if a.ReadFormat&ReadGroup != 0 {
		count = c.Uint64()
		c.Bytes(uint64(timesSize))
	} else {
		beforeID += timesSize
	}
	counters := Counters{size: beforeID + sizeOf(a.ReadFormat&(ReadID|ReadLost)), order: a.Order}
	if a.ReadFormat&ReadID != 0 {
		counters.idOffset = beforeID
	}
	counters.data = c.Array(count, uint64(counters.size))
	return counters
}

// Len returns the number of counters.
func (c *Counters) Len() int { return len(c.data) / max(c.size, 1) }

// Value returns how many events counter i has counted since it was opened.
func (c *Counters) Value(i int) uint64 { return c.order.Uint64(c.data[i*c.size:]) }

// ID returns the id of counter i, if it has one. An event has an id for each CPU
// or thread that it was opened on.
func (c *Counters) ID(i int) (id uint64, ok bool) {
	if c.idOffset == 0 {
		return 0, false
	}
	return c.order.Uint64(c.data[i*c.size+c.idOffset:]), true
}
