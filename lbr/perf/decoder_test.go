package perf_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf"
)

// decoder returns a Decoder for the shape's events.
func (s shape) decoder(t testing.TB) *perf.Decoder {
	t.Helper()
	var attrs []perf.Attr
	for i, data := range s.attrs() {
		attrs = append(attrs, perf.Attr{Data: data, IDs: []uint64{11 + uint64(i)}})
	}
	return s.decoderOf(t, attrs...)
}

func (s shape) decoderOf(t testing.TB, attrs ...perf.Attr) *perf.Decoder {
	t.Helper()
	d, err := perf.NewDecoder(attrs, &perf.DecoderOptions{ByteOrder: s.order().(binary.ByteOrder)})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// takeReady returns copies of the records that a Decoder has ready.
func takeReady(d *perf.Decoder) (records []perf.Record) {
	for record, ok := d.Next(); ok; record, ok = d.Next() {
		if s, isSample := record.(*perf.Sample); isSample {
			s = new(*s)
			s.Stack = slices.Clone(s.Stack)
			s.Branches = slices.Clone(s.Branches)
			record = s
		}
		records = append(records, record)
	}
	return records
}

// decodeRound writes the rings, ends the round and returns what is then ready.
func decodeRound(t testing.TB, d *perf.Decoder, rings ...[]byte) []perf.Record {
	t.Helper()
	for _, ring := range rings {
		if n, err := d.Write(ring); n != len(ring) || err != nil {
			t.Fatalf("Write of %d bytes = %d, %v", len(ring), n, err)
		}
	}
	if err := d.EndRound(); err != nil {
		t.Fatal(err)
	}
	return takeReady(d)
}

func flush(t testing.TB, d *perf.Decoder) []perf.Record {
	t.Helper()
	if err := d.Flush(); err != nil {
		t.Fatal(err)
	}
	return takeReady(d)
}

func TestDecoderTakesAnyPieces(t *testing.T) {
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			want := s.story(700) // more than a chunk
			data := s.encode(want...)
			for _, size := range []int{1, 7, 4096, len(data)} {
				d := s.decoder(t)
				got := decodeRound(t, d, slices.Collect(slices.Chunk(data, size))...)
				checkRecords(t, fmt.Sprint("pieces of ", size), append(got, flush(t, d)...), want)
				check(t, "Info", d.Info(), perf.Info{Bytes: int64(len(data))}, ignore("Events"))
			}

			d := s.decoder(t)
			order := s.order().(binary.ByteOrder)
			for _, record := range want {
				b := s.encode(record)
				if err := d.WriteRecord(order.Uint32(b), order.Uint16(b[4:]), b[8:]); err != nil {
					t.Fatal(err)
				}
				clear(b) // as the kernel will overwrite it
			}
			checkRecords(t, "whole records", flush(t, d), want)
		})
	}
}

// While one ring is read the others fill, so a round may lack records that are older than some of its own.
func TestDecoderOrdersRings(t *testing.T) {
	s := shape{extraFields: fieldStack}
	plain := s.story(3000)
	var stored [][]byte
	for _, record := range plain {
		stored = append(stored, s.encode(record))
	}
	if early := checkRings(t, s, stored, plain); early < len(plain)*9/10 {
		t.Errorf("only %d of %d records were ready before the end", early, len(plain))
	}
	deferred, stored, _ := deferredStory(s, 3000)
	checkRings(t, s, stored, deferred)
}

// checkRings spreads records over rings, and returns how many were ready before the last round.
func checkRings(t *testing.T, s shape, stored [][]byte, want []perf.Record) (early int) {
	t.Helper()
	d := s.decoder(t)
	rng := rand.New(rand.NewPCG(5, 6))
	var rings [3][]byte
	var got []perf.Record
	for len(stored) > 0 {
		var seen [][]byte
		for cpu := range rings {
			n := min(rng.IntN(40), len(stored))
			for _, record := range stored[:n] {
				on := rng.IntN(len(rings))
				rings[on] = append(rings[on], record...)
			}
			stored = stored[n:]
			seen = append(seen, rings[cpu])
			rings[cpu] = nil
		}
		got = append(got, decodeRound(t, d, seen...)...)
	}
	early = len(got)
	got = append(got, decodeRound(t, d, rings[:]...)...)
	checkRecords(t, "records", append(got, flush(t, d)...), want)
	check(t, "trouble", d.Info(), perf.Info{}, ignore("Events", "Bytes"))
	return early
}

