package procfs

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
)

func TestParseStat(t *testing.T) {
	const rest = " 1 77 77 0 -1 4194304 100 0 0 0 25 3 0 0 20 0 1 0"
	busy := Stat{State: Runnable, User: 250 * time.Millisecond, System: 30 * time.Millisecond}
	for text, want := range map[string]Stat{
		"77 (cat) R" + rest:       busy,
		"77 (a) Z (b\n) R" + rest: busy,
		"77 (cat) R 1 77":         {State: Dead},
		"77 (cat)":                {State: Dead},
		"":                        {State: Dead},
	} {
		if got := parseStat([]byte(text)); got != want {
			t.Errorf("%q gives %+v, want %+v", text, got, want)
		}
	}
}

func TestStatus(t *testing.T) {
	const text = "Name:\ta: b\nState:\tt (tracing stop)\nTgid:\t70\nPid:\t77\nPPid:\t1\nTracerPid:\t9\n" +
		"Uid:\t1000\t0\t0\t0\nSigPnd:\t0000000000000010\nShdPnd:\t8000000000000000\nSigBlk:\t0000000000000200\n" +
		"SigCgt:\t0000000000000002\nSeccomp:\t2\nvoluntary_ctxt_switches:\t5\nnonvoluntary_ctxt_switches:\t6\n"
	got, err := Thread(filepath.Dir(testenv.WriteFile(t, "status", []byte(text)))).Status()
	want := Status{
		Name: "a: b", State: 't', PID: 70, Parent: 1, Tracer: 9, UID: 1000, Seccomp: true, Sleeps: 5, Preemptions: 6,
		Pending: 1<<63 | 0x10, Blocked: 0x200, Caught: 2,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("the status differs (%v; -want +got):\n%s", err, diff)
	}
	if !got.Caught.Has(syscall.SIGINT) || got.Caught.Has(syscall.SIGHUP) || got.Caught.Has(0) {
		t.Errorf("the set %#x should have only SIGINT", got.Caught)
	}
}

func TestThisProcess(t *testing.T) {
	pid := os.Getpid()
	pids, err := Processes()
	if err != nil || !slices.Contains(pids, pid) {
		t.Errorf("the processes are %v (%v)", pids, err)
	}
	tids, err := Threads(pid)
	if err != nil || len(tids) < 2 || tids[0] != pid {
		t.Errorf("the threads are %v (%v)", tids, err)
	}
	if err := Check(); err != nil {
		t.Error(err)
	}
}

func TestPollerReadsAnewAndKeepsFewFilesOpen(t *testing.T) {
	var p Poller
	defer p.Close()
	dir := t.TempDir()
	for i := range maxOpen() + 10 {
		path := filepath.Join(dir, strconv.Itoa(i))
		for _, want := range []string{"first", "2nd"} {
			if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
				t.Fatal(err)
			}
			if got := string(p.read(path)); got != want || len(p.descriptors) > maxOpen() {
				t.Fatalf("read %q with %d files open, want %q", got, len(p.descriptors), want)
			}
		}
	}
	if state := p.Stat(Thread(dir)).State; state != Dead {
		t.Errorf("a thread that does not exist has the state %c", state)
	}
}
