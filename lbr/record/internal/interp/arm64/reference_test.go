package arm64

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
)

const (
	// sysroot has Debian's libraries for arm64.
	sysroot    = "/usr/aarch64-linux-gnu"
	crossFlags = "--target=aarch64-linux-gnu -fuse-ld=lld"
	// newestModel is qemu's processor with all that the table has. The signatures
	// of the standard algorithm would take long to compute.
	newestModel = "max,sme=off,sve-default-vector-length=32,pauth-impdef=on"
)

// needEmulator skips the test unless programs for AArch64 can be built and run.
func needEmulator(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("qemu-user needs Linux")
	}
	testenv.Tool(t, "qemu-aarch64")
	if _, err := os.Stat(filepath.Join(sysroot, "lib/libstdc++.so.6")); err != nil {
		testenv.Missing(t, "libstdc++ for arm64")
	}
}

// build runs a compiler's command, in which OUT stands for the program, and returns the program's path.
func build(t testing.TB, command string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	args := strings.Fields(command)
	for i := range args {
		if args[i] == "OUT" {
			args[i] = program
		}
	}
	cmd := exec.Command(testenv.Tool(t, args[0]), args[1:]...)
	cmd.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	testenv.RunCmd(t, cmd)
	return program
}

// startEmulator starts qemu-user, after prepare has seen its command. It is killed at the end of the test.
func startEmulator(t testing.TB, args []string, prepare func(*exec.Cmd)) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "qemu-aarch64", args...)
	prepare(cmd)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// The signals of Linux with which the reference stops.
const (
	illegalInstruction = 4
	busError           = 7
)

// A reference is testdata/reference.c, which runs snapshots under qemu-user.
type reference struct {
	machine
	t      testing.TB
	input  io.Writer
	output io.Reader
}

func startReference(t testing.TB, model string) *reference {
	t.Helper()
	needEmulator(t)
	program := build(t, "clang-22 "+crossFlags+" -O1 -static -o OUT testdata/reference.c")
	r := &reference{t: t}
	startEmulator(t, []string{"-cpu", model, program}, func(cmd *exec.Cmd) {
		var err error
		r.input, err = cmd.StdinPipe()
		check(t, err)
		r.output, err = cmd.StdoutPipe()
		check(t, err)
	})
	_, err := io.ReadFull(r.output, rawBytes(&r.machine))
	check(t, err)
	return r
}

// run returns a snapshot as it is when its code has ended, branched or faulted.
func (r *reference) run(before *snapshot) (after snapshot) {
	_, err := r.input.Write(rawBytes(before))
	check(r.t, err)
	_, err = io.ReadFull(r.output, rawBytes(&after))
	if err != nil {
		r.t.Fatalf("running %08x: %v", before.code, err)
	}
	return after
}
