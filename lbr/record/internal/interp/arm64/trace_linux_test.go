package arm64

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// An emulation is a program under qemu-user, which logs the address of each
// instruction that it runs. Its first thread can be stopped and inspected.
type emulation struct {
	*debugger
	pid int

	// What follows is about the log since it was last cleared.
	log     *os.File
	offset  int64
	partial []byte   // the last line, if it is unfinished
	trace   []uint64 // of the first thread
	// undisturbed is how much of trace came before any other thread ran.
	undisturbed int
	isDisturbed bool
}

// emulate returns a program that is stopped before its first instruction.
func emulate(t testing.TB, program, model string, m machine) *emulation {
	t.Helper()
	dir := t.TempDir()
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	check(t, err)
	t.Cleanup(func() { _ = log.Close() })

	// The monitor thread of a Go program would wake during most bursts. It sleeps
	// longer with a timer slack, which the emulator inherits from this thread.
	const slack = 300 * time.Millisecond
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	check(t, unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0))
	args := []string{"-cpu", model, "-L", sysroot, "-g", "gdb", "-singlestep", "-d", "exec,nochain", program}
	cmd := startEmulator(t, args, func(cmd *exec.Cmd) {
		cmd.Dir = dir
		cmd.Stderr = log
		// Any signal would stop a Go program for the debugger.
		cmd.Env = []string{"GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=1"}
		cmd.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL}
	})
	check(t, unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0))
	return &emulation{debugger: connectDebugger(t, filepath.Join(dir, "gdb"), m), pid: cmd.Process.Pid, log: log}
}

func (e *emulation) clearLog() {
	check(e.t, e.log.Truncate(0))
	*e = emulation{debugger: e.debugger, pid: e.pid, log: e.log, trace: e.trace[:0]}
}

// advance runs the first thread until the trace has at least count instructions.
func (e *emulation) advance(count int) {
	e.send("c")
	await(e.t, "trace", func() bool {
		e.readLog()
		return len(e.trace) >= count
	})
	// The next "c" drops this signal, so the program never sees it.
	check(e.t, unix.Tgkill(e.pid, e.pid, unix.SIGUSR1))
	const stoppedByUSR1 = "T1e"
	if reply := e.receive(); !strings.HasPrefix(reply, stoppedByUSR1) {
		e.t.Fatalf("the program stops with %q", reply)
	}
}

func (e *emulation) readLog() {
	const chunk = 8 << 20
	text := bytes.NewBuffer(e.partial)
	n, err := text.ReadFrom(io.NewSectionReader(e.log, e.offset, chunk))
	check(e.t, err)
	e.offset += n
	end := bytes.LastIndexByte(text.Bytes(), '\n') + 1
	for line := range bytes.Lines(text.Next(end)) {
		e.readLine(line)
	}
	e.partial = text.Bytes()
}

// readLine reads a line such as "Trace 0: 0x7f53c0000100 [00000000/0000000000400580/...] main".
func (e *emulation) readLine(line []byte) {
	if !bytes.HasPrefix(line, []byte("Trace 0:")) {
		e.isDisturbed = e.isDisturbed || bytes.HasPrefix(line, []byte("Trace "))
		return
	}
	_, line, _ = bytes.Cut(line, []byte("/"))
	line, _, _ = bytes.Cut(line, []byte("/"))
	pc, err := strconv.ParseUint(string(line), 16, 64)
	check(e.t, err)
	// An instruction is logged again if qemu had to leave it before it began.
	if len(e.trace) == 0 || e.trace[len(e.trace)-1] != pc {
		e.trace = append(e.trace, pc)
	}
	if !e.isDisturbed {
		e.undisturbed = len(e.trace)
	}
}
