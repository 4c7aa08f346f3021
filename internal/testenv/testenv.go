// Package testenv finds the outside tools and data that some tests compare
// against. A test that lacks a tool is skipped, or fails when CI is set. The
// reference data is no part of the project, so a test that lacks it always skips.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing skips the test because what it needs is not here, or fails it in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing, and CI is set", what)
	}
	t.Skipf("%s is missing", what)
}

// Tool returns the path of a program, such as "llvm-profdata-22". Tests that
// run tools are also skipped by -short.
func Tool(t testing.TB, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short runs no %s", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Run runs a [Tool] in the current directory and returns its standard output.
// The test fails if the tool does.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	stdout, _ := RunCmd(t, exec.Command(Tool(t, name), args...))
	return stdout
}

// RunCmd runs cmd and returns both of its outputs. The test fails if cmd does.
func RunCmd(t testing.TB, cmd *exec.Cmd) (stdout, stderr string) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &errOut)
	}
	return out.String(), errOut.String()
}

// Root returns the module's directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Shared returns a path in the reference data: the directory that
// PGOKIT_SHARED names, or else "shared" beside the module.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("PGOKIT_SHARED")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared")
	}
	path := filepath.Join(append([]string{dir}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("%s is missing", path)
	}
	return path
}

// ReadFile returns a file's content. The test fails if it cannot be read.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// WriteFile writes data to a new temporary directory under the given name, and
// returns its path.
func WriteFile(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
