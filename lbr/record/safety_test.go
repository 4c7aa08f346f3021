//go:build linux && (amd64 || arm64)

package record_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/mmap"
)

// relentless stops threads as often as it can.
var relentless = &record.Options{Interval: 100 * time.Microsecond}

func TestProgramNoticesNothing(t *testing.T) {
	watch := build(t, "watch")
	for _, mode := range []string{"waits", "signals"} {
		t.Run(mode+", attached", func(t *testing.T) {
			p := startProcess(t, watch, mode)
			// Each recording's end is another chance to disturb.
			for range 10 {
				r := attach(t, p.pids(), relentless)
				r.awaitStops(150)
				r.stop()
				p.wantUntraced(t)
			}
			p.wantUndisturbed(t)
		})
		t.Run(mode+", started", func(t *testing.T) {
			p := newProcess(t, watch, mode)
			r := start(t, p.Cmd, relentless)
			p.expect(t, "ready")
			r.awaitStops(1000)
			p.wantUndisturbed(t)
			r.finish()
			if err := r.Wait(); err != nil {
				t.Error(err)
			}
		})
	}
}

func (p *process) statuses(t testing.TB) []procfs.Status {
	t.Helper()
	tids, err := procfs.Threads(p.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	var all []procfs.Status
	for _, tid := range tids {
		if status, err := procfs.ThreadOf(p.Process.Pid, tid).Status(); err == nil {
			all = append(all, status)
		}
	}
	return all
}

func (p *process) wantUntraced(t testing.TB) {
	t.Helper()
	for _, status := range p.statuses(t) {
		if status.Tracer != 0 {
			t.Errorf("a thread is still traced: %+v", status)
		}
	}
}

func (p *process) isStopped(t testing.TB) bool {
	for _, status := range p.statuses(t) {
		if status.State != 'T' {
			return false
		}
	}
	return true
}

func TestJobControl(t *testing.T) {
	p := startProcess(t, build(t, "watch"), "spin")
	r := attach(t, p.pids(), relentless)
	for range 30 {
		r.awaitStops(5)
		if err := p.Process.Signal(syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		eventually(t, "all threads have stopped", func() bool { return p.isStopped(t) })
		time.Sleep(5 * time.Millisecond)
		if !p.isStopped(t) {
			t.Fatal("the recorder has continued a stopped process")
		}
		if err := p.Process.Signal(syscall.SIGCONT); err != nil {
			t.Fatal(err)
		}
	}
	r.stop()
	p.wantUndisturbed(t)
}

// attachUntilKilled is a role. It prints a line once it has records.
func attachUntilKilled(args []string) error {
	pid, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	recorder, err := record.Attach(context.Background(), []mmap.PID{mmap.PID(pid)}, relentless)
	var batch perf.Batch
	for err == nil {
		err = recorder.ReadBatch(&batch)
		fmt.Println("recording")
	}
	return err
}

func TestProgramOutlivesItsRecorder(t *testing.T) {
	p := startProcess(t, build(t, "watch"), "signals")
	for i := range 20 {
		recorder := inRole(t, "attach", strconv.Itoa(p.Process.Pid))
		output, err := recorder.StdoutPipe()
		if err := errors.Join(err, recorder.Start()); err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(output).ReadString('\n')
		time.Sleep(time.Duration(i) * 170 * time.Microsecond)
		_ = recorder.Process.Kill() // The line says if it has failed.
		_ = recorder.Wait()
		if line != "recording\n" {
			t.Errorf("the recorder printed %q", line)
			break
		}
	}
	p.wantUndisturbed(t)
}

func TestKilledProgramEndsTheRecording(t *testing.T) {
	watch := build(t, "watch")
	for name, opts := range map[string]*record.Options{"bursts": relentless, "steps": {EveryInstruction: true}} {
		t.Run(name, func(t *testing.T) {
			for i := range 20 {
				p := newProcess(t, watch, "waits")
				r := start(t, p.Cmd, opts)
				time.Sleep(time.Duration(i*i) * 100 * time.Microsecond)
				if err := p.Process.Kill(); err != nil {
					t.Fatal(err)
				}
				r.finish()
				if err := r.Wait(); err == nil || err.Error() != "signal: killed" {
					t.Fatalf("Wait returned %v, want that it was killed", err)
				}
			}
		})
	}
}

func TestSteppedProgramRunsOnAfterStop(t *testing.T) {
	p := newProcess(t, build(t, "watch"), "spin")
	r := start(t, p.Cmd, &record.Options{EveryInstruction: true})
	p.expect(t, "ready")
	eventually(t, "the program has made many steps", func() bool { return r.Report().Instructions > 60_000 })
	r.stop()
	p.wantUntraced(t)
	p.wantUndisturbed(t)
	if err := r.Wait(); err != nil {
		t.Error(err)
	}
}
