package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/internal/testenv"
)

func execute(ctx context.Context, in string, out io.Writer, args ...string) (status int, stderr string) {
	var errOut strings.Builder
	status = cli.Run(ctx, "profdata", run, args, cli.Streams{In: strings.NewReader(in), Out: out, Err: &errOut})
	return status, errOut.String()
}

// succeed runs the program, and returns its standard output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if status, stderr := execute(t.Context(), "", &out, args...); status != 0 {
		t.Fatalf("profdata %v: status %d\n%s", args, status, stderr)
	}
	return out.String()
}

func create(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func content(t *testing.T, path string) string {
	t.Helper()
	return string(testenv.ReadFile(t, path))
}

// workspace moves the test to a directory with the fixtures of package profraw,
// and some more.
func workspace(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../profraw/testdata")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	mcdc := content(t, "mcdc.profraw")
	for path, text := range map[string]string{
		"unpadded.profraw": mcdc[:len(mcdc)-2],
		"cut.profraw":      content(t, "ir.profraw")[:300],
		"empty.profraw":    "",
		"none.proftext":    ":ir\n",
		"stale.proftext": ":ir\nbump\n1\n1\n5\n" +
			"main\n618221438152379972\n4\n1\n9\n1\n0\n1\n0\n1\n1\nbump:3\nnew\n1\n1\n2\n",
		"runs/a":      content(t, "ir.profraw"),
		"runs/deep/b": content(t, "ir.profdata"),
		"list":        "\ufeff# runs\r\n3,ir.profraw\r\n\r\nruns\r\n",
		"symbols":     "main\nnever\n",
		"a.prof": "main:1000:3\n 1: 10\n 2.1: 500 f:300 g:200\n 3: inl:480\n  1: 475 h:3\n  2: deep:5\n   1: 5\n" +
			"f:300:300\n 1: 300\nonly:7:1\n 1: 7\n",
		"b.prof": "main:900:3\n 1: 100\n 2.1: 300 f:300\n 3: inl:500\n  1: 500\n" +
			"f:30:30\n 1: 30\nnew:70:1\n 1: 70\n",
		"contexts.prof": "[main:2 @ f]:9000000:3\n 1: 9000000\n[main]:10000:1\n 2: 10000 f:3\n" +
			"[main:3 @ g]:1:1\n 1: 1\n",
	} {
		create(t, path, text)
	}
}

func TestStatusAndMessage(t *testing.T) {
	workspace(t)
	for _, tt := range []struct {
		args   string
		status int
		says   string // on either output
	}{
		{"--help", 0, "rewrite"},
		{"merge --help", 0, "-weighted-input"},
		{"", 2, "no command"},
		{"order x", 2, "unknown command"},
		{"merge -o out", 2, "no input"},
		{"merge ir.profraw", 2, "no output"},
		{"merge --gcc ir.profraw -o out", 2, "gcc"},
		{"merge --use-md5 ir.profraw -o out", 2, "needs --sample"},
		{"merge --sample --sparse a.prof -o out", 2, "does not apply"},
		{"merge --sample --text --use-md5 a.prof", 2, "need --extbinary"},
		{"merge --weighted-input=0,ir.profraw -o out", 2, "positive"},
		{"merge --failure-mode=some ir.profraw -o out", 2, "any, all, warn"},
		{"merge --indexed-version=3 ir.profraw -o out", 2, "7 to 14"},
		{"merge --for-llvm=9 ir.profraw -o out", 2, "13 to 23"},
		{"merge - --weighted-input=2,- -o out", 2, "only once"},
		{"show ir.profraw ir.profraw", 2, "found 2 files"},
		{"rewrite ir.profraw", 2, "no output"},
		{"rewrite --raw-version=12 ir.profraw -o out", 2, "7 to 11"},

		{"merge ir.profraw cut.profraw -o out", 1, "cut.profraw: offset 160: truncated"},
		{"merge ir.profraw absent -o out", 1, "absent: "},
		{"merge --failure-mode=all cut.profraw absent -o out", 1, "no input could be merged"},
		{"merge --failure-mode=warn cut.profraw -o out", 1, "no input could be merged"},
		{"merge --failure-mode=warn cut.profraw none.proftext -o out", 1, "holds no function"},
		{"merge --sample --failure-mode=warn ir.profraw -o out", 1, "no input could be merged"},
		{"merge empty.profraw -o out", 1, "the file is empty"},
		{"merge counters-only.profraw -o out", 1, "-profile-correlate"},
		{"merge unpadded.profraw -o out", 1, "rewrite --repair"},
		{"merge --for-llvm=14 mcdc.profraw -o out", 1, "would lose MC/DC bitmaps"},
		{"merge --sample a.prof ir.profraw -o out", 1, "ir.profraw: "},
		{"merge --sample a.prof contexts.prof -o out", 1, "contexts.prof: "},
		{"rewrite --raw-version=8 mcdc.profraw -o out", 1, "--allow-loss"},
		{"rewrite unpadded.profraw -o out", 1, "missing padding"},
		{"show absent -o out", 1, "absent: "},
		{"overlap ir.profraw mcdc.profraw -o out", 1, "incompatible"},
		{"check unpadded.profraw ir.profraw", 1, "fault at offset 710: missing padding"},
		{"check cut.profraw", 1, "binary ids              128         32        0"},

		{"check mcdc.profraw", 0, "bitmap                  648          1        7"},
		{"merge --failure-mode=all cut.profraw ir.profraw -o out", 0, "warning: cut.profraw"},
		{"merge --failure-mode=warn none.proftext -o out", 0, "holds no function"},
		{"merge --sample --failure-mode=warn a.prof ir.profraw -o out", 0, "warning: ir.profraw"},
		{"merge ir.profraw stale.proftext -o out", 0, `stale.proftext: function "bump" differs in its hash`},
		{"merge --repair unpadded.profraw --text", 0, "in_range"},
		{"merge -f list --dump-input-file-list", 0, filepath.FromSlash("3,ir.profraw\n1,runs/a\n1,runs/deep/b\n")},
		{"merge -f list --text --function=^bump$", 0, "# Counter Values:\n40\n"},
		{"merge --sample --text a.prof --weighted-input=2,b.prof", 0, "main:2800:9"},
		{"rewrite --repair unpadded.profraw -o out", 0, "repaired at offset 710"},
		{"rewrite --raw-version=8 --allow-loss mcdc.profraw -o out", 0, "dropped for version 8: MC/DC bitmaps"},
		{"show --counts --function=in_r mcdc.profraw", 0, "Function count: 12\n    Block counts: [11, 8, 5]"},
		{"show --text --function=bump ir.profraw", 0, ":ir\nbump\n"},
		{"show --sample --function=f a.prof", 0, "Function: f: 300, 300, 1 sampled lines"},
		{"overlap ir.profraw ir.profdata", 0, "Edge profile overlap: 100.000%"},
		{"overlap --sample a.prof a.prof", 0, "similarity: 100.000%"},
	} {
		t.Run(tt.args, func(t *testing.T) {
			create(t, "out", "old")
			var out strings.Builder
			status, stderr := execute(t.Context(), "", &out, strings.Fields(tt.args)...)
			if status != tt.status || !strings.Contains(out.String()+stderr, tt.says) {
				t.Errorf("status %d, want %d and %q in:\n%s%s", status, tt.status, tt.says, &out, stderr)
			}
			kept := content(t, "out") == "old"
			want := status != 0 || !strings.Contains(tt.args, "-o out")
			if kept != want {
				t.Errorf("the old output was kept: %v, want %v", kept, want)
			}
		})
	}
}

func TestPipes(t *testing.T) {
	workspace(t)
	var indexed, text bytes.Buffer
	execute(t.Context(), content(t, "ir.profraw"), &indexed, "merge", "-", "-o", "-")
	execute(t.Context(), indexed.String(), &text, "merge", "--text", "-")
	if diff := cmp.Diff(content(t, "ir.proftext"), text.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

type failing struct{ error }

func (f failing) Write([]byte) (int, error) { return 0, f.error }

func TestOutputFailures(t *testing.T) {
	workspace(t)
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, line := range []string{
		"merge ir.profraw", "merge --text ir.profraw", "merge --sample a.prof",
		"show ir.profraw", "show --sample --json a.prof",
		"overlap ir.profraw ir.profraw", "check ir.profraw", "rewrite ir.profraw",
	} {
		for _, cause := range []error{syscall.ENOSPC, syscall.EPIPE} {
			status, stderr := execute(t.Context(), "", failing{cause}, strings.Fields(line+" -o -")...)
			if status != 1 || !strings.Contains(stderr, cause.Error()) {
				t.Errorf("%s with %v: status %d, %s", line, cause, status, stderr)
			}
		}
		dir := t.TempDir()
		args := append(strings.Fields(line), "-o", filepath.Join(dir, "out"))
		status, stderr := execute(interrupted, "", io.Discard, args...)
		if left, _ := os.ReadDir(dir); status != 1 || !strings.Contains(stderr, "interrupted") || len(left) > 0 {
			t.Errorf("%s when interrupted: status %d, %s, leaving %v", line, status, stderr, left)
		}
	}
}

func TestCorpus(t *testing.T) {
	dir := testenv.Shared(t, "corpus", "profraw")
	sound, _ := filepath.Glob(filepath.Join(dir, "*.profraw"))
	faulty, _ := filepath.Glob(filepath.Join(dir, "faulty", "*.profraw"))
	if len(sound) == 0 || len(faulty) == 0 {
		t.Fatalf("%s lacks profiles", dir)
	}
	for _, path := range sound {
		want := content(t, strings.TrimSuffix(path, "raw")+"text")
		if diff := cmp.Diff(want, succeed(t, "merge", "--text", path)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
		if succeed(t, "rewrite", path, "-o", "-") != content(t, path) {
			t.Errorf("%s was not rewritten byte for byte", path)
		}
		succeed(t, "check", path)
	}
	for _, path := range faulty {
		if status, _ := execute(t.Context(), "", io.Discard, "check", path); status != 1 {
			t.Errorf("check %s: status %d, want 1", path, status)
		}
		fixed := filepath.Join(t.TempDir(), "fixed")
		succeed(t, "rewrite", "--repair", path, "-o", fixed)
		succeed(t, "check", fixed)
		testenv.Run(t, "llvm-profdata-22", "show", fixed)
		twin := filepath.Join(dir, "llvm22-mcdc"+path[strings.LastIndex(path, "-"):])
		if want, err := os.ReadFile(twin); err == nil && string(want) != content(t, fixed) {
			t.Errorf("%s was not repaired to its sound twin", path)
		}
	}
}
