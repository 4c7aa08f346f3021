//go:build linux && (amd64 || arm64)

package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/testenv"
)

// startEndless starts a program that runs until the test ends, and returns its id.
func (d workDir) startEndless(app string) (pid string) {
	cmd := exec.CommandContext(d.Context(), app, "endless", "1000")
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		d.Fatal(err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		d.Fatal(err)
	}
	d.Cleanup(func() {
		err := cmd.Wait()
		if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
			d.Errorf("the program did not run on to the test's end: %v", err)
		}
	})
	return strconv.Itoa(cmd.Process.Pid)
}

func TestAttachForADuration(t *testing.T) {
	d := newWorkDir(t)
	app := d.build("app.c", "-Wl,--build-id=none")
	pids := d.startEndless(app) + "," + d.startEndless(app)
	// The file is found through the process, as after a new release has been put in its place.
	if err := os.Remove(app); err != nil {
		t.Fatal(err)
	}
	_, stderr := testenv.RunCmd(t, d.command("-p", pids, "-duration", "1s", "-overhead", "20%"))
	d.function(d.read("app.prof"), "leaf")
	if !strings.Contains(stderr, "of 2 processes") || !strings.Contains(stderr, "ended: complete") {
		t.Errorf("the report is\n%s", stderr)
	}
}

func TestInterruptDetachesAndWritesTheProfile(t *testing.T) {
	d := newWorkDir(t)
	cmd := d.command("-p", d.startEndless(d.build("app.c")))
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	messages := bufio.NewReader(stderr)
	if line, _ := messages.ReadString('\n'); !strings.Contains(line, "attached") {
		t.Errorf("stepprof began with %q", line)
	}
	// Were stepprof suspended, it would never write the profile.
	if err := cmd.Process.Signal(syscall.SIGTSTP); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Second)
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(messages)
	if err := cmd.Wait(); err != nil {
		t.Fatalf("stepprof ended with %v and\n%s", err, rest)
	}
	d.function(d.read("app.prof"), "leaf")
}

func TestDurationEndsAProgram(t *testing.T) {
	d := newWorkDir(t)
	_, stderr := testenv.RunCmd(t, d.command("-duration", "1s", "--", d.build("app.c"), "endless", "1000"))
	d.function(d.read("app.prof"), "leaf")
	if strings.Contains(stderr, "killed") {
		t.Errorf("stepprof blames the program:\n%s", stderr)
	}
}

func TestSeveralBinariesUnderAShell(t *testing.T) {
	d := newWorkDir(t)
	app := d.build("app.c")
	plugin := d.build("plugin.c", "-shared", "-fPIC")
	script := `"$0" plain 50000000 && "$0" library 200000000 "$1"; true`
	testenv.RunCmd(t, d.command("-binary", app, "-binary", plugin, "--", "sh", "-c", script, app, plugin))
	d.function(d.read("profiles/app.prof"), "leaf")
	d.function(d.read("profiles/plugin.prof"), "plugin")
}

func TestRecordingIsSavedThoughABinaryHasNoProfile(t *testing.T) {
	d := newWorkDir(t)
	unused := d.build("plugin.c", "-shared", "-fPIC")
	out, err := d.command("-binary", unused, "-perfdata", "perf.data", "-duration", "1s", "--",
		d.build("app.c"), "endless", "1000").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "no usable samples") {
		t.Errorf("stepprof ended with %v and\n%s", err, out)
	}
	if saved := testenv.ReadFile(t, filepath.Join(d.path, "perf.data")); !strings.HasPrefix(string(saved), "PERFILE2") {
		t.Errorf("the recording begins with %.8q", saved)
	}
}

func TestFormats(t *testing.T) {
	d := newWorkDir(t)
	app := d.build("app.c")
	write := func(flags ...string) []byte {
		testenv.RunCmd(t, d.command(append(flags, "-o", "out", "--", app, "plain", "100")...))
		return testenv.ReadFile(t, filepath.Join(d.path, "out"))
	}
	for _, format := range []string{"extbinary", "binary", "text"} {
		isText := strings.Contains(string(write("-format", format)), "leaf:")
		if calls := d.function(d.read("out"), "leaf").Head; calls != 100 || isText != (format == "text") {
			t.Errorf("as %s, leaf has %d calls, and the file is text: %v", format, calls, isText)
		}
	}
	pprof, err := profile.ParseData(write("-format", "pprof"))
	if err != nil || !strings.Contains(pprof.String(), "leaf") {
		t.Errorf("the pprof profile is\n%v\n(%v)", pprof, err)
	}
	if counts := write("-skip-symbolization"); !strings.Contains(string(counts), ":100\n") {
		t.Errorf("the counts are\n%s", counts)
	}
}

func TestBOLTReadsTheSavedRecording(t *testing.T) {
	d := newWorkDir(t)
	app := d.build("app.c", "-Wl,--emit-relocs")
	testenv.Tool(t, "perf")
	d.profile("-perfdata", "perf.data", "--", app, "plain", "100")
	counts := filepath.Join(d.path, "app.fdata")
	testenv.Run(t, "perf2bolt-22", app, "-p", filepath.Join(d.path, "perf.data"), "-o", counts)
	if text := string(testenv.ReadFile(t, counts)); !strings.Contains(text, " 1 leaf 0 0 100\n") {
		t.Errorf("BOLT does not find 100 calls of leaf:\n%s", text)
	}
}

func TestAnUnfitBinaryIsNotRun(t *testing.T) {
	d := newWorkDir(t)
	app := d.build("app.c")
	for _, format := range []string{"gcc", "bolt", "propeller"} {
		if stdout, err := d.command("-format", format, "--", app, "plain", "1").Output(); err == nil || len(stdout) > 0 {
			t.Errorf("for %s the program printed %q, and stepprof ended with %v", format, stdout, err)
		}
	}
}
