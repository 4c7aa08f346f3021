package perf

// itemCost is about what a queued record takes besides its own bytes.
const itemCost = 128

// trustedRun is how many bytes must arrive in time order before a recording
// without rounds is believed to be sorted: many times one CPU's buffer.
const trustedRun = 8 << 20

// A timeQueue puts the records of perf.data in time order.
//
// perf empties one CPU's buffer after another, and marks the end of each round
// of them. A record can be older than those of the round before its own, but
// not than those of the round before that. Old versions mark no rounds; then
// the queue holds as much as it may, and lets the oldest go.
type timeQueue struct {
	limit int64 // on held
	// expectDisorder is set by any sign that records come from several buffers.
	expectDisorder bool
	sawSideBand    bool // a sorted recording begins with some

	pending []item // in the order of arrival
	held    int64  // the cost of pending
	last    Time   // of the last arrival
	newest  Time   // of any arrival
	settled Time   // newest at the end of the last round

	ready []item // in the order of delivery, from head on
	head  int

	// The newest times that have become ready, and the number of records that
	// came after one that they should have preceded.
	readyTime, readySideBandTime Time
	late                         uint64

	keys, spare []sortKey
}

// A sortKey stands in for a pending item, which is costly to move.
type sortKey struct {
	time  Time
	index int
}

func (q *timeQueue) push(it item) {
	q.expectDisorder = q.expectDisorder || it.time < q.last
	q.sawSideBand = q.sawSideBand || it.side != nil
	q.last, q.newest = it.time, max(q.newest, it.time)
	q.pending = append(q.pending, it)
	q.held += int64(it.cost)
	if q.held > q.limit || q.held > trustedRun && !q.expectDisorder && q.sawSideBand {
		q.releaseHalf()
	}
}

// endRound releases what the round that has just ended proves to be in order.
func (q *timeQueue) endRound() {
	q.release(q.settled)
	q.settled, q.expectDisorder = q.newest, true
}

// releaseHalf releases the oldest half of the pending records.
func (q *timeQueue) releaseHalf() {
	keys := q.sorted(q.newest)
	q.release(keys[len(keys)/2].time)
}

func (q *timeQueue) releaseAll() { q.release(q.newest) }

// release makes the pending records up to a time ready.
func (q *timeQueue) release(until Time) {
	if q.head == len(q.ready) {
		q.ready, q.head = q.ready[:0], 0
	}
	for _, key := range q.sorted(until) {
		it := &q.pending[key.index]
		q.checkOrder(it)
		q.held -= int64(it.cost)
		q.ready = append(q.ready, *it)
	}
	kept := q.pending[:0]
	for i := range q.pending {
		if q.pending[i].time > until {
			kept = append(kept, q.pending[i])
		}
	}
	clear(q.pending[len(kept):])
	q.pending = kept
}

// checkOrder counts it as late if its place could change what a sample means.
func (q *timeQueue) checkOrder(it *item) {
	switch it.side.(type) {
	case *Lost, *FileID:
		return
	case nil:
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

// pop moves the next ready records to b.
func (q *timeQueue) pop(b *Batch) {
	end := q.head
	for cost := 0; end < len(q.ready) && cost < 2*chunkSize; end++ {
		cost += int(q.ready[end].cost)
	}
	b.items = append(b.items, q.ready[q.head:end]...)
	clear(q.ready[q.head:end])
	q.head = end
}

// sorted returns the pending records up to a time, by time and then arrival.
// They form one sorted run for each buffer, so merging those takes few passes.
func (q *timeQueue) sorted(until Time) []sortKey {
	q.keys = q.keys[:0]
	for i := range q.pending {
		if time := q.pending[i].time; time <= until {
			q.keys = append(q.keys, sortKey{time, i})
		}
	}
	for runLength(q.keys) < len(q.keys) {
		merged := q.spare[:0]
		for rest := q.keys; len(rest) > 0; {
			middle := runLength(rest)
			end := middle + runLength(rest[middle:])
			merged, rest = appendMerged(merged, rest[:middle], rest[middle:end]), rest[end:]
		}
		q.keys, q.spare = merged, q.keys
	}
	return q.keys
}

// runLength returns the length of the sorted run that keys begins with.
func runLength(keys []sortKey) int {
	for i := 1; i < len(keys); i++ {
		if keys[i].time < keys[i-1].time {
			return i
		}
	}
	return len(keys)
}

func appendMerged(out, a, b []sortKey) []sortKey {
	for len(a) > 0 && len(b) > 0 {
		if b[0].time < a[0].time {
			out, b = append(out, b[0]), b[1:]
		} else {
			out, a = append(out, a[0]), a[1:]
		}
	}
	return append(append(out, a...), b...)
}
