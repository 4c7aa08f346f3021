//go:build linux && (amd64 || arm64)

package record_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/testenv"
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
	needTracing(t)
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

func TestThreadsThatNeedOneAnotherDoNotHang(t *testing.T) {
	const noUserfaultfd = 77
	tangle := build(t, "tangle")
	for mode, count := range map[string]string{"restart": "400", "pages": "20"} {
		t.Run(mode, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, tangle, mode, count)
			r := start(t, cmd, relentless)
			r.finish()
			err := r.Wait()
			if cmd.ProcessState.ExitCode() == noUserfaultfd {
				t.Skip("this user may have no userfaultfd")
			}
			if err != nil || r.Report().Bursts == 0 {
				t.Errorf("the program ended with %v\n%v", err, r.Report())
			}
		})
	}
}

// A stop would cut dd's reads short, and it would write less.
func TestOtherProgramsAreLeftAlone(t *testing.T) {
	work := build(t, "work")
	var messages strings.Builder
	cmd := exec.Command("sh", "-c", `dd if=/dev/urandom of=/dev/null bs=1M count=50; "$0" major 200; true`, work)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	cmd.Stderr = &messages
	r := start(t, cmd, &record.Options{Interval: time.Millisecond, Files: []mmap.File{{Path: work}}})
	r.finish()
	if err := r.Wait(); err != nil || !strings.Contains(messages.String(), "50+0 records in") {
		t.Errorf("the command ended with %v and\n%s", err, &messages)
	}
	if !r.hasShares(shares{"major": 1}) {
		t.Errorf("other programs are in the profile: %v", r.ranges)
	}
}

func TestCommandKeepsAnInheritedMask(t *testing.T) {
	needTracing(t)
	// A child inherits the mask of the thread that starts it, which is not this test's to choose.
	parent := inRole(t, "masks")
	cmd := exec.Command("env", append([]string{"--block-signal=CONT"}, parent.Args...)...)
	cmd.Env = parent.Env
	out, _ := testenv.RunCmd(t, cmd)
	want := "ShdPnd:\t0000000000000000\nSigBlk:\t0000000000020000\nrecorded: true\n"
	if out != want {
		t.Errorf("the output is %q, want %q", out, want)
	}
}

// printMasks is a role. It records a command that prints its pending and blocked signals.
func printMasks([]string) error {
	cmd := exec.Command("grep", "-E", "ShdPnd|SigBlk", "/proc/self/status")
	cmd.Stdout = os.Stdout
	recorder, err := record.Start(context.Background(), cmd, nil)
	if err != nil {
		return err
	}
	err = recorder.Wait()
	fmt.Println("recorded:", recorder.Report().Samples > 0)
	return err
}
