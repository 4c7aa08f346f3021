//go:build linux && (amd64 || arm64)

package main

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
	"golang.org/x/sys/unix"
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
	testenv.Run(d, "clang-22", append([]string{"-O1", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-pthread",
		"-Wl,-z,now", filepath.Join("testdata", source), "-o", path}, flags...)...)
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
	profile, err := sampleprof.ReadFile(filepath.Join(d.path, "app.prof"), nil)
	if err != nil {
		d.Fatal(err)
	}
	return profile, stdout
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

func TestShortProgramIsCountedWhole(t *testing.T) {
	for name, command := range map[string]func(workDir) []string{
		"PIE":     func(d workDir) []string { return []string{d.build("app.c", "-pie")} },
		"not PIE": func(d workDir) []string { return []string{d.build("app.c", "-no-pie")} },
		"after an exec": func(d workDir) []string {
			app := d.build("app.c")
			return []string{"-binary", app, "--", "env", app}
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newWorkDir(t)
			profile, stdout := d.profile(append(command(d), "plain", "100")...)
			if calls := d.function(profile, "leaf").Head; calls != 100 || stdout != "done\n" {
				t.Errorf("leaf was called %d times and the program printed %q, want 100 and done", calls, stdout)
			}
		})
	}
}

func TestLongProgramIsSampledToItsEnd(t *testing.T) {
	d := newWorkDir(t)
	profile, _ := d.profile("--", d.build("app.c"), "phases", "50000000")
	d.function(profile, "leaf")
	d.function(profile, "late")
}

func TestThreads(t *testing.T) {
	d := newWorkDir(t)
	profile, _ := d.profile("-interval=0", "--", d.build("app.c"), "threads", "300")
	if workers, calls := d.function(profile, "worker").Head, d.function(profile, "leaf").Head; workers != 2 || calls != 600 {
		t.Errorf("%d workers made %d calls, want 2 and 600", workers, calls)
	}
}

func TestLibraryThatIsLoadedLater(t *testing.T) {
	d := newWorkDir(t)
	plugin := d.build("plugin.c", "-shared", "-fPIC")
	profile, _ := d.profile("-binary", plugin, "--", d.build("app.c"), "library", "100000000", plugin)
	d.function(profile, "plugin")
	if profile.Len() != 1 {
		t.Errorf("the profile has %d functions, want only the library's", profile.Len())
	}
}

// The first signals arrive during a burst, and the others mostly between two.
func TestSignalsArePassedOn(t *testing.T) {
	d := newWorkDir(t)
	profile, stdout := d.profile("--", d.build("app.c"), "signals", "2000")
	if d.function(profile, "handler").Head == 0 || stdout != "handled 2000\n" {
		t.Errorf("the program printed %q, and its handler's profile is\n%v", stdout, profile.Function("handler"))
	}
}

func TestProgramThatSavesItsFlags(t *testing.T) {
	d := newWorkDir(t)
	if _, stdout := d.profile("--", d.build("app.c"), "flags", "100000"); stdout != "restored\n" {
		t.Errorf("the program printed %q", stdout)
	}
}

func TestContexts(t *testing.T) {
	d := newWorkDir(t)
	profile, _ := d.profile("-g", "--", d.build("app.c"), "plain", "500")
	for f := range profile.Functions() {
		if f.Name() == "leaf" {
			t.Errorf("leaf has samples outside its one context:\n%v", f)
		}
	}
	var text strings.Builder
	if err := profile.Write(&text, &sampleprof.WriteOptions{Format: sampleprof.Text}); err != nil || !strings.Contains(text.String(), " 2: leaf:") {
		t.Errorf("leaf is not nested in work (%v):\n%s", err, &text)
	}
}

func TestSavedRecordingGivesTheSameProfile(t *testing.T) {
	for _, stacks := range []string{"-g=0", "-g=1"} {
		t.Run(stacks, func(t *testing.T) {
			d := newWorkDir(t)
			// Some versions of perf print a PIE's frames as file offsets, which llvm-profgen misreads.
			app, data := d.build("app.c", "-no-pie"), filepath.Join(d.path, "perf.data")
			want, _ := d.profile(stacks, "-perfdata", data, "--", app, "plain", "500")
			bin, err := elfload.Open(app, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer bin.Close()
			got, _, err := profgen.Generate(t.Context(), bin, profgen.Files(data), nil)
			if err != nil {
				t.Fatal(err)
			}
			var saved bytes.Buffer
			if err := got.Write(&saved, nil); err != nil || !bytes.Equal(saved.Bytes(), testenv.ReadFile(t, filepath.Join(d.path, "app.prof"))) {
				t.Errorf("profgen makes another profile of the recording (%v)", err)
			}

			if script := testenv.Run(t, "perf", "script", "-F", "ip,sym,brstack", "-i", data); !strings.Contains(script, " leaf") {
				t.Errorf("perf script names no sample in leaf:\n%s", script)
			}
			if stacks == "-g=1" {
				return // what llvm-profgen makes of call stacks depends on perf's version
			}
			theirs := filepath.Join(d.path, "llvm.prof")
			testenv.Run(t, "llvm-profgen-22", "--binary", app, "--perfdata", data, "--output", theirs)
			got, err = sampleprof.ReadFile(theirs, nil)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := d.function(got, "leaf").String(), d.function(want, "leaf").String(); got != want {
				t.Errorf("llvm-profgen has\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestProfileOfFailingProgramOnStandardOutput(t *testing.T) {
	d := newWorkDir(t)
	stdout, stderr := testenv.RunCmd(t, d.command("-o", "-", "--", d.build("app.c"), "fail", "10"))
	profile, err := sampleprof.Read(strings.NewReader(stdout), nil)
	if err != nil || !strings.HasPrefix(stderr, "done\n") || !strings.Contains(stderr, "warning") {
		t.Fatalf("reading the profile: %v; standard error has %q", err, stderr)
	}
	d.function(profile, "leaf")
	d.wantEmpty()
}

func TestErrors(t *testing.T) {
	d := newWorkDir(t)
	app := d.build("app.c")
	for _, tt := range []struct {
		args    []string
		status  int
		message string
	}{
		{nil, 2, "no program"},
		{[]string{"-interval=soon", app}, 2, "-interval"},
		{[]string{"no-such-program"}, 1, "not found"},
		{[]string{d.build("app.c", "-g0")}, 1, "no debug information"},
		{[]string{"-o", "missing/app.prof", app, "plain", "1"}, 1, "missing/app.prof"},
		// A copy of the same name is not the file that runs.
		{[]string{"-perfdata", "perf.data", "-binary", d.build("app.c"), app, "plain", "1"}, 1, "no samples"},
	} {
		cmd := d.command(tt.args...)
		out, _ := cmd.CombinedOutput()
		if status := cmd.ProcessState.ExitCode(); status != tt.status || !strings.Contains(string(out), tt.message) {
			t.Errorf("stepprof %q: status %d and %q, want %d and %q", tt.args, status, out, tt.status, tt.message)
		}
		d.wantEmpty()
	}
}

func TestInterruptEndsTheProgram(t *testing.T) {
	d := newWorkDir(t)
	cmd := d.command("--", d.build("app.c"), "hang", "0")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err := errors.Join(err, cmd.Process.Signal(os.Interrupt)); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("stepprof ended with %v and %q", err, &stderr)
	}
	if err := unix.Kill(pid, 0); !errors.Is(err, unix.ESRCH) {
		t.Errorf("the program lives on: %v", err)
	}
	d.wantEmpty()
}
