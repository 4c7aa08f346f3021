package profgen_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func newCollector(t testing.TB, opts *profgen.CollectorOptions, bins ...*elfload.File) *profgen.Collector {
	c := profgen.NewCollector(bins, opts)
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func add(t testing.TB, c *profgen.Collector, records ...perf.Record) {
	t.Helper()
	for _, record := range records {
		if err := c.Add(record); err != nil {
			t.Error(err)
		}
	}
}

// drainInto adds what a collector has to sums by build, and returns the samples in it.
func drainInto(t testing.TB, c *profgen.Collector, sums map[lbr.Build]*lbr.Counts) (used uint64) {
	t.Helper()
	results, err := c.Drain()
	if err != nil && !errors.Is(err, profgen.ErrNoSamples) {
		t.Fatal(err)
	}
	for _, r := range results {
		checkAccount(t, r.Report)
		if r.Err != nil {
			continue
		}
		used += r.Report.Used
		build := r.Counts.Origin().Build
		if sums[build] == nil {
			sums[build] = new(lbr.Counts)
		}
		if err := sums[build].Merge(r.Counts); err != nil {
			t.Fatal(err)
		}
	}
	return used
}

func drain(t testing.TB, c *profgen.Collector) (used uint64) {
	t.Helper()
	return drainInto(t, c, make(map[lbr.Build]*lbr.Counts))
}

func TestDrainsAddUpToOneRun(t *testing.T) {
	for _, event := range []*perf.Event{branches, hybrid, clock, stacks} {
		old, current := load(t, "rebuilt/app").withID(), load(t, "pie/app").withID()
		old.PID++
		c := newCollector(t, nil, old.Bin, current.Bin)
		add(t, c, slices.Concat(old.Maps(), current.Maps())...)
		samples := slices.Concat(old.Samples(event, old.samples), current.Samples(event, current.samples))

		var adders sync.WaitGroup
		for part := range slices.Chunk(samples, 100) {
			adders.Go(func() { add(t, c, part...) })
		}
		sums := make(map[lbr.Build]*lbr.Counts)
		for range 20 {
			drainInto(t, c, sums)
			runtime.Gosched()
		}
		adders.Wait()
		drainInto(t, c, sums)

		for _, a := range []app{old, current} {
			want := countOf(t, a.Bin, asData(t, a.record(event)))
			if got := sums[want.Origin().Build]; got == nil || !bytes.Equal(stored(t, got), stored(t, want)) {
				t.Errorf("%s of %s: the drains differ from one run", event.Name, a.Bin.Name())
			}
		}
		if results, err := c.Drain(); results != nil || err != nil {
			t.Errorf("an idle collector gave %v and %v", results, err)
		}
	}
}

func TestEachEventIsDrainedInItsOwnUnit(t *testing.T) {
	a := load(t, "pie/app")
	c := newCollector(t, nil, a.Bin)
	// In the second period a counter has only just begun, and a branch stack is empty.
	for _, records := range [][]perf.Record{
		slices.Concat(a.record(branches), a.sampledEvery(9973, "instructions")[1:100]),
		append(a.sampledEvery(1, "instructions")[1:2], &perf.Sample{Event: branches, PID: a.PID, IP: a.samples[0].Stack[0] + a.Bias}),
	} {
		add(t, c, records...)
		results, err := c.Drain()
		if err != nil || len(results) != 2 {
			t.Fatalf("got %+v and %v", results, err)
		}
		checkAccount(t, results[1].Report)
		if results[0].Err == nil && results[0].Counts.Origin().Unit != lbr.UnitExecutions || results[1].Counts.Origin().Unit != "instructions" {
			t.Errorf("got\n%s%s", results[0].Report, results[1].Report)
		}
	}
}

// A caller may close a source as soon as its run has returned.
func TestARunWaitsForAReadThatIsAtWork(t *testing.T) {
	a := load(t, "pie/app")
	ctx, cancel := context.WithCancel(t.Context())
	source := &loneSource{t: t, feed: feed{records: make(chan perf.Record)}}
	source.waiting = func() {
		cancel()
		close(source.records)
	}
	_, _, err := profgen.Count(ctx, a.Bin, []profgen.Recording{{Source: source}}, nil)
	if !errors.Is(err, context.Canceled) || !source.reading.TryLock() {
		t.Errorf("got %v, perhaps during a read", err)
	}
}

func TestABlockedPerfReaderCanBeClosed(t *testing.T) {
	a := load(t, "pie/app")
	ctx, cancel := context.WithCancel(t.Context())
	reader, err := perf.NewReader(io.MultiReader(bytes.NewReader(bytes.Repeat(simulate.Text(a.record(branches)), 20)), stalledReader{cancel, t.Context().Done()}), nil)
	if err != nil {
		t.Fatal(err)
	}
	_, _, err = profgen.Count(ctx, a.Bin, []profgen.Recording{{Source: reader}}, nil)
	if closeErr := reader.Close(); !errors.Is(err, context.Canceled) || closeErr != nil {
		t.Errorf("got %v, and %v from Close", err, closeErr)
	}
}

func TestCollectorReadsText(t *testing.T) {
	a := load(t, "pie/app")
	text := simulate.Text(a.record(hybrid))
	reader, err := perf.NewReader(bytes.NewReader(append(text, "Warning: a stray line\n"...)), nil)
	if err != nil {
		t.Fatal(err)
	}
	c := newCollector(t, nil, a.Bin)
	if err := c.Collect(t.Context(), reader); err != nil {
		t.Fatal(err)
	}
	results, err := c.Drain()
	if err != nil || len(results) != 1 || !bytes.Equal(stored(t, results[0].Counts), stored(t, countOf(t, a.Bin, recording(text)))) {
		t.Fatalf("got %v and %v", results, err)
	}
	if !strings.Contains(results[0].Report.String(), "stray lines") {
		t.Errorf("the stray line is not reported:\n%s", results[0].Report)
	}
}

func TestAReplacedFileStaysReplacedAfterADrain(t *testing.T) {
	a := load(t, "pie/app").withID()
	first := a.started(1, mmap.Inode{Number: 1}, clock, 30)
	second := a.started(2, mmap.Inode{Number: 2}, clock, 70)
	c := newCollector(t, nil, a.Bin)
	add(t, c, first[0], second[0], &perf.Exit{PID: 2, TID: 2})
	drain(t, c)
	drain(t, c)
	add(t, c, first[1:]...)
	if results, _ := c.Drain(); len(results) != 1 || !errors.Is(results[0].Err, profgen.ErrOtherBuild) {
		t.Errorf("got %+v, want the old file's samples refused", results)
	}
}

func TestCollectorTellsWhatItCouldNotCount(t *testing.T) {
	a := load(t, "pie/app").withID()
	c := newCollector(t, nil, a.Bin)
	add(t, c, a.at("/bin/other").with(func(p *simulate.Process) { p.BuildID = "other" }).record(clock)...)
	if _, err := c.Drain(); !errors.Is(err, profgen.ErrNoSamples) || !strings.Contains(err.Error(), "/bin/other") {
		t.Errorf("got %v", err)
	}

	find := func(file mmap.File) (*elfload.File, error) {
		if file.Path == a.Path {
			return a.Bin, nil
		}
		return nil, io.ErrNoProgress
	}
	c = newCollector(t, &profgen.CollectorOptions{Count: profgen.CountOptions{Find: find}})
	add(t, c, slices.Concat(a.at("/bin/other").record(clock), a.record(clock))...)
	results, err := c.Drain()
	if err != nil || len(results) != 2 || results[0].Counts == nil || !errors.Is(results[1].Err, io.ErrNoProgress) {
		t.Errorf("got %+v and %v, want one file's failure beside the other's counts", results, err)
	}

	if err := c.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Drain(); !errors.Is(err, fs.ErrClosed) || !errors.Is(c.Add(a.Maps()[0]), fs.ErrClosed) {
		t.Errorf("got %v from a closed collector", err)
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestCollectorsMemoryStaysFlat(t *testing.T) {
	a := load(t, "pie/app").withID()
	for _, exitsAreLost := range []bool{false, true} {
		c := newCollector(t, &profgen.CollectorOptions{MaxProcesses: 100}, a.Bin)
		server := a
		add(t, c, server.Maps()...)
		day := func() {
			for range 5000 {
				a.PID++
				a.Bias += 1 << 20
				tid := perf.TID(a.PID)
				temporary := mmap.Mapping{Start: 0x1000, Size: 0x1000, Perm: mmap.Exec, Path: fmt.Sprint("/tmp/", tid), Inode: mmap.Inode{Number: uint64(tid)}}
				add(t, c, &perf.Fork{PID: a.PID, TID: tid, Parent: 1}, &perf.Comm{PID: a.PID, TID: tid, Name: "app", Exec: true})
				add(t, c, &perf.Mmap{PID: a.PID, Mapping: temporary}, &perf.Sample{Event: stacks, PID: a.PID, IP: 0x1800})
				add(t, c, slices.Concat(a.Record(stacks, a.samples[:1]), server.Samples(stacks, a.samples[:1]))...)
				if !exitsAreLost {
					add(t, c, &perf.Exit{PID: a.PID, TID: tid})
				}
			}
			if used := drain(t, c); used != 10_000 {
				t.Fatalf("%d samples were used", used)
			}
		}
		day()
		before := liveHeap()
		for range 4 {
			day()
		}
		if grown := liveHeap() - before; grown > 100_000 {
			t.Errorf("with exits lost %t, 20,000 processes left %d bytes", exitsAreLost, grown)
		}
	}
}

// A feed is a source that blocks, and says when it is about to.
type feed struct {
	records chan perf.Record
	waiting func()
}

func newFeed(t *testing.T, records []perf.Record, waiting func()) feed {
	f := feed{make(chan perf.Record, len(records)+1), waiting}
	for _, record := range records {
		f.records <- record
	}
	t.Cleanup(func() { close(f.records) })
	return f
}

func (f feed) ReadBatch(b *perf.Batch) error {
	b.Reset()
	if len(f.records) == 0 {
		f.waiting()
	}
	record, isOpen := <-f.records
	if !isOpen {
		return io.EOF
	}
	b.Append(record)
	return nil
}

func TestABlockedRunEndsWithItsContext(t *testing.T) {
	a := load(t, "pie/app")
	for _, keep := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		recordings := []profgen.Recording{{Source: newFeed(t, a.record(hybrid), cancel)}, {Name: "never opened"}}
		profile, report, err := profgen.Generate(ctx, a.Bin, recordings, &profgen.Options{Count: profgen.CountOptions{KeepPartial: keep}})
		switch {
		case !keep && !errors.Is(err, context.Canceled):
			t.Errorf("got %v", err)
		case keep && (err != nil || !report.Partial || text(t, profile) != a.plain(t, hybrid, a.samples)):
			t.Errorf("got %v, want all that came before:\n%v", err, report)
		}
	}
}

// A stalledReader cancels a run, and never returns while the test runs.
type stalledReader struct {
	cancel func()
	ended  <-chan struct{}
}

func (r stalledReader) Read([]byte) (int, error) {
	r.cancel()
	<-r.ended
	return 0, io.EOF
}

func TestABlockedReaderEndsWithItsContext(t *testing.T) {
	a := load(t, "pie/app")
	for _, before := range [][]byte{nil, simulate.Text(a.record(branches))} {
		ctx, cancel := context.WithCancel(t.Context())
		in := io.MultiReader(bytes.NewReader(before), stalledReader{cancel, t.Context().Done()})
		if _, _, err := profgen.Count(ctx, a.Bin, []profgen.Recording{{Reader: in}}, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCollectEndsWithItsContext(t *testing.T) {
	a := load(t, "pie/app")
	ctx, cancel := context.WithCancel(t.Context())
	c := newCollector(t, nil, a.Bin)
	if err := c.Collect(ctx, newFeed(t, a.record(clock), cancel)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if used := drain(t, c); used != numSamples {
		t.Errorf("%d samples were kept", used)
	}
}

// A loneSource fails a test if it is read by two goroutines at once.
type loneSource struct {
	feed
	t       *testing.T
	reading sync.Mutex
}

func (s *loneSource) ReadBatch(b *perf.Batch) error {
	if !s.reading.TryLock() {
		s.t.Error("two reads at once")
		return io.EOF
	}
	defer s.reading.Unlock()
	return s.feed.ReadBatch(b)
}

func TestASourceCanBeCollectedAgain(t *testing.T) {
	a := load(t, "pie/app")
	ctx, cancel := context.WithCancel(t.Context())
	source := &loneSource{feed: feed{make(chan perf.Record), cancel}, t: t}
	c := newCollector(t, nil, a.Bin)
	if err := c.Collect(ctx, source); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	go func() {
		time.Sleep(10 * time.Millisecond) // so that the first read is still blocked
		for _, record := range a.record(clock) {
			source.records <- record
		}
		close(source.records)
	}()
	var used uint64
	err := c.Run(t.Context(), source, time.Tick(time.Millisecond), func(r *profgen.Result) { used += r.Report.Used })
	if err != nil || used != numSamples {
		t.Errorf("got %d samples and %v", used, err)
	}
}

func TestCollectorAllocatesNothingForASample(t *testing.T) {
	a := load(t, "pie/app")
	c := newCollector(t, nil, a.Bin)
	records := a.record(hybrid)
	add(t, c, records...)
	if allocations := testing.AllocsPerRun(100, func() { add(t, c, records[len(records)-1]) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
