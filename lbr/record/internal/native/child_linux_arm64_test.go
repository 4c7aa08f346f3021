package native

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// A child is a program whose first thread the test traces. Between the calls of its
// methods all its threads are stopped, so that nothing else changes its memory.
type child struct {
	t    *testing.T
	pid  int
	regs unix.PtraceRegs
	held []int // the other threads
}

func startChild(t *testing.T, path string) *child {
	t.Helper()
	// The thread is the tracer. It ends with the test, and so lets go of all that it traces.
	runtime.LockOSThread()
	process, err := os.StartProcess(path, []string{path}, &os.ProcAttr{
		// Go's runtime would send its threads signals.
		Env: []string{"GODEBUG=asyncpreemptoff=1"},
		Sys: &unix.SysProcAttr{Ptrace: true, Pdeathsig: unix.SIGKILL},
	})
	if errors.Is(err, unix.EPERM) {
		t.Skipf("cannot trace: %v", err)
	}
	c := &child{t: t}
	c.must(err)
	c.pid = process.Pid
	t.Cleanup(func() {
		c.must(process.Kill())
		for _, tid := range c.held {
			c.waitFor(tid)
		}
		_, _ = process.Wait()
	})
	c.awaitSignal(unix.SIGTRAP)
	return c
}

func (c *child) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("tracing: %v", err)
	}
}

func (c *child) waitFor(tid int) (status unix.WaitStatus) {
	_, err := unix.Wait4(tid, &status, unix.WALL, nil)
	c.must(err)
	return status
}

func (c *child) awaitSignal(want unix.Signal) {
	if status := c.waitFor(c.pid); status.StopSignal() != want {
		c.t.Fatalf("after %#x the program has status %#x, want a stop by %v", c.regs.Pc, status, want)
	}
	c.must(unix.PtraceGetRegs(c.pid, &c.regs))
}

// runFor lets all threads run for a while. A system call that the stop interrupts
// is no trouble: the kernel has moved the thread back before the tracer sees it.
func (c *child) runFor(duration time.Duration) {
	for _, tid := range c.held {
		c.must(unix.PtraceDetach(tid))
	}
	c.held = nil
	c.must(unix.PtraceCont(c.pid, 0))
	time.Sleep(duration)
	c.must(unix.Tgkill(c.pid, c.pid, unix.SIGSTOP))
	c.awaitSignal(unix.SIGSTOP)
	for c.holdNewThreads() {
		// One of them may have started another.
	}
}

// holdNewThreads stops the threads that are not traced, and reports whether there were any.
func (c *child) holdNewThreads() bool {
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", c.pid))
	c.must(err)
	before := len(c.held)
	for _, task := range tasks {
		tid, err := strconv.Atoi(task.Name())
		c.must(err)
		if unix.PtraceSeize(tid) == nil {
			c.held = append(c.held, tid)
			c.must(unix.PtraceInterrupt(tid))
			c.waitFor(tid)
		}
	}
	return len(c.held) > before
}

func (c *child) step() {
	c.must(unix.PtraceSingleStep(c.pid))
	c.awaitSignal(unix.SIGTRAP)
}

// read reports whether it could fill bytes.
func (c *child) read(addr uint64, bytes []byte) bool {
	n, _ := unix.ProcessVMReadv(c.pid,
		[]unix.Iovec{{Base: &bytes[0], Len: uint64(len(bytes))}},
		[]unix.RemoteIovec{{Base: uintptr(addr), Len: len(bytes)}}, 0)
	return n == len(bytes)
}

func (c *child) ReadPage(addr uint64, page *interp.Page) bool { return c.read(addr, page[:]) }
