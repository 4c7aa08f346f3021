package main

import (
	"go/build"
	"net"
	"slices"
	"strings"
	"testing"
)

func TestCommand(t *testing.T) {
	w := newWorld(t)
	app := w.release("pie/app", "app")
	path := w.sendRecording("good", app.record(contexts, 0, 300))
	bad := w.send("bad", []byte("damaged"))
	input, binaries, output := "--input="+w.Inputs[0], "--binary-dir="+w.BinaryDir, "--output="+w.Output

	for _, tt := range []struct {
		name   string
		args   []string
		status int
		want   string
	}{
		{"good", []string{input, binaries, output, "--service=app=web", "--format=binary"}, 0, "fleet: inputs: 2, profiles: 1, failures: 1;"},
		{"no profile", []string{"--input=" + bad, binaries, output}, 1, "fleet: no profile was made;"},
		{"bad glob", []string{"--input=[", binaries, output}, 1, "fleet: cannot list [: syntax error"},
		{"no binaries", []string{input, binaries + "/none", output}, 1, "cannot read the directory of binaries"},
		{"no debug files", []string{input, binaries, output, "--debug-file-directory=" + bad}, 1, "--debug-file-directory: "},
		{"debug files in a store", []string{"--debug-file-directory=none://a"}, 2, "a path on the workers"},
		{"output is a file", []string{input, binaries, "--output=" + bad}, 1, "is not a directory"},
		{"async", []string{input, binaries, output, "--async"}, 1, "needs another runner"},
		{"unknown runner", []string{input, binaries, output, "--runner=none"}, 1, "none not registered"},
		{"no flags", nil, 2, "are required"},
		{"expanded glob", []string{binaries, output, "--input", bad, path}, 2, "put quotes"},
		{"unknown scheme", []string{"--input=none://a", binaries, output}, 2, `scheme "none" not registered`},
		{"binaries in a store", []string{input, "--binary-dir=none://a", output}, 2, "a path on the workers"},
		{"service with a path", []string{"--service=app=../web"}, 2, "cannot be the name of a file"},
		{"service twice", []string{"--service=app=a", "--service=app=b"}, 2, "already belongs"},
		{"unknown format", []string{"--format=gcc"}, 2, "want extbinary"},
		{"flags of Flink", []string{"--help"}, 0, "-endpoint"},
		{"flags of Dataflow", []string{"--help"}, 0, "-staging_location"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			status, out := command(t, tt.args...)
			if status != tt.status || !strings.Contains(out, tt.want) {
				t.Errorf("fleet %q exited with %d, and printed:\n%s\nwant %d and %q", tt.args, status, out, tt.status, tt.want)
			}
		})
	}
	needIsolation(t)
	w.checkProfile("web", runProfgen(t, app, "--perfdata="+path, "--format=binary"))
}

func TestCheckInterfaces(t *testing.T) {
	loopback := net.Interface{Name: "lo", Flags: net.FlagLoopback | net.FlagUp}
	for _, tt := range []struct {
		name       string
		interfaces []net.Interface
		isIsolated bool
	}{
		{"only loopback", []net.Interface{loopback}, true},
		{"a tunnel that is down", []net.Interface{loopback, {Name: "sit0"}}, true},
		{"a network", []net.Interface{loopback, {Name: "eth0", Flags: net.FlagUp}}, false},
		{"loopback is down", []net.Interface{{Name: "lo", Flags: net.FlagLoopback}}, false},
	} {
		if err := checkInterfaces(tt.interfaces); (err == nil) != tt.isIsolated {
			t.Errorf("%s: checkInterfaces = %v", tt.name, err)
		}
	}
}

// The compiler would allow more, since this module's path lies under the library's.
func TestUsesOnlyThePublicAPI(t *testing.T) {
	p, err := build.ImportDir(".", 0)
	must(t, err)
	for _, imported := range p.Imports {
		if slices.Contains(strings.Split(imported, "/"), "internal") {
			t.Errorf("the command imports %s", imported)
		}
	}
}
