package ptrace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// waiterVariable makes the test binary a program that waits once for its input to end.
const waiterVariable = "PTRACE_TEST_WAITER"

// waiterEvents is the size of the waiter's buffer, which tells its call from those of Go's runtime.
const waiterEvents = 7

// Go runs this on the first thread, whose id the test knows.
func init() {
	if os.Getenv(waiterVariable) == "" {
		return
	}
	fmt.Print(awaitInput())
	os.Exit(0)
}

func awaitInput() error {
	// With a second descriptor, the right one cannot be found by being the only one.
	if _, err := unix.EpollCreate1(0); err != nil {
		return err
	}
	poller, err := unix.EpollCreate1(0)
	if err != nil {
		return err
	}
	err = unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, unix.Stdin, &unix.EpollEvent{Events: unix.EPOLLIN})
	if err != nil {
		return err
	}
	_, err = unix.EpollWait(poller, make([]unix.EpollEvent, waiterEvents), -1)
	return err
}

func TestUndoInterruptionRestartsAWait(t *testing.T) {
	if got := interruptWaiter(t, func(Thread, *Regs) {}); got != unix.EINTR.Error() {
		t.Errorf("after a plain stop the wait returned %q, want EINTR", got)
	}
	got := interruptWaiter(t, func(thread Thread, regs *Regs) {
		if !thread.UndoInterruption(regs) {
			t.Error("UndoInterruption found nothing to undo")
		}
	})
	if got != "<nil>" {
		t.Errorf("the restarted wait returned %q, want no error", got)
	}
}

// interruptWaiter stops a waiter in its wait, calls atStop, and returns what the waiter prints.
func interruptWaiter(t *testing.T, atStop func(Thread, *Regs)) string {
	t.Helper()
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
	// Go's runtime would interrupt the wait with signals.
	cmd.Env = []string{waiterVariable + "=1", "GODEBUG=asyncpreemptoff=1"}
	cmd.Stdout = &output
	input, err := cmd.StdinPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	OnNewThread(func() { err = stopInWait(Thread(cmd.Process.Pid), atStop) })
	if err := errors.Join(err, input.Close(), cmd.Wait()); err != nil {
		t.Fatal(err)
	}
	return output.String()
}

func stopInWait(thread Thread, atStop func(Thread, *Regs)) error {
	if err := thread.Seize(0); err != nil {
		return err
	}
	defer thread.Detach(0)
	if !eventually(func() bool { return isWaiting(thread) }) {
		return errors.New("the program does not wait")
	}
	thread.Interrupt()
	if !eventually(func() bool { return thread.Poll().Kind == Trap }) {
		return errors.New("the program does not stop")
	}
	var regs Regs
	if err := thread.ReadRegs(&regs); err != nil {
		return err
	}
	atStop(thread, &regs)
	return nil
}

func isWaiting(thread Thread) bool {
	text, _ := os.ReadFile(procfs.AnyThread(int(thread)).Path("syscall"))
	var number, poller, buffer, size uint64
	_, err := fmt.Sscanf(string(text), "%d %v %v %v", &number, &poller, &buffer, &size)
	return err == nil && number == unix.SYS_EPOLL_PWAIT && size == waiterEvents
}

// eventually reports whether a condition comes to hold within a minute.
func eventually(holds func() bool) bool {
	deadline := time.Now().Add(time.Minute)
	for !holds() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(time.Millisecond)
	}
	return true
}
