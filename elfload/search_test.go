package elfload_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

// rewrite replaces some bytes of a file with as many others.
func rewrite(t *testing.T, path, from, to string) {
	t.Helper()
	data := testenv.ReadFile(t, path)
	if !bytes.Contains(data, []byte(from)) || len(from) != len(to) {
		t.Fatalf("cannot replace %q with %q in %s", from, to, path)
	}
	if err := os.WriteFile(path, bytes.ReplaceAll(data, []byte(from), []byte(to)), 0o644); err != nil {
		t.Fatal(err)
	}
}

func symlink(t *testing.T, target, link string) {
	t.Helper()
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
}

func TestDebugFileInDebuginfodCache(t *testing.T) {
	ownID := string(open(t, fixture("app"), nil).BuildID())
	const id = "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff\x01\x02\x03\x04"
	const llvmName = "llvmcache-5772056809098112022" // what llvm-symbolizer opens for that id
	for _, place := range []string{llvmName, fmt.Sprintf("%x/debuginfo", id)} {
		dir := install(t, "app-stripped", "app", "app.debug", "cache/"+place)
		rewrite(t, filepath.Join(dir, "app"), ownID, id)
		rewrite(t, filepath.Join(dir, "cache", place), ownID, id)
		t.Setenv("DEBUGINFOD_CACHE_PATH", filepath.Join(dir, "cache"))
		checkFixtureFrames(t, open(t, filepath.Join(dir, "app"), nil), "app")
	}
}

func TestDebugLinkWithDirectories(t *testing.T) {
	for link, place := range map[string]string{
		"sub/a.dbg": "real/bin/sub/a.dbg",
		"../ab.dbg": "real/ab.dbg",
		"sub/b.dbg": "real/bin/b.dbg",
	} {
		dir := install(t, "app-stripped", "real/bin/app", "app.debug", place)
		rewrite(t, filepath.Join(dir, "real/bin/app"), "app.debug", link)
		symlink(t, "real/bin", filepath.Join(dir, "bin"))
		checkFixtureFrames(t, open(t, filepath.Join(dir, "bin", "app"), nil), "app")
	}
}

func TestDebugFileGoesBeforeRemainsOfDWARF(t *testing.T) {
	id := fmt.Sprintf("%x", open(t, fixture("app"), nil).BuildID())
	resolver := func(elfload.Request) (elfload.Source, error) { return elfload.Source{Name: fixture("app.debug")}, nil }
	for _, section := range []string{"abbrev", "addr", "line", "line_str", "rnglists", "str", "str_offsets"} {
		t.Run(section, func(t *testing.T) {
			dir := install(t, "app", "app", "app.debug", ".build-id/"+id[:2]+"/"+id[2:]+".debug")
			binary := filepath.Join(dir, "app")
			rewrite(t, binary, ".debug_"+section+"\x00", ".other_"+section+"\x00")
			checkFixtureFrames(t, open(t, binary, &elfload.Options{DebugDirs: []string{dir}}), "app")
			checkFixtureFrames(t, open(t, binary, &elfload.Options{Resolver: resolver}), "app")
		})
	}
}

// A build id can be fixed by hand, so a cache may have another build under it.
func TestWholeDWARFGoesBeforeAnyDebugFile(t *testing.T) {
	for _, name := range []string{"app", "app-gcc", "app-arm64"} {
		id := fmt.Sprintf("%x", open(t, fixture(name), nil).BuildID())
		dir := install(t, name, "app", name, id+"/debuginfo", name, ".build-id/"+id[:2]+"/"+id[2:]+".debug")
		t.Setenv("DEBUGINFOD_CACHE_PATH", dir)
		f := open(t, filepath.Join(dir, "app"), &elfload.Options{DebugDirs: []string{dir}})
		if err := f.CheckDebugInfo(); err != nil || !slices.Equal(f.FilesRead(), []string{f.Name()}) {
			t.Errorf("%s: read %q, with the error %v; want only the binary", name, f.FilesRead(), err)
		}
	}
}

func TestDebugFileKnownOnlyByItsPath(t *testing.T) {
	id := fmt.Sprintf("%x", open(t, fixture("app"), nil).BuildID())
	place := ".build-id/" + id[:2] + "/" + id[2:] + ".debug"
	dir := install(t, "app-stripped", "app", "app.debug", place)
	rewrite(t, filepath.Join(dir, place), "GNU\x00", "XYZ\x00")
	checkFixtureFrames(t, open(t, filepath.Join(dir, "app"), &elfload.Options{DebugDirs: []string{dir}}), "app")
}

func TestSplitUnitsPastAStalePackage(t *testing.T) {
	dir := install(t, "app-split", "real/app", "package.dwp", "real/app.dwp", "util.dwo", "app.dwp")
	symlink(t, "real/app", filepath.Join(dir, "app"))
	checkFixtureFrames(t, open(t, filepath.Join(dir, "app"), nil), "app")
}

func TestSplitUnitsWhereCargoLeavesThem(t *testing.T) {
	dir := install(t, "app-split", "app", "app.dwo", "deps/app.dwo", "util.dwo", "deps/util.dwo")
	checkFixtureFrames(t, open(t, filepath.Join(dir, "app"), nil), "app")
}

func TestGSYMIsNamed(t *testing.T) {
	dir := install(t, "app-stripped", "app", "app.dwo", "app.gsym")
	wantError(t, open(t, filepath.Join(dir, "app"), nil).CheckDebugInfo(), elfload.ErrNoDebugInfo, "GSYM")
}

func TestDebugInfoAdvice(t *testing.T) {
	const compiler = "Linker: Debia" // in .comment
	for _, tt := range []struct {
		name, fixture, from, to string
		want                    []string
	}{
		{"C", "app", "", "", []string{"build it with -g"}},
		{"stripped C", "app-stripped", "", "", []string{"was stripped, so", "Options.DebugFile", "with -g"}},
		{"Rust", "app", compiler, "rustc version", []string{"[profile.release]", "debug = true"}},
		{"Go", "gotable", "", "", []string{"-ldflags", "CGO_CFLAGS"}},
	} {
		path := filepath.Join(install(t, tt.fixture, "app"), "app")
		rewrite(t, path, tt.from, tt.to)
		got := open(t, path, nil).DebugInfoAdvice()
		isMissing := func(text string) bool { return !strings.Contains(got, text) }
		if slices.ContainsFunc(tt.want, isMissing) || tt.name == "Rust" && strings.Contains(got, " -g") {
			t.Errorf("%s: DebugInfoAdvice() = %q, want %q in it", tt.name, got, tt.want)
		}
	}
}
