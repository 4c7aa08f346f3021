// Package journal carries records from the thread that traces to the goroutine
// that reads them, in bounded memory.
package journal

import (
	"sync"
	"time"

	"github.com/pgokit/pgokit/lbr/perf"
)

const (
	// batchSize is the number of records for which a reader is woken. Waking it
	// for fewer would cost as much as making them.
	batchSize = 1024
	// maxDelay is how long a record may wait for a batch to fill.
	maxDelay = 100 * time.Millisecond
	// capacity is the number of unread records at which the journal is full.
	capacity = 16 * batchSize
)

// A Journal is a queue of records with one writer. It is safe for concurrent use.
type Journal struct {
	mu      sync.Mutex
	changed sync.Cond
	records []perf.Record
	oldest  time.Time // when records[0] was added
	ready   bool      // whether a reader should take the records now
	err     error     // what comes after the records, once closed
}

// New returns an empty Journal.
func New() *Journal {
	j := new(Journal)
	j.changed.L = &j.mu
	return j
}

// Add appends a record, which nobody may change afterwards. It never blocks, so
// the writer should pause while the journal is [Journal.Full].
func (j *Journal) Add(r perf.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.records) == 0 {
		j.oldest = time.Now()
	}
	j.records = append(j.records, r)
}

// Full reports whether the reader has fallen too far behind.
func (j *Journal) Full() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.records) >= capacity
}

// Deliver wakes the reader if a batch is due. The writer calls it now and then,
// at moments when it holds no thread.
func (j *Journal) Deliver() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.records) >= batchSize || len(j.records) > 0 && time.Since(j.oldest) >= maxDelay {
		j.ready = true
		j.changed.Broadcast()
	}
}

// Close ends the journal. After the last record, the reader gets err, which must not be nil.
func (j *Journal) Close(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.err = err
	j.changed.Broadcast()
}

// Read replaces b's content with the next records, and waits if there are none.
func (j *Journal) Read(b *perf.Batch) error {
	records, err := j.take()
	b.Reset()
	for _, r := range records {
		b.Append(r)
	}
	return err
}

func (j *Journal) take() ([]perf.Record, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for !j.ready && j.err == nil {
		j.changed.Wait()
	}
	records := j.records
	j.records = nil
	j.ready = false
	if len(records) == 0 {
		return nil, j.err
	}
	return records, nil
}
