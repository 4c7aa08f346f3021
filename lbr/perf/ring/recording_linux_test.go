package ring

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"reflect"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

func cpuClock() *unix.PerfEventAttr {
	return &unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Sample: 2000, Bits: unix.PerfBitFreq | unix.PerfBitExcludeKernel,
	}
}

// everyFault is an event whose samples can be foretold exactly.
func everyFault() *unix.PerfEventAttr {
	return &unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_PAGE_FAULTS,
		Sample: 1, Bits: unix.PerfBitExcludeKernel,
	}
}

// tryEvents opens an event and closes it. The error is a refusal if this process may not
// sample its own children.
func tryEvents() (isRefused bool, err error) {
	attr := cpuClock()
	attr.Bits |= unix.PerfBitDisabled
	fd, err := unix.PerfEventOpen(attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENOSYS) || lacksEvent(err), err
	}
	return false, unix.Close(fd)
}

// needEvents skips the test where this process may not sample its own children.
func needEvents(t testing.TB) {
	t.Helper()
	isRefused, err := tryEvents()
	if isRefused {
		t.Skip("perf_event_open is refused here:", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// A recording is what a Reader has delivered so far.
type recording struct {
	*Reader
	t         testing.TB
	processes mmap.Processes

	samples  int
	unmapped int
	period   uint64
	lost     []uint64
	execs    int
	stacks   int                         // samples with at least two callers
	in       map[string]map[perf.TID]int // samples by function of this program, and thread
	ids      map[string]mmap.BuildID     // of the last mapping with each base name
}

func record(t testing.TB, attr *unix.PerfEventAttr, p *process, opts *Options) *recording {
	t.Helper()
	needEvents(t)
	r, err := Open(attr, p.pid, opts)
	return newRecording(t, r, err)
}

func newRecording(t testing.TB, r *Reader, err error) *recording {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return &recording{Reader: r, t: t, in: make(map[string]map[perf.TID]int), ids: make(map[string]mmap.BuildID)}
}

// readUntil reads until done reports true, which it is bound to.
func (r *recording) readUntil(done func() bool) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	var batch perf.Batch
	for !done() {
		if err := r.readBatch(ctx, &batch); err != nil {
			return err
		}
		r.add(&batch)
	}
	return nil
}

// finish reads to the end.
func (r *recording) finish() {
	r.t.Helper()
	if err := r.readUntil(func() bool { return false }); err != io.EOF { //nolint:errorlint // it must be io.EOF itself
		r.t.Fatalf("reading ended with %v, want io.EOF", err)
	}
	if info := r.Info(); info.UnknownRecords != 0 || info.Truncated {
		r.t.Errorf("the rings were misread: %+v", info)
	}
}

func (r *recording) add(batch *perf.Batch) {
	var s perf.Sample
	for i := range batch.Len() {
		switch record := batch.SideBand(i).(type) {
		case nil:
			if err := batch.Sample(i, &s); err != nil {
				r.t.Error(err)
			}
			r.addSample(&s)
		case *perf.Mmap:
			r.processes.Map(record.PID, record.Mapping)
			r.ids[record.Mapping.BaseName()] = record.Mapping.BuildID
		case *perf.Fork:
			if record.PID != record.Parent {
				r.processes.Fork(record.PID, record.Parent)
			}
			r.processes.StartThread(record.PID, mmap.PID(record.TID))
		case *perf.Exit:
			r.processes.Exit(record.PID, mmap.PID(record.TID))
		case *perf.Comm:
			if record.Exec {
				r.execs++
				r.processes.Exec(record.PID)
			}
		case *perf.Lost:
			r.lost = append(r.lost, record.Samples)
		}
	}
}

// ownText is the mapping of this program's code in this process.
var ownText = func() mmap.Mapping {
	space, _ := mmap.ReadMapsFile("/proc/self/maps", nil) // Without it no sample finds its function.
	m, _ := space.Find(mmap.Addr(reflect.ValueOf(touch).Pointer()))
	return m
}()

func (r *recording) addSample(s *perf.Sample) {
	r.samples++
	r.period = s.Period
	if len(s.Stack) > 2 && s.Stack[0] == s.IP {
		r.stacks++
	}
	m, ok := r.processes.Space(s.PID).Find(mmap.Addr(s.IP))
	if !ok {
		r.unmapped++
	}
	if !ok || m.BaseName() != ownText.BaseName() {
		return
	}
	name := runtime.FuncForPC(uintptr(mmap.Addr(s.IP) - m.Base() + ownText.Base())).Name()
	if r.in[name] == nil {
		r.in[name] = make(map[perf.TID]int)
	}
	r.in[name][s.TID]++
}

// threadsIn returns the samples of each thread in a function.
func (r *recording) threadsIn(function any) map[perf.TID]int {
	return r.in[runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()]
}

func (r *recording) samplesIn(function any) (total int) {
	for _, n := range r.threadsIn(function) {
		total += n
	}
	return total
}

// wantFaults checks that each of touch's page faults was sampled once. A few more can come
// from its code and stack, or from a page that the kernel moves.
func (r *recording) wantFaults(want int) {
	r.t.Helper()
	if got := r.samplesIn(touch); got < want || got > want+want/20 || r.unmapped != 0 || len(r.lost) != 0 {
		r.t.Errorf("got %d samples in touch, %d in no mapping and the losses %v; want %d and no others",
			got, r.unmapped, r.lost, want)
	}
}
