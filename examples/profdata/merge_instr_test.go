package main

import (
	"io"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

// createRaw writes a front-end profile of raw version 10.
func createRaw(t *testing.T, path string, functions ...profraw.Function) {
	t.Helper()
	file := &profraw.File{Profiles: []*profraw.Profile{{Version: 10, Functions: functions}}}
	if err := file.WriteFile(path, nil); err != nil {
		t.Fatal(err)
	}
}

func TestDefaultVersionAndItsNote(t *testing.T) {
	workspace(t)
	createRaw(t, "clang22.profraw", profraw.Function{Name: "f", Hash: 1<<60 - 1, Counters: []uint64{1}})
	createRaw(t, "clang19.profraw", profraw.Function{Name: "f", Hash: 1<<64 - 1, Counters: []uint64{1}})
	succeed(t, "merge", "--text", "clang19.profraw", "-o", "clang19.proftext")
	for _, tt := range []struct {
		args    string
		version int
		says    string // empty for no message at all
	}{
		{"ir14.profraw", 7, ""},
		{"ir.profraw", 12, ""},
		{"ir.profdata", 13, ""},
		{"clang19.profraw", 12, ""},
		{"clang19.proftext", 13, "--for-llvm="},
		{"clang22.profraw", 13, "may come from LLVM 19 to 22. The output has indexed version 13, that of LLVM 22,"},
		{"clang22.profraw", 13, "--for-llvm=19"},
		{"clang22.profraw --for-llvm=20", 12, ""},
		{"mcdc.profraw", 12, "--for-llvm=22"},
		{"mcdc.proftext", 13, "--for-llvm=18"},
		{"mcdc.profraw --for-llvm=18 --allow-loss", 11, "dropped for version 11: MC/DC bitmaps"},
	} {
		status, stderr := execute(t.Context(), "", io.Discard, strings.Fields("merge -o out "+tt.args)...)
		if status != 0 || !strings.Contains(stderr, tt.says) || tt.says == "" && stderr != "" {
			t.Errorf("merge %s: status %d and %q, want 0 and %q", tt.args, status, stderr, tt.says)
			continue
		}
		if p, err := profdata.ReadFile("out", nil); err != nil || p.Version != tt.version {
			t.Errorf("merge %s gives %+v, %v; want version %d", tt.args, p, err, tt.version)
		}
	}
}

func TestOverwrittenCounterInEachFailureMode(t *testing.T) {
	t.Chdir(t.TempDir())
	sound := profraw.Function{Name: "sound", Counters: []uint64{777}}
	spoiled := profraw.Function{Name: "spoiled", Counters: []uint64{1 << 63}}
	createRaw(t, "some", spoiled, sound)
	createRaw(t, "all", spoiled)
	createRaw(t, "none", sound)
	for _, tt := range []struct {
		args   string
		status int
		says   string
		count  string // of the sound function
	}{
		{"some", 1, "--failure-mode=warn' leaves out just that function", ""},
		{"--failure-mode=warn some", 0, `some: counter 0 of "spoiled"`, "777"},
		{"--failure-mode=warn all", 1, "holds no function", ""},
		{"--failure-mode=all some", 1, "no input is sound", ""},
		{"--failure-mode=all some some", 1, "no input is sound", ""},
		{"--failure-mode=all some none", 0, `some: counter 0 of "spoiled"`, "1554"},
	} {
		var out strings.Builder
		status, stderr := execute(t.Context(), "", &out, strings.Fields("merge --text "+tt.args)...)
		want := ""
		if tt.count != "" {
			want = "sound\n# Func Hash:\n0\n# Num Counters:\n1\n# Counter Values:\n" + tt.count + "\n\n"
		}
		if status != tt.status || !strings.Contains(stderr, tt.says) || out.String() != want {
			t.Errorf("merge %s: status %d, with %q and the output\n%s", tt.args, status, stderr, &out)
		}
	}
}

func TestOverwrittenCounterNamesTheCommandThatSkipsIt(t *testing.T) {
	t.Chdir(t.TempDir())
	createRaw(t, "bad", profraw.Function{Name: "spoiled", Counters: []uint64{1 << 63}})
	const want = "'profdata merge --failure-mode=warn' leaves out"
	for _, args := range []string{"show bad", "overlap bad bad"} {
		status, stderr := execute(t.Context(), "", io.Discard, strings.Fields(args)...)
		if status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d and %q, want 1 and %q", args, status, stderr, want)
		}
	}
}
