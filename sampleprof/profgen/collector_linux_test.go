package profgen_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/fileid"
)

// noSuchPID is beyond the kernel's highest.
const noSuchPID = 1 << 23

// deploy puts a copy of the app's binary at a path, and returns the records of a process that runs it.
func (a app) deploy(t *testing.T, path string, pid mmap.PID, samples int) []perf.Record {
	t.Helper()
	if err := os.WriteFile(path+".new", testenv.ReadFile(t, a.Bin.Name()), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return a.at(path).started(pid, fileid.Inode(info), clock, samples)
}

func (a app) build(t *testing.T) lbr.Build {
	t.Helper()
	key, err := a.Bin.BuildKey()
	if err != nil {
		t.Fatal(err)
	}
	return lbr.Build(key)
}

func TestALocalCollectorTellsBuildsOfOnePathApart(t *testing.T) {
	old, current := load(t, "rebuilt/app"), load(t, "pie/app")
	path := filepath.Join(t.TempDir(), "app")
	c := newCollector(t, &profgen.CollectorOptions{Local: true})
	first := old.deploy(t, path, noSuchPID, 30)
	add(t, c, first[0])
	add(t, c, current.deploy(t, path, noSuchPID+1, 70)...)
	drain(t, c)

	// Its own mapping is heard of only when the file is gone.
	late := old.deploy(t, path, noSuchPID+2, 5)
	add(t, c, current.deploy(t, path, noSuchPID+3, 70)...)
	add(t, c, append(first[1:], late...)...)
	results, err := c.Drain()
	if err != nil || len(results) != 3 || results[2].Err == nil {
		t.Fatalf("got %+v and %v, want two builds and a failure", results, err)
	}
	want := map[lbr.Build]uint64{old.build(t): 30, current.build(t): 70}
	for _, r := range results[:2] {
		if origin := r.Counts.Origin(); r.Report.Used != want[origin.Build] || origin.Binary != "app" {
			t.Errorf("%+v has %d samples, want %v", origin, r.Report.Used, want)
		}
	}
}

func TestALocalCollectorFindsARunningProcess(t *testing.T) {
	a := load(t, "pie/app")
	file, err := os.Open(a.Bin.Name())
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	code := a.Maps()[0].(*perf.Mmap).Mapping
	memory, err := syscall.Mmap(int(file.Fd()), int64(code.Offset), int(code.Size), syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
	if err != nil {
		t.Skipf("cannot map the fixture: %v", err)
	}
	defer func() { _ = syscall.Munmap(memory) }()
	a.Bias += uint64(uintptr(unsafe.Pointer(&memory[0]))) - uint64(code.Start)
	a.PID = mmap.PID(os.Getpid())

	c := newCollector(t, &profgen.CollectorOptions{Local: true})
	for period := range 3 {
		if period == 2 {
			// It has heard of another program at that place, and the news of the change were lost.
			other := load(t, "rebuilt/app").withID()
			other.Bias, other.PID = a.Bias, a.PID
			other.Path, _ = filepath.Abs(other.Bin.Name())
			add(t, c, append(other.Maps(), &perf.Lost{Samples: 1})...)
		}
		add(t, c, a.Samples(branches, a.samples)...)
		sums := make(map[lbr.Build]*lbr.Counts)
		if used := drainInto(t, c, sums); used != numSamples || sums[a.build(t)] == nil {
			t.Errorf("%d samples were used, of %v", used, sums)
		}
	}
}

func openDescriptors(t *testing.T) int {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}

func TestALocalCollectorClosesWhatIsNoLongerMapped(t *testing.T) {
	a := load(t, "pie/app")
	data := testenv.ReadFile(t, a.Bin.Name())
	id := a.Bin.BuildID()
	dir := t.TempDir()
	before := openDescriptors(t)
	c := newCollector(t, &profgen.CollectorOptions{Local: true})
	// run runs a build of its own, with an id that is made of the pid.
	run := func(pid mmap.PID, samples int) {
		a.PID = pid
		a.Path = filepath.Join(dir, fmt.Sprint(pid))
		a.BuildID = mmap.BuildID(fmt.Sprintf("%0*d", len(id), pid))
		if err := os.WriteFile(a.Path, bytes.Replace(data, id, []byte(a.BuildID), 1), 0o755); err != nil {
			t.Fatal(err)
		}
		add(t, c, a.Record(clock, a.samples[:samples])...)
	}
	for pid := range mmap.PID(1000) {
		run(noSuchPID+pid, 0)
		add(t, c, &perf.Exit{PID: noSuchPID + pid, TID: perf.TID(noSuchPID + pid)})
	}
	if open := openDescriptors(t) - before; open > 300 {
		t.Errorf("%d files are open between two drains", open)
	}
	for pid := range mmap.PID(20) {
		run(2*noSuchPID+pid, 2) // Their exits are lost.
	}
	if used := drain(t, c); used != 40 {
		t.Errorf("%d samples were used", used)
	}
	drain(t, c)
	if open := openDescriptors(t) - before; open > 0 {
		t.Errorf("%d files stay open", open)
	}
}

func TestALocalCollectorNoticesARewrittenFile(t *testing.T) {
	a := load(t, "pie/app").withID()
	dir := t.TempDir()
	c := newCollector(t, &profgen.CollectorOptions{Local: true})
	first := filepath.Join(dir, "first")
	records := a.deploy(t, first, noSuchPID, numSamples)
	add(t, c, records[0])
	if err := os.WriteFile(first, testenv.ReadFile(t, "testdata/rebuilt/app"), 0o755); err != nil {
		t.Fatal(err)
	}
	add(t, c, records[1:]...)
	if results, _ := c.Drain(); len(results) != 1 || results[0].Err == nil {
		t.Errorf("got %+v, want an error for the rewritten file", results)
	}
	add(t, c, a.deploy(t, filepath.Join(dir, "second"), noSuchPID+1, numSamples)...)
	if used := drain(t, c); used != numSamples {
		t.Errorf("%d samples of an intact copy were used", used)
	}
}

func TestALocalCollectorTellsBuildsWithoutIDsApart(t *testing.T) {
	dir := t.TempDir()
	a := load(t, "pie/app")
	a.Bin = withoutID(t, "pie/app", dir)
	other := withoutID(t, "rebuilt/app", dir)
	binaries, err := profgen.OpenDir(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer binaries.Close()
	path := filepath.Join(t.TempDir(), "app")
	for _, tt := range []struct {
		bins []*elfload.File
		find func(mmap.File) (*elfload.File, error)
		want error
	}{{[]*elfload.File{a.Bin}, nil, nil}, {[]*elfload.File{other}, nil, profgen.ErrOtherBuild}, {nil, binaries.Find, nil}} {
		c := newCollector(t, &profgen.CollectorOptions{Local: true, Count: profgen.CountOptions{Find: tt.find}}, tt.bins...)
		add(t, c, a.deploy(t, path, noSuchPID, 1)...)
		if results, _ := c.Drain(); len(results) != 1 || !errors.Is(results[0].Err, tt.want) || tt.want == nil && results[0].Counts.Origin().Build != a.build(t) {
			t.Errorf("got %+v, want %v", results, tt.want)
		}
	}

	// The file has only just been written, and its process is gone.
	c := newCollector(t, &profgen.CollectorOptions{Local: true})
	add(t, c, a.at(a.Bin.Name()).started(noSuchPID, mmap.Inode{}, clock, 1)...)
	if results, _ := c.Drain(); len(results) != 1 || results[0].Err == nil {
		t.Errorf("got %+v, want an error", results)
	}
}
