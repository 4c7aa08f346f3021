package perf

import (
	"slices"

	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/timesort"
)

// itemOverhead is about what a queued record takes besides its own bytes.
const itemOverhead = 128

// maxBatchSize is the size of the queued records at which a Batch is full.
const maxBatchSize = 2 * chunk.Size

// minSortedSize is how many bytes must arrive in time order before a recording
// without rounds is believed to be sorted: many times one CPU's buffer.
const minSortedSize = 8 << 20

// A timeQueue puts the records of perf.data in time order.
//
// perf empties one CPU's buffer after another, and marks the end of each round
// of them. A record can be older than those of the round before its own, but
// not than those of the round before that. Old versions mark no rounds; then
// the queue holds as much as it may, and lets the oldest go.
type timeQueue struct {
	maxSize int64 // limits pendingSize
	// expectDisorder is set by any sign that records come from several buffers.
	expectDisorder bool
	sawSideBand    bool // a sorted recording begins with some

	pending     []item // in the order of arrival
	pendingSize int64
	last        Time // of the last arrival
	newest      Time // of any arrival
	roundEnd    Time // newest at the end of the last round

	ready []item // in the order of delivery, from head on
	head  int

	// The newest times that have become ready, and the number of records that
	// came after one that they should have preceded.
	readyTime, readySideBandTime Time
	late                         uint64

	sorter timesort.Sorter
	keys   []timesort.Key
}

func (q *timeQueue) push(it item) {
	if it.time < q.last {
		q.expectDisorder = true
	}
	if it.side != nil {
		q.sawSideBand = true
	}
	q.last = it.time
	q.newest = max(q.newest, it.time)
	q.pending = append(q.pending, it)
	q.pendingSize += int64(it.size)
	looksSorted := q.pendingSize > minSortedSize && !q.expectDisorder && q.sawSideBand
	if q.pendingSize > q.maxSize || looksSorted {
		q.releaseHalf()
	}
}

// endRound releases what the round that has just ended proves to be in order.
func (q *timeQueue) endRound() {
	q.release(q.roundEnd)
	q.roundEnd = q.newest
	q.expectDisorder = true
}

// releaseHalf releases the oldest half of the pending records.
func (q *timeQueue) releaseHalf() {
	keys := q.sorted(q.newest)
	q.release(Time(keys[len(keys)/2].Time))
}

func (q *timeQueue) releaseAll() { q.release(q.newest) }

// release makes the pending records up to a time ready.
func (q *timeQueue) release(until Time) {
	if !q.hasReady() {
		q.ready = q.ready[:0]
		q.head = 0
	}
	for _, key := range q.sorted(until) {
		it := &q.pending[key.Index]
		q.checkOrder(it)
		q.pendingSize -= int64(it.size)
		q.ready = append(q.ready, *it)
	}
	q.pending = slices.DeleteFunc(q.pending, func(it item) bool { return it.time <= until })
}

// sorted returns the pending records up to a time, by time and then arrival.
func (q *timeQueue) sorted(until Time) []timesort.Key {
	keys := q.keys[:0]
	for i := range q.pending {
		if time := q.pending[i].time; time <= until {
			keys = append(keys, timesort.Key{Time: uint64(time), Index: i})
		}
	}
	q.keys = q.sorter.Sort(keys)
	return q.keys
}

// checkOrder counts it as late if its place could change what a sample means.
func (q *timeQueue) checkOrder(it *item) {
	if it.isStack {
		return
	}
	switch it.side.(type) {
	case *Lost, *FileID:
		return
	case nil: // a sample
		if it.time < q.readySideBandTime {
			q.late++
		}
	default:
		if it.time < q.readyTime {
			q.late++
		}
		q.readySideBandTime = max(q.readySideBandTime, it.time)
	}
	q.readyTime = max(q.readyTime, it.time)
}

func (q *timeQueue) hasReady() bool { return q.head < len(q.ready) }

// pop moves the next ready records to b.
func (q *timeQueue) pop(b *Batch) {
	end := q.head
	for size := 0; end < len(q.ready) && size < maxBatchSize; end++ {
		size += int(q.ready[end].size)
	}
	b.items = append(b.items, q.ready[q.head:end]...)
	clear(q.ready[q.head:end])
	q.head = end
}
