package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// correlationWorkspace moves the test to a directory that has the fixtures of package
// correlate in "builds".
func correlationWorkspace(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir+"/builds", os.DirFS("../../profraw/correlate/testdata")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
}

func TestCountersOnlyProfilesMergeAsWithLLVM(t *testing.T) {
	// Where it correlates, llvm-profdata drops the MC/DC bitmaps. So for coverage
	// the reference is what it makes of an ordinary build.
	ordinary := content(t, "../../profraw/testdata/mcdc.proftext")
	correlationWorkspace(t)
	create(t, "builds/coverage.proftext", ordinary)
	for _, name := range []string{"builds/coverage", "builds/ir"} {
		want := content(t, name+".proftext")
		for _, flags := range []string{
			"--binary-file=" + name + ".debug",
			"--debug-info=builds/ir.debug --debug-info=builds/coverage.debug",
			"--debug-file-directory=builds --correlate=binary",
		} {
			got := succeed(t, strings.Fields("merge --text "+name+".profraw "+flags)...)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s with %s (-want +got):\n%s", name, flags, diff)
			}
		}
		succeed(t, "rewrite", "--binary-file=builds", name+".profraw", "-o", "full.profraw")
		if diff := cmp.Diff(want, succeed(t, "merge", "--text", "full.profraw")); diff != "" {
			t.Errorf("%s after rewrite (-want +got):\n%s", name, diff)
		}
		shown := succeed(t, "show", "--all-functions", "--counts", "--binary-file=builds", name+".profraw")
		if diff := cmp.Diff(succeed(t, "show", "--all-functions", "--counts", "full.profraw"), shown); diff != "" {
			t.Errorf("show %s (-want +got):\n%s", name, diff)
		}
		overlap := succeed(t, "overlap", "--binary-file=builds", name+".profraw", name+".proftext")
		if !strings.Contains(overlap, "Edge profile overlap: 100.000%") {
			t.Errorf("overlap of %s:\n%s", name, overlap)
		}
	}
}

func TestCountersOnlyProfileNeedsItsOwnBinary(t *testing.T) {
	correlationWorkspace(t)
	for flags, says := range map[string]string{
		"":                                    "give that with --binary-file",
		"--binary-file=builds/coverage.debug": "build id",
		"--binary-file=absent":                "absent",
	} {
		status, stderr := execute(t.Context(), "", io.Discard, strings.Fields("merge --text builds/ir.profraw "+flags)...)
		if status != 1 || !strings.Contains(stderr, says) {
			t.Errorf("with %q: status %d and %q, want 1 and %q", flags, status, stderr, says)
		}
	}
}
