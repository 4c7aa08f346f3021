package main

import (
	"cmp"
	"io"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record"
)

// A savingSource passes a recorder's records on, and writes them as perf.data too.
type savingSource struct {
	*record.Recorder
	writer *perf.Writer
	sample perf.Sample
}

func newSavingSource(recorder *record.Recorder, w io.Writer) *savingSource {
	info := recorder.Info()
	writer := perf.NewWriter(w, &perf.WriteOptions{Events: info.Events, Arch: info.Arch})
	return &savingSource{Recorder: recorder, writer: writer}
}

// ReadBatch completes the file when the recording ends.
func (s *savingSource) ReadBatch(b *perf.Batch) error {
	err := s.Recorder.ReadBatch(b)
	if err != nil {
		return cmp.Or(s.writer.Close(), err)
	}
	for i := range b.Len() {
		if err := s.save(b, i); err != nil {
			return err
		}
	}
	return nil
}

func (s *savingSource) save(b *perf.Batch, i int) error {
	if r := b.SideBand(i); r != nil {
		return s.writer.Write(r)
	}
	if err := b.Sample(i, &s.sample); err != nil {
		return err
	}
	return s.writer.Write(&s.sample)
}
