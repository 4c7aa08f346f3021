//go:build linux && (amd64 || arm64)

package record_test

import (
	"context"
	"debug/elf"
	"errors"
	"io"
	"os/exec"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/mmap"
)

// A recording is what a test has read from a recorder, with functions for addresses.
type recording struct {
	*record.Recorder
	t      testing.TB
	done   chan struct{}
	err    error // what ended the reading
	spaces map[mmap.PID]*mmap.Space
	files  map[string]*symbolTable

	sideBand []perf.Record
	samples  uint64
	cpuTime  uint64 // by the samples' periods
	// ranges counts the ranges that ran in each function, and calls the branches to its start.
	ranges, calls map[string]uint64
	// stacks has the functions of each sample's stack, innermost first.
	stacks [][]string
}

// read reads a recorder's records as they come, and checks what holds for all of them.
func read(t testing.TB, recorder *record.Recorder) *recording {
	r := &recording{
		Recorder: recorder,
		t:        t,
		done:     make(chan struct{}),
		spaces:   make(map[mmap.PID]*mmap.Space),
		files:    make(map[string]*symbolTable),
		ranges:   make(map[string]uint64),
		calls:    make(map[string]uint64),
	}
	go func() {
		defer close(r.done)
		var batch perf.Batch
		for r.err == nil {
			r.err = recorder.ReadBatch(&batch)
			r.add(&batch)
		}
	}()
	t.Cleanup(func() {
		recorder.Stop()
		<-r.done
	})
	return r
}

// finish waits for the last record.
func (r *recording) finish() {
	r.t.Helper()
	<-r.done
	if r.err != io.EOF { //nolint:errorlint // Only io.EOF itself is an end.
		r.t.Fatalf("reading ended with %v", r.err)
	}
	if reported := r.Report().Samples; reported != r.samples {
		r.t.Errorf("the report has %d samples, and the records %d", reported, r.samples)
	}
}

func (r *recording) stop() {
	r.t.Helper()
	r.Stop()
	r.finish()
}

// awaitStops returns when threads have been stopped so many more times.
func (r *recording) awaitStops(more uint64) {
	r.t.Helper()
	stops := func() uint64 {
		report := r.Report()
		return report.Bursts + report.InKernel
	}
	want := stops() + more
	// A program that has died will say why.
	eventually(r.t, "there are enough stops", func() bool { return isClosed(r.done) || stops() >= want })
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func start(t testing.TB, cmd *exec.Cmd, opts *record.Options) *recording {
	t.Helper()
	needTracing(t)
	recorder, err := record.Start(context.WithoutCancel(t.Context()), cmd, opts)
	if err != nil {
		t.Fatal(err)
	}
	return read(t, recorder)
}

func attach(t testing.TB, pids []mmap.PID, opts *record.Options) *recording {
	t.Helper()
	needTracing(t)
	recorder, err := record.Attach(context.WithoutCancel(t.Context()), pids, opts)
	if err != nil {
		t.Fatal(err)
	}
	return read(t, recorder)
}

// run records a command to its end.
func run(t testing.TB, opts *record.Options, path string, args ...string) *recording {
	t.Helper()
	r := start(t, exec.CommandContext(t.Context(), path, args...), opts)
	r.finish()
	if err := r.Wait(); err != nil {
		t.Fatalf("the program failed: %v", err)
	}
	return r
}

func (r *recording) add(batch *perf.Batch) {
	for i := range batch.Len() {
		if sideBand := batch.SideBand(i); sideBand != nil {
			r.addSideBand(sideBand)
			continue
		}
		var sample perf.Sample
		if err := batch.Sample(i, &sample); err != nil {
			r.t.Error(err)
			continue
		}
		r.addSample(&sample)
	}
}

func (r *recording) addSideBand(sideBand perf.Record) {
	r.sideBand = append(r.sideBand, sideBand)
	switch sideBand := sideBand.(type) {
	case *perf.Fork:
		if sideBand.PID != sideBand.Parent {
			r.spaces[sideBand.PID] = new(mmap.Space)
		}
	case *perf.Comm:
		if sideBand.Exec {
			r.spaces[sideBand.PID] = new(mmap.Space)
		}
	case *perf.Mmap:
		r.spaces[sideBand.PID].Map(sideBand.Mapping)
	}
}

func (r *recording) addSample(s *perf.Sample) {
	if len(s.Branches) == 0 || len(s.Branches) > 32 || s.Repeat == 0 {
		r.t.Errorf("a sample has %d branches, and is repeated %d times", len(s.Branches), s.Repeat)
	}
	r.samples += s.Repeat
	r.cpuTime += s.Period * s.Repeat
	for i, b := range s.Branches {
		function, isStart := r.function(s.PID, b.To)
		if isStart {
			r.calls[function] += s.Repeat
		}
		if i == 0 {
			continue
		}
		r.ranges[function] += s.Repeat
		if end := s.Branches[i-1].From; end < b.To && end != lbr.External {
			r.t.Errorf("a range in %s runs backwards, from %#x to %#x", function, b.To, end)
		}
	}
	var stack []string
	for _, addr := range s.Stack {
		if _, isMapped := r.spaces[s.PID].Find(mmap.Addr(addr)); isMapped {
			function, _ := r.function(s.PID, addr)
			stack = append(stack, function)
		}
	}
	r.stacks = append(r.stacks, stack)
}

// function returns the function at an address or "", and whether it begins there.
func (r *recording) function(pid mmap.PID, addr uint64) (name string, isStart bool) {
	m, found := r.spaces[pid].Find(mmap.Addr(addr))
	if !found {
		r.t.Errorf("process %d ran %#x before a record said what is mapped there", pid, addr)
		return "", false
	}
	if r.files[m.Path] == nil {
		r.files[m.Path] = readSymbols(m.Path)
	}
	return r.files[m.Path].at(addr - uint64(m.Start) + uint64(m.Offset))
}

// share returns the part of all ranges that ran in a function.
func (r *recording) share(function string) float64 {
	var all uint64
	for _, n := range r.ranges {
		all += n
	}
	return float64(r.ranges[function]) / float64(all)
}

// A symbolTable has a file's functions, with offsets in the file for values.
type symbolTable struct{ functions []elf.Symbol }

// readSymbols returns an empty table for what is no file or has no symbols.
func readSymbols(path string) *symbolTable {
	table := new(symbolTable)
	file, err := elf.Open(path)
	if err != nil {
		return table
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if errors.Is(err, elf.ErrNoSymbols) {
		return table
	}
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Size > 0 && int(symbol.Section) < len(file.Sections) {
			section := file.Sections[symbol.Section]
			symbol.Value += section.Offset - section.Addr
			table.functions = append(table.functions, symbol)
		}
	}
	slices.SortFunc(table.functions, func(a, b elf.Symbol) int { return int(a.Value - b.Value) })
	return table
}

func (table *symbolTable) at(offset uint64) (name string, isStart bool) {
	i, found := slices.BinarySearchFunc(table.functions, offset, func(f elf.Symbol, offset uint64) int {
		if offset-f.Value < f.Size {
			return 0
		}
		return int(f.Value - offset)
	})
	if !found {
		return "", false
	}
	return table.functions[i].Name, table.functions[i].Value == offset
}
