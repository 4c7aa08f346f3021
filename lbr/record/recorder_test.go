//go:build linux && (amd64 || arm64)

package record_test

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record"
)

func TestAttachFindsChildrenThatExist(t *testing.T) {
	work := build(t, "work")
	var r *recording
	var first, second *process
	wantShares(t, shares{"minor": 0.25}, func() *recording {
		first = startProcess(t, work, "family", "400")
		second = startProcess(t, work, "family", "400")
		r = attach(t, slices.Concat(first.pids(), second.pids(), first.pids()), often)
		if err := errors.Join(first.input.Close(), second.input.Close()); err != nil {
			t.Fatal(err)
		}
		r.finish()
		return r
	})
	if report := r.Report(); report.Processes != 4 || report.Threads != 4 {
		t.Errorf("want 4 processes of one thread each:\n%v", report)
	}
	// The exit status is still there for the parent.
	if err := errors.Join(r.Wait(), first.Wait(), second.Wait()); err != nil {
		t.Error(err)
	}
}

func TestRecordsOfTasksAndMappings(t *testing.T) {
	work := build(t, "work")
	bin, err := elfload.Open(work, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer bin.Close()
	r := run(t, often, work, "threads", "200")
	var story []string
	for _, sideBand := range r.sideBand {
		switch sideBand := sideBand.(type) {
		case *perf.Fork:
			story = append(story, "fork")
		case *perf.Exit:
			story = append(story, "exit")
		case *perf.Comm:
			story = append(story, "named "+sideBand.Name)
		case *perf.Mmap:
			if sideBand.Mapping.Path == work {
				story = append(story, "mapped "+sideBand.Mapping.BuildID.String())
			}
		}
	}
	want := []string{
		"fork", "named work", "mapped " + hex.EncodeToString(bin.BuildID()),
		"fork", "named work", "fork", "named work", "exit", "exit", "exit",
	}
	if diff := cmp.Diff(want, story); diff != "" {
		t.Errorf("the records differ (-want +got):\n%s", diff)
	}
}

func TestStacks(t *testing.T) {
	r := run(t, &record.Options{Interval: time.Millisecond, Stacks: true}, build(t, "work"), "calls", "100")
	whole := 0
	for _, stack := range r.stacks {
		if strings.Contains(strings.Join(stack, " "), "caller spend main") {
			whole++
		}
	}
	if whole*10 < len(r.stacks)*9 || !r.Info().Events[0].HasStacks {
		t.Errorf("only %d of %d stacks are whole; the first is %q", whole, len(r.stacks), r.stacks[0])
	}
}

func TestWaitGivesTheExitStatus(t *testing.T) {
	r := start(t, exec.Command("sh", "-c", "exit 7"), nil)
	r.finish()
	for range 2 {
		exit, ok := errors.AsType[*exec.ExitError](r.Wait())
		if !ok || exit.ExitCode() != 7 {
			t.Errorf("Wait returned %v, want status 7", r.Wait())
		}
	}
}

func TestDurationLeavesTheProgramRunning(t *testing.T) {
	p := startProcess(t, build(t, "watch"), "spin")
	attach(t, p.pids(), &record.Options{Duration: 50 * time.Millisecond}).finish()
	p.wantUntraced(t)
	p.wantUndisturbed(t)
}

func TestIdleProgramIsLeftAtOnce(t *testing.T) {
	p := newProcess(t, "cat")
	r := start(t, p.Cmd, nil)
	time.Sleep(50 * time.Millisecond)
	r.stop()
	p.wantUntraced(t)
	if err := errors.Join(p.input.Close(), r.Wait()); err != nil {
		t.Error(err)
	}
}

func TestCancelledContextFailsTheRecording(t *testing.T) {
	needTracing(t)
	p := startProcess(t, build(t, "watch"), "spin")
	ctx, cancel := context.WithCancel(t.Context())
	recorder, err := record.Attach(ctx, p.pids(), nil)
	if err != nil {
		t.Fatal(err)
	}
	r := read(t, recorder)
	cancel()
	<-r.done
	wantError(t, r.err, context.Canceled, "")
	p.wantUndisturbed(t)
	_, err = record.Attach(ctx, p.pids(), nil)
	wantError(t, err, context.Canceled, "")
}

func TestRecordsThatAreNotReadAreBounded(t *testing.T) {
	needTracing(t)
	p := startProcess(t, build(t, "watch"), "spin")
	recorder, err := record.Attach(t.Context(), p.pids(), relentless)
	if err != nil {
		t.Fatal(err)
	}
	defer recorder.Stop()
	eventually(t, "ticks are skipped", func() bool { return recorder.Report().Skipped > 100 })
	before := recorder.Report()
	eventually(t, "more are skipped", func() bool { return recorder.Report().Skipped > before.Skipped+100 })
	// A burst of each thread may have been under way.
	if after := recorder.Report(); after.Bursts > before.Bursts+2 {
		t.Errorf("the bursts went on, from %d to %d", before.Bursts, after.Bursts)
	}
	r := read(t, recorder)
	r.awaitStops(10)
	r.stop()
	var lost uint64
	for _, sideBand := range r.sideBand {
		if sideBand, ok := sideBand.(*perf.Lost); ok {
			lost += sideBand.Samples
		}
	}
	if skipped := r.Report().Skipped; lost != skipped {
		t.Errorf("the records tell of %d lost samples, and the report of %d", lost, skipped)
	}
}

// discard reads records as they come, and keeps none.
func discard(recorder *record.Recorder) {
	var batch perf.Batch
	for recorder.ReadBatch(&batch) == nil {
		continue
	}
}

func TestMemoryDoesNotGrowWithTheRun(t *testing.T) {
	needTracing(t)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `while :; do "$0" threads 4; done`, build(t, "work"))
	recorder, err := record.Start(t.Context(), cmd, relentless)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = recorder.Wait() }) // It has been killed.
	go discard(recorder)
	heapAfter := func(processes int) uint64 {
		eventually(t, "enough have run", func() bool { return recorder.Report().Processes >= processes })
		least := ^uint64(0) // Records that wait for the reader come and go.
		for range 20 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			least = min(least, stats.HeapAlloc)
		}
		return least
	}
	early := heapAfter(100)
	late := heapAfter(400)
	if late > early+early/2 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
}

func TestRecordingLeavesNoFileOpen(t *testing.T) {
	countOpen := func() int {
		run(t, often, "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(entries)
	}
	first := countOpen()
	if second := countOpen(); second > first {
		t.Errorf("%d files are open after one recording, and %d after two", first, second)
	}
}

func TestReportNamesWhatEndedBursts(t *testing.T) {
	report := run(t, often, build(t, "work"), "near-clock", "200").Report()
	var bursts uint64
	for _, ending := range report.Endings {
		bursts += ending.Bursts
	}
	isNamed := func(e record.Ending) bool { return e.Reason != record.Complete && e.Instruction != "" }
	if bursts != report.Bursts || !slices.ContainsFunc(report.Endings, isNamed) {
		t.Errorf("the endings are not all there:\n%v", report)
	}
}
