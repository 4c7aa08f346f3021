package journal

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgokit/pgokit/lbr/perf"
)

func TestReaderIsWokenForABatchOrAfterADelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := New()
		sizes := make(chan int, 3)
		go func() {
			var batch perf.Batch
			for j.Read(&batch) == nil {
				sizes <- batch.Len()
			}
		}()
		wantBatch := func(want int) {
			t.Helper()
			j.Deliver()
			synctest.Wait()
			got := 0
			if len(sizes) > 0 {
				got = <-sizes
			}
			if got != want {
				t.Errorf("the reader got %d records, want %d", got, want)
			}
		}
		j.Add(new(perf.Lost))
		wantBatch(0)
		time.Sleep(maxDelay)
		wantBatch(1)
		time.Sleep(maxDelay)
		wantBatch(0)
		for range batchSize {
			j.Add(new(perf.Lost))
		}
		wantBatch(batchSize)
		j.Add(new(perf.Lost))
		j.Close(io.EOF)
		wantBatch(1)
	})
}

func TestFullUntilRead(t *testing.T) {
	j := New()
	added := 0
	for ; !j.Full(); added++ {
		j.Add(new(perf.Lost))
	}
	failure := errors.New("failure")
	j.Close(failure)
	var batch perf.Batch
	if err := j.Read(&batch); err != nil || batch.Len() != capacity || added != capacity || j.Full() {
		t.Errorf("of %d records %d were read (%v), and Full is %v", added, batch.Len(), err, j.Full())
	}
	for range 2 {
		if err := j.Read(&batch); !errors.Is(err, failure) || batch.Len() != 0 {
			t.Errorf("after the end came %d records and %v", batch.Len(), err)
		}
	}
}
