package loop

import (
	"errors"
	"flag"
	"io"
	"testing"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

var recording = flag.String("recording", "", "a recording of this machine, for BenchmarkFleet")

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func readBatches(b *testing.B) []*perf.Batch {
	reader, err := perf.Open(*recording, nil)
	must(b, err)
	defer reader.Close()
	var batches []*perf.Batch
	for {
		batch := new(perf.Batch)
		err := reader.ReadBatch(batch)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failed read.
			return batches
		}
		must(b, err)
		batches = append(batches, batch)
	}
}

// BenchmarkFleet takes a recording for what one host samples between two drains.
func BenchmarkFleet(b *testing.B) {
	if *recording == "" {
		b.Skip("it needs -recording")
	}
	batches := readBatches(b)
	collector := profgen.NewCollector(nil, &profgen.CollectorOptions{Local: true})
	defer collector.Close()
	period := func(b *testing.B) (shipped [][]byte, samples uint64) {
		for _, batch := range batches {
			must(b, collector.AddBatch(batch))
		}
		results, err := collector.Drain()
		must(b, err)
		for _, r := range results {
			samples = r.Report.Samples
			if r.Binary != nil && errors.Is(r.Err, profgen.ErrNoSamples) {
				continue // It is the right binary, but none of its samples can be used.
			}
			// Without a binary that is gone or was rebuilt, the figures would be of a part of the work.
			must(b, r.Err)
			data, err := r.Counts.MarshalBinary()
			must(b, err)
			shipped = append(shipped, data)
		}
		if len(shipped) == 0 {
			b.Fatal("the recording has no samples")
		}
		return shipped, samples
	}
	shipped, samples := period(b)

	b.Run("host", func(b *testing.B) {
		for b.Loop() {
			period(b)
		}
		size := 0
		for _, data := range shipped {
			size += len(data)
		}
		b.ReportMetric(float64(samples), "samples")
		b.ReportMetric(float64(size), "bytes")
		b.ReportMetric(float64(samples)*float64(b.N)/b.Elapsed().Seconds(), "samples/s")
	})
	b.Run("sum", func(b *testing.B) {
		sums := make([]lbr.Counts, len(shipped))
		for b.Loop() {
			for i, data := range shipped {
				var counts lbr.Counts
				must(b, counts.UnmarshalBinary(data))
				must(b, sums[i].Merge(&counts))
			}
		}
	})
}