func TestWhenRecordsAreReady(t *testing.T) {
	var s shape
	want := s.story(2)
	d := s.decoder(t)
	checkRecords(t, "their own round", decodeRound(t, d, s.encode(want...)), nil)
	checkRecords(t, "an empty round", decodeRound(t, d), want)

	s.untimed = true
	d = s.decoder(t)
	_, _ = d.Write(s.encode(want...)) // the count tells
	check(t, "records with no time", len(takeReady(d)), len(want))
}

func TestFlushEndsTheWaitForAStack(t *testing.T) {
	s := shape{extraFields: fieldStack}
	attr := s.attrs()[0]
	attr[40+38/8] |= 1 << (38 % 8) // defer_callchain
	d := s.decoderOf(t, perf.Attr{Data: attr})
	sample := &perf.Sample{PID: 100, TID: 100, Time: 5, IP: kernelFrame, Period: 1, Repeat: 1, Stack: []uint64{kernelFrame}}
	decodeRound(t, d, s.deferredSample(sample, 77))
	checkRecords(t, "while it waits", decodeRound(t, d), nil)
	checkRecords(t, "after Flush", flush(t, d), []perf.Record{sample})
	check(t, "MissingStacks", d.Info().MissingStacks, 1)

	// The next sample waits again.
	sample.Time = 6
	decodeRound(t, d, s.deferredSample(sample, 78))
	checkRecords(t, "while the next waits", decodeRound(t, d), nil)
	decodeRound(t, d, s.deferredStack(100, 7, 78, 0x400))
	sample.Stack = append(sample.Stack, 0x400)
	checkRecords(t, "after its stack", decodeRound(t, d), []perf.Record{sample})
}

func TestDecoderSplitsGroups(t *testing.T) {
	g := group{shape: shape{readFormat: readGroup | readID}}
	var attrs []perf.Attr
	for place, rest := 0, g.file()[16:]; len(rest) > 0; place, rest = place+1, rest[8+128+16:] {
		attrs = append(attrs, perf.Attr{Data: rest[8:][:128], IDs: []uint64{idOf(place, 0), idOf(place, 1)}})
	}
	d := g.decoderOf(t, attrs...)
	decodeRound(t, d, slices.Concat(g.sample(1, 7, 0, 100, 10), g.sample(3, 7, 0, 250, 10)), g.sample(2, 8, 1, 90, 5))
	check(t, "periods", periods(flush(t, d)), "c100 i10 c90 i5 c150")
}

func TestBatchesOfADecoderOutliveLaterWrites(t *testing.T) {
	s := shape{extraFields: fieldStack}
	want := s.story(3000)
	d := s.decoder(t)
	var batches []*perf.Batch
	var first perf.Record
	for part := range slices.Chunk(want, 500) {
		_, err := d.Write(s.encode(part...))
		if err := errors.Join(err, d.Flush()); err != nil {
			t.Fatal(err)
		}
		if first == nil {
			first, _ = d.Next() // NextBatch goes on from there
		}
		for b := new(perf.Batch); d.NextBatch(b); b = new(perf.Batch) {
			batches = append(batches, b)
		}
	}
	got := []perf.Record{first}
	for _, b := range batches {
		for i := range b.Len() {
			record := b.SideBand(i)
			if s := new(perf.Sample); record == nil && b.Sample(i, s) == nil {
				record = s
			}
			got = append(got, record)
		}
	}
	checkRecords(t, "records", got, want)
}

