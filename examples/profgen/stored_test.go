package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
)

var baseFlags = [][]string{
	{"--offset-base=file"},
	{"--offset-base=page"},
	{"--use-offset=0"},
	{"--offset-base=file", "--use-first-loadable-segment-as-base"},
	{"--offset-base=page", "--use-first-loadable-segment-as-base"},
}

var (
	recommendedBase = regexp.MustCompile(`wrong base: they fit the code of \S+ with (--[^,]+),`)
	branchList      = regexp.MustCompile(`(?m)^( *)\d+\n(?: *\w+->.*\n)+`)
)

// Counts that are read with any base give the right profile, or an error whose flags do.
func TestAdviceOnTheBaseWorks(t *testing.T) {
	for _, build := range []string{"pie/app", "fixed/app", "arm64/app", "probes/app"} {
		app := "--binary=" + fixtures + build
		symbolize := func(text string, flags []string) outcome {
			args := []string{app, "--unsymbolized-profile=-", "--format=text", "--output=-"}
			return invoke(t.Context(), []byte(text), append(args, flags...)...)
		}
		data := perfData(t, simulated(t, fixtures+build, withStacks))
		refusals := 0
		for _, written := range baseFlags {
			args := slices.Concat([]string{app, data, "--skip-symbolization", "--output=-"}, written)
			contexts := succeed(t, args...).out
			flat := succeed(t, append(args, "--ignore-stack-samples")...).out
			for _, text := range []string{contexts, flat, branchList.ReplaceAllString(flat, "${1}0\n")} {
				want := symbolize(text, written)
				if want.status != 0 {
					t.Fatalf("%s written and read with %v: %s", build, written, want.err)
				}
				for _, read := range baseFlags {
					got := symbolize(text, read)
					if advice := recommendedBase.FindStringSubmatch(got.err); advice != nil && got.status == 1 {
						refusals++
						got = symbolize(text, strings.Fields(advice[1]))
					}
					if got != want {
						t.Errorf("%s written with %v and read with %v gives another profile: %s", build, written, read, got.err)
					}
				}
			}
		}
		if refusals == 0 {
			t.Errorf("%s: no base was wrong", build)
		}
	}
}

func TestCountsThatFitNoBaseAreNotBlamedOnDebugInformation(t *testing.T) {
	for _, flags := range baseFlags {
		args := append([]string{"--binary=" + fixtures + "pie/app", "--unsymbolized-profile=-", "--output=-"}, flags...)
		got := invoke(t.Context(), []byte("1\n7700000-7700010:5\n0\n"), args...)
		if got.status != 1 || !strings.Contains(got.err, "base") || strings.Contains(got.err, " -g") {
			t.Errorf("with %v: status %d, %s", flags, got.status, got.err)
		}
	}
}

func TestStoredInputsOfTheWrongKind(t *testing.T) {
	for _, tt := range []struct{ flag, content, want string }{
		{"--unsymbolized-profile", "main:1:1\n 1: 1\n", "--llvm-sample-profile"},
		{"--unsymbolized-profile", "PERFILE2h\x00", "--perfdata"},
		{"--llvm-sample-profile", "1\n10-20:1\n0\n", "takes as --unsymbolized-profile"},
		{"--llvm-sample-profile", "\x7fELF\x02\x01", "takes as --binary"},
		{"--llvm-sample-profile", "app;main 3\n", "folded stacks"},
	} {
		got := invoke(t.Context(), []byte(tt.content), "--binary="+fixtures+"pie/app", tt.flag+"=-", "--output=-")
		if got.status != 1 || !strings.Contains(got.err, tt.want) || strings.Contains(got.err, "malformed") {
			t.Errorf("%s of %q: status %d, %s; want it to mention %s", tt.flag, tt.content, got.status, got.err, tt.want)
		}
	}
}

