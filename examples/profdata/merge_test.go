package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSampleWarningsFollowTheInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	create(t, "first", "f:1:1\n 1: 1\n !CFGChecksum: 1\n")
	create(t, "stale", "f:2:2\n 1: 2\n !CFGChecksum: 2\n")
	var out strings.Builder
	status, stderr := execute(t.Context(), content(t, "first"), &out,
		strings.Fields("merge --sample --text --failure-mode=all - absent stale missing")...)
	var named []string
	for line := range strings.Lines(stderr) {
		path, _, _ := strings.Cut(strings.TrimPrefix(line, "profdata: warning: "), ":")
		named = append(named, path)
	}
	if status != 0 || strings.Join(named, " ") != "absent stale missing" || out.String() != content(t, "first") {
		t.Errorf("status %d, with the output\n%s\nand the warnings\n%s", status, &out, stderr)
	}
}

func TestFunctionFilter(t *testing.T) {
	t.Chdir(t.TempDir())
	create(t, "named", "?f@@YAXXZ:7:1\n 1: 7\ng:5:1\n 1: 5\n")
	succeed(t, "merge", "--sample", "--use-md5", "named", "-o", "hashed")
	for _, input := range []string{"named", "hashed"} {
		got := succeed(t, "merge", "--sample", "--text", "--function=?f@@YAXXZ", input)
		if !strings.HasSuffix(got, ":7:1\n 1: 7\n") || strings.Count(got, "\n") != 2 {
			t.Errorf("of %s, --function keeps:\n%s", input, got)
		}
	}
}

func TestSymbolListIsReplaced(t *testing.T) {
	workspace(t)
	create(t, "others", "other\r")
	succeed(t, "merge", "--sample", "--prof-sym-list=symbols", "a.prof", "-o", "out")
	succeed(t, "merge", "--sample", "--drop-profile-symbol-list", "--prof-sym-list=others", "out", "-o", "out")
	if got := succeed(t, "show", "--sample", "--show-prof-sym-list", "out"); !strings.HasSuffix(got, "=\nother\n") {
		t.Errorf("the profile is:\n%s", got)
	}
}

func TestDirectoryGivesItsWeightToEachFile(t *testing.T) {
	workspace(t)
	for link, target := range map[string]string{"runs/dangling": "absent", "runs/dir": "deep", "runs/file": "a"} {
		if err := os.Symlink(target, link); err != nil {
			t.Skipf("cannot make symbolic links: %v", err)
		}
	}
	want := filepath.FromSlash("3,runs/a\n3,runs/dangling\n3,runs/deep/b\n3,runs/file\n")
	if got := succeed(t, "merge", "--weighted-input=3,runs", "--dump-input-file-list"); got != want {
		t.Errorf("the inputs are %q, want %q", got, want)
	}
}

func TestListErrorNamesTheLine(t *testing.T) {
	status, stderr := execute(t.Context(), "a\r\r0,b\r", io.Discard, "merge", "--text", "-f", "-")
	if status != 1 || !strings.Contains(stderr, "-: line 3: expected WEIGHT,FILE") {
		t.Errorf("status %d, %s", status, stderr)
	}
}