func TestBadAttrs(t *testing.T) {
	var s shape
	good := s.attrs()[0]
	withFields := func(fields uint64) []byte { return slices.Concat(good[:24], s.words(fields), good[32:]) }
	ids := []uint64{11}
	for _, tt := range []struct {
		name    string
		attrs   []perf.Attr
		want    error
		mention string
	}{
		{"none", nil, perf.ErrMalformed, "at least one"},
		{"short", []perf.Attr{{Data: good[:63]}}, perf.ErrMalformed, "63 bytes"},
		{"other byte order", []perf.Attr{{Data: shape{bigEndian: true}.attrs()[0]}}, perf.ErrMalformed, "byte order"},
		{"unknown field", []perf.Attr{{Data: withFields(1 << 40)}}, perf.ErrUnsupported, "bit 40"},
		{"several without ids", []perf.Attr{{Data: good, IDs: ids}, {Data: good}}, perf.ErrMalformed, "Attr.IDs"},
		{"several with ids in other places", []perf.Attr{{Data: good, IDs: ids}, {Data: withFields(7 | fieldID), IDs: ids}}, perf.ErrUnsupported, "PERF_SAMPLE_IDENTIFIER"},
		{"several with no id in their samples", []perf.Attr{{Data: withFields(7), IDs: ids}, {Data: withFields(7), IDs: ids}}, perf.ErrUnsupported, "PERF_SAMPLE_IDENTIFIER"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := perf.NewDecoder(tt.attrs, &perf.DecoderOptions{ByteOrder: binary.LittleEndian})
			checkError(t, err, tt.want, tt.mention)
		})
	}
}

func TestDamagedRings(t *testing.T) {
	var s shape
	before := s.story(2)
	good := s.encode(before...)
	for _, tt := range []struct {
		name    string
		bad     []byte
		want    error
		mention string
	}{
		{"zeros", make([]byte, 64), perf.ErrMalformed, "type 0x0 and size 0"},
		{"no size", s.words(9), perf.ErrMalformed, "size 0"},
		{"odd size", s.record(9, 0, make([]byte, 12)), perf.ErrMalformed, "size 20"},
		{"a record of perf's own", s.round(), perf.ErrMalformed, "type 0x44"},
		{"perf.data", s.file(), perf.ErrUnsupported, "NewReader"},
		{"short mapping", s.record(10, 0, make([]byte, 32)), perf.ErrMalformed, "too few"},
		{"part of a header", good[:3], perf.ErrTruncated, "first 3 bytes"},
		{"part of a body", good[:20], perf.ErrTruncated, "first 20 bytes"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := s.decoder(t)
			n, err := d.Write(slices.Concat(good, tt.bad))
			if err != nil {
				check(t, "bytes taken", n, len(good))
			}
			_, again := d.Write(nil)
			check(t, "Write fails again", again != nil, err != nil)
			for _, err := range []error{d.EndRound(), d.WriteRecord(9, 0, nil), d.Flush()} {
				checkError(t, err, tt.want, tt.mention)
				if e, ok := errors.AsType[*perf.FormatError](err); !ok || e.Offset != int64(len(good)) {
					t.Errorf("got %#v, want a *FormatError at offset %d", err, len(good))
				}
			}
			checkRecords(t, "the records before", takeReady(d), before)
		})
	}
	checkError(t, s.decoder(t).WriteRecord(9, 0, make([]byte, 1<<16)), perf.ErrMalformed, "65544 bytes")
}

func TestDecoderSkipsWhatItCannotUse(t *testing.T) {
	var s shape
	want := s.story(1)
	d := s.decoder(t)
	throttle := s.sideBand(5, 0, 1, s.words(1, 11, 11))
	decodeRound(t, d, s.record(40, 0), s.record(9, 2, s.words(11)), throttle, s.encode(want...))
	checkRecords(t, "records", flush(t, d), want)
	check(t, "Info", d.Info(), perf.Info{UnknownRecords: 1, MalformedSamples: 1}, ignore("Events", "Bytes"))
}

