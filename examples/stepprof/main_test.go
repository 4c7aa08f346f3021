//go:build linux && (amd64 || arm64)

package main

import (
	"bufio"
	"bytes"
	"errors"
	"os"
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
	profile, _ := d.profile("--", d.build("app.c"), "phases", "400000000")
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

			if script := testenv.Run(t, "perf", "script", "-F", "ip,sym,brstack", "-i", data); !strings.Contains(script, " work") {
				t.Errorf("perf script names no sample in work:\n%.1000s", script)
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
		{[]string{"--version"}, 0, "stepprof version "},
		{[]string{app, "--version"}, 2, "put -- before"},
		{[]string{"--", "no-such-program", "--version"}, 1, "not found"},
		{[]string{"no-such-program"}, 1, "not found"},
		{[]string{d.build("app.c", "-g0")}, 1, "no debug information"},
		{[]string{"-o", "missing/app.prof", app, "plain", "1"}, 1, "missing/app.prof"},
		{[]string{"-p", "1", app}, 2, "-p does not go with a program"},
		{[]string{"-p", "1,x"}, 2, "want a process id"},
		{[]string{"-p", "2147483647"}, 1, "process 2147483647: no such process"},
		{[]string{"-p", "1", "-interval", "0"}, 2, "not safe"},
		{[]string{"-overhead", "5", app}, 2, "want a percentage"},
		{[]string{"-overhead", "NaN%", app}, 2, "want a percentage"},
		{[]string{"-overhead", "1%", "-interval", "0", app}, 2, "does not go with -overhead"},
		{[]string{"-duration", "-1s", app}, 2, "negative"},
		{[]string{"-format", "gcov?", app}, 2, "format"},
		{[]string{"-format", "gcc", app}, 1, "gcc -g"},
		{[]string{"-format", "bolt", app}, 1, "-Wl,--emit-relocs"},
		{[]string{"-format", "propeller", app}, 1, "-fbasic-block-address-map"},
		{[]string{"-format", "propeller", "-o", app, d.build("app.c", "-fbasic-block-address-map")}, 1, "is no directory"},
		{[]string{"-o", "same", "-perfdata", "same", app}, 2, "the same file"},
		{[]string{"-perfdata", "./app.prof", app}, 2, "the same file"},
		{[]string{"-o", app, app}, 2, "names a binary"},
		{[]string{"-perfdata", app, app}, 2, "names a binary"},
		{[]string{"-o", "-", "-binary", app, "-binary", d.build("app.c", "-O2"), app}, 2, "directory"},
		{[]string{"--", "sh", "-c", "true"}, 1, "name that with -binary"},
		// Another build of the same name is not the file that runs.
		{[]string{"-perfdata", "perf.data", "-binary", d.build("app.c", "-O2"), app, "plain", "100"}, 1, "stepprof: another build is mapped"},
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
