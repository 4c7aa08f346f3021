//go:build linux && (amd64 || arm64)

package record_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/mmap"
)

// roleVariable makes the test binary play one of the roles, for a test that needs a
// recorder in a process of its own.
const roleVariable = "RECORD_TEST_ROLE"

var roles = map[string]func(args []string) error{
	"attach":   attachUntilKilled,
	"filtered": startUnderSeccomp,
	"masks":    printMasks,
}

// isTracingForbidden is set by TestMain.
var isTracingForbidden bool

func TestMain(m *testing.M) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		if err := tryRecording(); errors.Is(err, fs.ErrPermission) {
			isTracingForbidden = true
			testenv.SkipExamples(err)
		}
		testenv.SkipExamplesWithoutDemo()
		os.Exit(m.Run())
	}
	if err := role(os.Args[1:]); err != nil {
		_, _ = io.WriteString(os.Stdout, err.Error())
	}
}

// needTracing skips the test where ptrace is forbidden, or fails it in CI.
func needTracing(t testing.TB) {
	t.Helper()
	if isTracingForbidden {
		testenv.Missing(t, "permission to use ptrace")
	}
}

// tryRecording attaches to a child, which is forbidden wherever starting a recorded one is.
func tryRecording() error {
	child := exec.Command("sleep", "60")
	if err := child.Start(); err != nil {
		return err
	}
	recorder, err := record.Attach(context.Background(), []mmap.PID{mmap.PID(child.Process.Pid)}, nil)
	if err == nil {
		recorder.Stop()
	}
	_ = child.Process.Kill()
	_ = child.Wait() // It says that the child was killed.
	return err
}

func inRole(t testing.TB, role string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

// build compiles a C file of testdata.
func build(t testing.TB, name string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	args := []string{"-O1", "-g", "-pthread", "-Wl,--build-id", "-fno-omit-frame-pointer", "-falign-functions=64"}
	args = append(args, filepath.Join("testdata", name+".c"), "-o", path)
	testenv.Run(t, "clang-22", append(args, flags...)...)
	return path
}

// often takes enough bursts for a test in a short time.
var often = &record.Options{Interval: time.Millisecond}

// A process is a test program that runs until its input ends.
type process struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

// newProcess prepares a program, which the test's end kills.
func newProcess(t testing.TB, path string, args ...string) *process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), path, args...)
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	return &process{Cmd: cmd, input: input, output: bufio.NewReader(output)}
}

// startProcess returns when a program has said that it is ready.
func startProcess(t testing.TB, path string, args ...string) *process {
	t.Helper()
	p := newProcess(t, path, args...)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Wait() }) // It has been killed.
	p.expect(t, "ready")
	return p
}

func (p *process) pids() []mmap.PID { return []mmap.PID{mmap.PID(p.Process.Pid)} }

func (p *process) expect(t testing.TB, want string) {
	t.Helper()
	line, err := p.output.ReadString('\n')
	if strings.TrimSpace(line) != want {
		t.Fatalf("the program printed %q (%v), want %q", line, err, want)
	}
}

// wantUndisturbed ends the program, and checks that it has noticed nothing.
func (p *process) wantUndisturbed(t testing.TB) {
	t.Helper()
	_ = p.input.Close() // If it has died, its output says why.
	p.expect(t, "undisturbed")
}

// eventually waits for something that is bound to happen, however slow the machine.
func eventually(t testing.TB, what string, hasHappened func() bool) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for !hasHappened() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(2 * time.Millisecond)
	}
}