func TestZeroDecoder(t *testing.T) {
	var d perf.Decoder
	_, err := d.Write([]byte{0})
	for _, err := range []error{err, d.WriteRecord(9, 0, nil), d.EndRound(), d.Flush()} {
		if err == nil {
			t.Error("a call succeeded")
		}
	}
	if _, ok := d.Next(); ok || d.NextBatch(new(perf.Batch)) || d.Info().Events != nil {
		t.Error("it has content")
	}
}

// steadyRounds returns a function that decodes one more round of two rings, and
// the size of such a round.
func steadyRounds(t testing.TB, samples int) (round func(), size int) {
	s := shape{extraFields: fieldStack}
	var records [][]byte
	for _, sample := range only[*perf.Sample](s.story(samples)) {
		records = append(records, s.encode(sample))
	}
	d := s.decoder(t)
	var batch perf.Batch
	var sample perf.Sample
	var time uint64
	return func() {
		for cpu := range 2 {
			for i := cpu; i < len(records); i += 2 {
				binary.LittleEndian.PutUint64(records[i][32:], 1+time+uint64(i))
				if cpu == 0 {
					_, _ = d.Write(records[i]) // EndRound reports any error
				} else {
					_ = d.WriteRecord(9, 2, records[i][8:])
				}
			}
		}
		if err := d.EndRound(); err != nil {
			t.Fatal(err)
		}
		decoded := 0
		for d.NextBatch(&batch) {
			for i := range batch.Len() {
				if batch.Sample(i, &sample) == nil {
					decoded++
				}
			}
		}
		if time > 0 && decoded != samples {
			t.Fatalf("a round gave %d samples, want %d", decoded, samples)
		}
		time += uint64(samples)
	}, len(slices.Concat(records...))
}

func TestDecoderAllocatesNothing(t *testing.T) {
	round, _ := steadyRounds(t, 2000)
	for range 20 {
		round()
	}
	check(t, "allocations for a round", testing.AllocsPerRun(20, round), 0)
}

func BenchmarkDecoder(b *testing.B) {
	const samples = 1000
	round, size := steadyRounds(b, samples)
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		round()
	}
	b.ReportMetric(float64(b.N)*samples/b.Elapsed().Seconds(), "samples/s")
}

// FuzzDecoder checks that the way in which bytes are cut changes nothing.
func FuzzDecoder(f *testing.F) {
	for _, s := range shapes {
		f.Add(s.attrs()[0], s.encode(s.story(1)...), s.bigEndian, uint8(5))
	}
	deferring := shape{extraFields: fieldStack}
	_, stored, _ := deferredStory(deferring, 8)
	f.Add(deferring.attrs()[0], slices.Concat(stored...), false, uint8(0))
	g := group{shape: shape{readFormat: readGroup | readID}, inherit: true}
	f.Add(g.file()[24:][:128], slices.Concat(g.sample(1, 7, 0, 100, 10), g.sample(2, 7, 0, 200, 20)), false, uint8(9))
	f.Fuzz(func(t *testing.T, attr, data []byte, bigEndian bool, piece uint8) {
		opts := &perf.DecoderOptions{ByteOrder: shape{bigEndian: bigEndian}.order().(binary.ByteOrder), MaxReorderSize: 4 << 10}
		decode := func(size int) ([]perf.Record, error) {
			d, err := perf.NewDecoder([]perf.Attr{{Data: attr, IDs: []uint64{11}}}, opts)
			if err != nil {
				return nil, err
			}
			for p := range slices.Chunk(data, size) {
				if n, err := d.Write(p); n > len(p) || err == nil && n < len(p) {
					return nil, io.ErrShortWrite
				}
			}
			err = d.Flush()
			return takeReady(d), err
		}
		want, wantErr := decode(len(data) + 1)
		got, err := decode(int(piece) + 1)
		if _, ok := errors.AsType[*perf.FormatError](err); err != nil && !ok {
			t.Fatalf("got %v, want a *FormatError", err)
		}
		check(t, "the error", fmt.Sprint(err), fmt.Sprint(wantErr))
		checkRecords(t, "records", got, want)
	})
}