func TestHashedSymbolListIsNotDropped(t *testing.T) {
	var p sampleprof.Profile
	p.AddContext([]sampleprof.Frame{{Func: "leaf"}}).Total = 100
	p.AddSymbolHashes(sampleprof.GUID("relay"))
	path := testenv.WriteFile(t, "hashed.prof", nil)
	if err := p.WriteFile(path, &sampleprof.WriteOptions{MD5Symbols: true}); err != nil {
		t.Fatal(err)
	}
	got := invoke(t.Context(), nil, "--binary="+fixtures+"pie/app", "--llvm-sample-profile="+path, "--output="+path)
	if got.status != 1 || !strings.Contains(got.err, "--drop-profile-symbol-list") {
		t.Errorf("status %d, %s; want advice on the symbol list", got.status, got.err)
	}
}

func TestOwnPprofOutputIsRead(t *testing.T) {
	app := "--binary=" + fixtures + "pie/app"
	data := perfData(t, simulated(t, fixtures+"pie/app", withStacks))
	pprof := succeed(t, app, data, "--format=pprof", "--output=-").out
	got := invoke(t.Context(), []byte(pprof), app, "--perfdata=-", "--format=text", "--output=-")
	if got.status != 0 || !strings.Contains(got.out, "leaf") {
		t.Errorf("status %d, %s; want a profile with leaf, got %q", got.status, got.err, got.out)
	}
}

func TestStoredCountsGiveWhatTheirRecordingsGive(t *testing.T) {
	app := "--binary=" + fixtures + "pie/app"
	for _, event := range []*perf.Event{withStacks, {Name: "cpu-clock:u", HasStacks: true}} {
		data := perfData(t, simulated(t, fixtures+"pie/app", event))
		counts := []byte(succeed(t, app, data, "--format=counts", "--output=-").out)
		for _, flag := range []string{"--format=text", "--format=pprof", "--format=counts", "--ignore-stack-samples"} {
			got := invoke(t.Context(), counts, app, "--unsymbolized-profile=-", flag, "--output=-")
			if got.status != 0 || got.out != succeed(t, app, data, flag, "--output=-").out {
				t.Errorf("%s with %s gives another output: %s", event.Name, flag, got.err)
			}
		}
		got := invoke(t.Context(), counts, "--binary="+fixtures+"rebuilt/app", "--unsymbolized-profile=-", "--output=-")
		if got.status != 1 || !strings.Contains(got.err, "another build") {
			t.Errorf("status %d for another build: %s", got.status, got.err)
		}
	}
}

func TestStoredCountsOfManyBuilds(t *testing.T) {
	var joined []byte
	var want []string
	for _, build := range []string{"pie/app", "probes/app"} {
		args := []string{"--binary=" + fixtures + build, perfData(t, simulated(t, fixtures+build, withStacks)), "--output=-"}
		counts := succeed(t, append(args, "--format=counts")...).out
		joined = append(joined, counts+counts...)
		want = append(want, succeed(t, append(args, args[1])...).out)
	}
	for _, binaries := range [][]string{{"--binary-dir=" + fixtures}, {"--binary=" + fixtures + "pie/app", "--binary=" + fixtures + "probes/app"}} {
		dir := t.TempDir()
		result := invoke(t.Context(), joined, append(binaries, "--unsymbolized-profile=-", "--output="+dir)...)
		paths, _ := filepath.Glob(filepath.Join(dir, "app*.prof"))
		var got []string
		for _, path := range paths {
			got = append(got, string(testenv.ReadFile(t, path)))
		}
		if result.status != 0 || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%v wrote %q, not the profiles of the recordings: %s", binaries, paths, result.err)
		}
	}
	if got := invoke(t.Context(), joined, "--list", "--unsymbolized-profile=-"); strings.Count(got.out, `counted in "executions"`) != 4 {
		t.Errorf("the list is %q: %s", got.out, got.err)
	}
	got := invoke(t.Context(), joined, "--binary-dir="+fixtures+"arm64", "--unsymbolized-profile=-", "--output="+t.TempDir())
	if got.status != 1 || !strings.Contains(got.err, "no binary is build") {
		t.Errorf("status %d without the binaries: %s", got.status, got.err)
	}
}
