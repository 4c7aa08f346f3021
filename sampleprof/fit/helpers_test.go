package fit_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/fit"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const (
	fixtures = "../profgen/testdata/"

	byLines  = "-fdebug-info-for-profiling"
	byProbes = "-fpseudo-probe-for-profiling"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// compile builds a source in a directory, unless that is done, and returns what clang said.
// The file has the same name in each directory, since unique names depend on it.
func compile(t *testing.T, dir, name, source string, flags ...string) (bin *elfload.File, messages string) {
	t.Helper()
	path := filepath.Join(dir, "app")
	if !exists(path + ".log") {
		compiler := "clang++-22"
		if filepath.Ext(name) == ".c" {
			compiler = "clang-22"
		}
		testenv.Tool(t, "ld.lld-22")
		writeFile(t, filepath.Join(dir, name), source)
		cmd := exec.Command(testenv.Tool(t, compiler), slices.Concat([]string{
			name, "-o", "app", "-O2", "-w", "-gline-tables-only", "-funique-internal-linkage-names",
			"-fno-omit-frame-pointer", "-fno-caret-diagnostics", "-fuse-ld=lld", "-Wl,--build-id", "-lm",
		}, flags)...)
		cmd.Dir = dir
		_, messages = testenv.RunCmd(t, cmd)
		writeFile(t, path+".log", messages)
	}
	return simulate.Open(t, path), string(testenv.ReadFile(t, path+".log"))
}

// recordBranches runs a program for a while, and counts its branches with their contexts.
func recordBranches(t *testing.T, bin *elfload.File, duration time.Duration) *lbr.Counts {
	t.Helper()
	return recordCommand(t, bin, exec.Command(bin.Name(), "1000000000"), duration)
}

func recordCommand(t *testing.T, bin *elfload.File, cmd *exec.Cmd, duration time.Duration) *lbr.Counts {
	t.Helper()
	recorder, err := record.Start(t.Context(), cmd, &record.Options{Stacks: true, Overhead: 0.3, Duration: duration})
	if errors.Is(err, record.ErrUnsupported) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		recorder.Stop()
		_ = cmd.Process.Kill()
		_ = recorder.Wait()
	}()
	counts, _, err := profgen.Count(t.Context(), bin, []profgen.Recording{{Name: "app", Source: recorder}}, nil)
	return must(counts, err)(t)
}

// A namedProfile is one of the forms that a recording can take.
type namedProfile struct {
	name string
	*sampleprof.Profile
}

// profilesOf returns the profiles of some counts. The first is flat.
func profilesOf(t *testing.T, bin *elfload.File, counts *lbr.Counts) []namedProfile {
	t.Helper()
	symbolize := func(counts *lbr.Counts, contexts profgen.ContextOptions) *sampleprof.Profile {
		return must(profgen.Symbolize(t.Context(), counts.Clone(), bin, &profgen.ProfileOptions{Contexts: contexts}))(t)
	}
	flat := counts.Clone()
	flat.Flatten()
	flatProfile := symbolize(flat, profgen.ContextOptions{})
	return []namedProfile{
		{"flat", flatProfile},
		{"MD5", hashed(t, flatProfile)},
		{"nested", symbolize(counts, profgen.ContextOptions{})},
		{"contexts", symbolize(counts, profgen.ContextOptions{NoNesting: true})},
	}
}

func hashed(t *testing.T, prof *sampleprof.Profile) *sampleprof.Profile {
	t.Helper()
	var file bytes.Buffer
	if err := prof.Write(&file, &sampleprof.WriteOptions{MD5: true}); err != nil {
		t.Fatal(err)
	}
	return must(sampleprof.Read(&file, nil))(t)
}

// useFlag saves a profile in a directory, and returns the flag that builds with it.
func useFlag(t *testing.T, dir string, prof *sampleprof.Profile) string {
	t.Helper()
	path := filepath.Join(dir, "app.prof")
	if err := prof.WriteFile(path, nil); err != nil {
		t.Fatal(err)
	}
	return "-fprofile-sample-use=" + path
}

func check(t *testing.T, prof *sampleprof.Profile, bins ...*elfload.File) *fit.Report {
	t.Helper()
	report := must(fit.Check(t.Context(), prof, bins, nil))(t)
	var lost uint64
	for _, f := range report.Stale {
		lost += f.Lost
	}
	if report.Fitting+lost != report.Total || report.Total != prof.Summary().Total {
		t.Errorf("%d fit and %d are lost of %d, in a profile of %d", report.Fitting, lost, report.Total, prof.Summary().Total)
	}
	return report
}

// replace edits a source, in which the text must occur.
func replace(t *testing.T, source string, oldAndNew ...string) string {
	t.Helper()
	for pair := range slices.Chunk(oldAndNew, 2) {
		if !strings.Contains(source, pair[0]) {
			t.Fatalf("the source has no %q", pair[0])
		}
		source = strings.ReplaceAll(source, pair[0], pair[1])
	}
	return source
}
