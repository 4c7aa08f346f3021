package recipes

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/testenv"
)

// shellTimeout ends a page whose commands hang, with their output.
const shellTimeout = 8 * time.Minute

// shellLoop runs the script "$1" for each line of input, and answers with a line.
const shellLoop = `set -euo pipefail
readonly test_script=$1 test_output=$2
while read -r; do
	source "$test_script" >"$test_output" 2>&1 </dev/null
	echo
done`

// A shell is a bash that runs one script after another, until one fails.
type shell struct {
	t              *testing.T
	script, output string // paths
	requests       io.Writer
	answers        *bufio.Reader
}

// startShell starts a shell that ends with the test, as do its children.
func startShell(t *testing.T, dir string, env []string) *shell {
	t.Helper()
	private := t.TempDir()
	sh := &shell{t: t, script: filepath.Join(private, "script"), output: filepath.Join(private, "output")}

	ctx, cancel := context.WithTimeout(t.Context(), shellTimeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testenv.Tool(t, "bash"), "-c", shellLoop, "bash", sh.script, sh.output)
	cmd.Dir = dir
	cmd.Env = env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed, or has failed the test
	sh.requests = stdin
	sh.answers = bufio.NewReader(stdout)
	return sh
}

// run runs a script, and returns both of its outputs as one. The test fails if a
// command does.
func (sh *shell) run(script string) string {
	sh.t.Helper()
	if err := os.WriteFile(sh.script, []byte(script), 0o666); err != nil {
		sh.t.Fatal(err)
	}
	fmt.Fprintln(sh.requests)
	_, err := sh.answers.ReadString('\n')
	output := string(testenv.ReadFile(sh.t, sh.output))
	if err != nil {
		sh.t.Fatalf("these commands failed:\n%s\nwith the output:\n%s", script, output)
	}
	return output
}
