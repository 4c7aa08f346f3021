package perf_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
)

// repeated reads as head, then as body so many times.
type repeated struct {
	head, body []byte
	times      int64
	pos        int64
}

func (r *repeated) size() int64 { return int64(len(r.head)) + r.times*int64(len(r.body)) }

func (r *repeated) ReadAt(p []byte, offset int64) (n int, err error) {
	for head := int64(len(r.head)); n < len(p); {
		switch at := offset + int64(n); {
		case at >= r.size():
			return n, io.EOF
		case at < head:
			n += copy(p[n:], r.head[at:])
		default:
			n += copy(p[n:], r.body[(at-head)%int64(len(r.body)):])
		}
	}
	return n, nil
}

func (r *repeated) Read(p []byte) (int, error) {
	n, err := r.ReadAt(p, r.pos)
	r.pos += int64(n)
	return n, err
}

const loadSamples, loadEntries = 600, 32

// A load is a recording that repeats the same loadSamples samples.
type load struct {
	name       string
	head, body []byte
}

func loads() []load {
	// Runs of branches in a program and in a library, as real ones have.
	samples := func(stacks bool) []perf.Record {
		records := toRecords(only[*perf.Sample](story(4, loadSamples, stacks)))
		rng := rand.New(rand.NewPCG(4, 4))
		base := uint64(0x55d0c0de0000)
		for _, s := range only[*perf.Sample](records) {
			s.Time = 1e9
			s.Branches = nil
			for range loadEntries {
				if rng.IntN(8) == 0 {
					base ^= 0x55d0c0de0000 ^ 0x7f68c5700000
				}
				branch := lbr.Branch{From: base + rng.Uint64N(1<<16), To: base + rng.Uint64N(1<<16)}
				s.Branches = append(s.Branches, branch)
			}
		}
		return records
	}
	s := shape{killed: true}
	flat := samples(false)
	head := s.file(s.oldMmap(2, 100, "/bin/app"))
	return []load{
		{"data", head, append(s.encode(flat...), s.round()...)},
		{"data-without-rounds", head, s.encode(flat...)},
		{"text", nil, script(flat)},
		{"text-with-stacks", nil, script(samples(true))},
	}
}

func (l load) source(kind string, times int64) io.Reader {
	src := &repeated{head: l.head, body: l.body, times: times}
	if kind == "file" {
		return io.NewSectionReader(src, 0, src.size())
	}
	return src
}

// decodeAll decodes a recording on so many goroutines, and checks that it has
// the given number of entries.
func decodeAll(t testing.TB, src io.Reader, workers int, want int64) {
	r, err := perf.NewReader(src, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var mu sync.Mutex
	var wg sync.WaitGroup
	var total int64
	for range workers {
		wg.Go(func() {
			var b perf.Batch
			var s perf.Sample
			for entries := int64(0); ; {
				mu.Lock()
				total += entries
				entries = 0
				err := r.ReadBatch(&b)
				mu.Unlock()
				if err != nil {
					return
				}
				for i := range b.Len() {
					if b.SideBand(i) == nil && b.Sample(i, &s) == nil {
						entries += int64(len(s.Branches))
					}
				}
			}
		})
	}
	wg.Wait()
	if total != want {
		t.Fatalf("decoded %d entries, want %d", total, want)
	}
}

func TestMemoryDoesNotGrow(t *testing.T) {
	allocated := func(l load, kind string, times int64) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		decodeAll(t, l.source(kind, times), 1, times*loadSamples*loadEntries)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	for _, l := range loads() {
		times, limit := int64(4), uint64(4<<20)
		if l.name == "data-without-rounds" { // it takes a while to prove sorted
			times, limit = 24, 20<<20
		}
		for kind := range sources {
			small, large := allocated(l, kind, times), allocated(l, kind, 10*times)
			if large > small+small/2 || large > limit {
				t.Errorf("%s from a %s: allocated %d bytes, and %d for ten times the samples", l.name, kind, small,
					large)
			}
		}
	}
}

// BenchmarkRead reads and decodes whole recordings from memory. Its B/op is all
// the memory that a Reader takes.
func BenchmarkRead(b *testing.B) {
	for _, l := range loads() {
		for _, kind := range []string{"file", "pipe"} {
			for _, times := range []int64{50, 500} {
				b.Run(fmt.Sprintf("%s/%s/samples=%d", l.name, kind, times*loadSamples), func(b *testing.B) {
					b.ReportAllocs()
					b.SetBytes(times * int64(len(l.body)))
					entries := times * loadSamples * loadEntries
					for b.Loop() {
						decodeAll(b, l.source(kind, times), runtime.GOMAXPROCS(0), entries)
					}
					b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*entries), "ns/entry")
				})
			}
		}
	}
}

// BenchmarkReorder reads what 64 CPUs recorded.
func BenchmarkReorder(b *testing.B) {
	var s shape
	records := story(5, 20000, false)
	var entries int64
	for _, s := range only[*perf.Sample](records) {
		entries += int64(len(s.Branches))
	}
	data := s.file(bytes.Join(rounds(s, records, 64, rand.New(rand.NewPCG(5, 5))), s.round()))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		decodeAll(b, bytes.NewReader(data), 1, entries)
	}
}

func BenchmarkWrite(b *testing.B) {
	records := story(6, 10000, true)
	b.ReportAllocs()
	for b.Loop() {
		w := perf.NewWriter(io.Discard, nil)
		var err error
		for _, r := range records {
			err = errors.Join(err, w.Write(r))
		}
		if err := errors.Join(err, w.Close()); err != nil {
			b.Fatal(err)
		}
	}
}
