//go:build linux && (amd64 || arm64)

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

// TestMain makes the test binary stepprof when a test runs it, as a tracer needs
// a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv("BE_STEPPROF") != "" {
		main()
	}
	os.Exit(m.Run())
}

// A workDir is an empty directory in which stepprof runs.
type workDir struct {
	*testing.T
	path string
}

func newWorkDir(t *testing.T) workDir { t.Parallel(); return workDir{t, t.TempDir()} }

// build compiles a file of testdata to another directory.
func (d workDir) build(source string, flags ...string) string {
	path := filepath.Join(d.TempDir(), strings.TrimSuffix(source, ".c"))
	args := []string{"-O1", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-pthread"}
	args = append(args, filepath.Join("testdata", source), "-o", path)
	testenv.Run(d, "clang-22", append(args, flags...)...)
	return path
}

func (d workDir) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		d.Fatal(err)
	}
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env = d.path, append(os.Environ(), "BE_STEPPROF=1")
	return cmd
}

// profile runs stepprof, and returns its profile and what the program printed.
func (d workDir) profile(args ...string) (*sampleprof.Profile, string) {
	d.Helper()
	stdout, _ := testenv.RunCmd(d, d.command(args...))
	return d.read("app.prof"), stdout
}

func (d workDir) read(name string) *sampleprof.Profile {
	d.Helper()
	profile, err := sampleprof.ReadFile(filepath.Join(d.path, name), nil)
	if err != nil {
		d.Fatal(err)
	}
	return profile
}

func (d workDir) function(p *sampleprof.Profile, name string) *sampleprof.Function {
	d.Helper()
	f := p.Function(name)
	if f == nil || f.Total == 0 {
		d.Fatalf("the profile has no samples in %s", name)
	}
	return f
}

func (d workDir) wantEmpty() {
	d.Helper()
	if left, err := os.ReadDir(d.path); err != nil || len(left) > 0 {
		d.Errorf("stepprof left %v behind (%v)", left, err)
	}
}
