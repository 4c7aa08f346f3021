package elfload_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

var sharedErrors = map[error]error{
	elfload.ErrMalformed:   pgokit.ErrMalformed,
	elfload.ErrTruncated:   pgokit.ErrTruncated,
	elfload.ErrUnsupported: pgokit.ErrUnsupported,
	elfload.ErrLimit:       pgokit.ErrLimit,
}

func wantError(t *testing.T, err, want error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
	for own, shared := range sharedErrors {
		if errors.Is(err, own) != errors.Is(err, shared) {
			t.Errorf("the error %q matches only one of %q and %q", err, own, shared)
		}
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error %q does not mention %q", err, text)
		}
	}
}

func TestFindDebugFile(t *testing.T) {
	id := fmt.Sprintf("%x", open(t, fixture("app"), nil).BuildID())
	for name, place := range map[string]string{
		"beside the binary":    "bin/app.debug",
		"in .debug":            "bin/.debug/app.debug",
		"in a debug directory": "debug/app.debug",
		"by build id":          "debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug",
		"in perf's cache":      "debug/.build-id/" + id[:2] + "/" + id[2:] + "/debug",
		"in debuginfod's":      "debug/" + id + "/debuginfo",
	} {
		t.Run(name, func(t *testing.T) {
			dir := install(t, "app-stripped", "bin/app", "app.debug", place)
			f := open(t, filepath.Join(dir, "bin", "app"), &elfload.Options{
				DebugDirs: []string{filepath.Join(dir, "debug")},
			})
			checkFixtureFrames(t, f, "app")
			symbol(t, f, "_ZL6helperi")
			if got, want := f.FilesRead(), []string{f.Name(), filepath.Join(dir, place)}; !slices.Equal(got, want) {
				t.Errorf("FilesRead() = %q, want %q", got, want)
			}
		})
	}
	t.Run("given", func(t *testing.T) {
		dir := install(t, "app-stripped", "app")
		checkFixtureFrames(t, open(t, filepath.Join(dir, "app"), &elfload.Options{DebugFile: fixture("app")}), "app")
	})
	t.Run("past another build", func(t *testing.T) {
		dir := install(t, "app-stripped", "app", "app-gcc", "app.debug", "app.debug", ".debug/app.debug")
		checkFixtureFrames(t, open(t, filepath.Join(dir, "app"), nil), "app")
	})
	t.Run("through a symbolic link", func(t *testing.T) {
		link := filepath.Join(t.TempDir(), "link")
		dir := install(t, "app-stripped", "app", "app.debug", "app.debug")
		if err := os.Symlink(filepath.Join(dir, "app"), link); err != nil {
			t.Skip(err)
		}
		checkFixtureFrames(t, open(t, link, nil), "app")
	})
}

func TestNoDebugFile(t *testing.T) {
	dir := install(t, "app-stripped", "app")
	f := open(t, filepath.Join(dir, "app"), nil)
	wantError(t, f.CheckDebugInfo(), elfload.ErrNoDebugInfo, "-g", filepath.Join(dir, "app.debug"), ".build-id")
	vaddr := symbol(t, open(t, fixture("app"), nil), "work").Addr
	_, err := f.FuncAt(vaddr)
	wantError(t, err, elfload.ErrNoDebugInfo)
	_, err = f.AppendFrames(nil, vaddr)
	wantError(t, err, elfload.ErrNoDebugInfo)
	if !f.IsInstruction(vaddr) || f.HasProbes() {
		t.Error("instructions need debug information")
	}
}

func TestDebugFileOfOtherBuild(t *testing.T) {
	ours := fmt.Sprintf("%x", open(t, fixture("app"), nil).BuildID())
	theirs := fmt.Sprintf("%x", open(t, fixture("app-gcc"), nil).BuildID())
	_, err := elfload.Open(fixture("app-stripped"), &elfload.Options{DebugFile: fixture("app-gcc")})
	wantError(t, err, elfload.ErrWrongDebugFile, ours, theirs)

	dir := install(t, "app-stripped", "app", "app-gcc", "app.debug")
	err = open(t, filepath.Join(dir, "app"), nil).CheckDebugInfo()
	wantError(t, err, elfload.ErrWrongDebugFile, ours, theirs)
	wantError(t, err, elfload.ErrNoDebugInfo)
}

func TestDebugFileWithoutBuildID(t *testing.T) {
	data := testenv.ReadFile(t, fixture("app-stripped"))
	data[sectionOf(t, data, ".note.gnu.build-id").Offset+8] = 99 // the note's type
	binary := testenv.WriteFile(t, "app", data)
	debug := testenv.ReadFile(t, fixture("app.debug"))
	for _, want := range []error{nil, elfload.ErrWrongDebugFile} {
		if err := os.WriteFile(binary+".debug", debug, 0o644); err != nil {
			t.Fatal(err)
		}
		wantError(t, open(t, binary, nil).CheckDebugInfo(), want)
		debug = append(debug, 0) // changes the checksum
	}
	_, err := elfload.Open(binary, &elfload.Options{DebugFile: fixture("app-gcc")})
	wantError(t, err, elfload.ErrWrongDebugFile, ".text at")
}

// app-split has the code of app, and so its frames.
func TestSplitDWARF(t *testing.T) {
	for _, tt := range []struct {
		name  string
		files []string
		dwp   string
	}{
		{"moved .dwo files", []string{"app.dwo", "app.dwo", "util.dwo", "util.dwo"}, ""},
		{"package beside the binary", []string{"package.dwp", "app.dwp"}, ""},
		{"given package", nil, fixture("package.dwp")},
		{"one unit in the package", []string{"util.dwo", "util.dwo"}, fixture("app.dwo")},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dir := install(t, append(tt.files, "app-split", "app")...)
			checkFixtureFrames(t, open(t, filepath.Join(dir, "app"), &elfload.Options{DWP: tt.dwp}), "app")
		})
	}
}

func TestMissingSplitUnit(t *testing.T) {
	dir := install(t, "app-split", "app", "app.dwo", "app.dwo", "app.dwo", "util.dwo")
	f := open(t, filepath.Join(dir, "app"), nil)
	_, err := f.FuncAt(symbol(t, f, "_ZN6shapes6reportEi").Addr)
	wantError(t, err, elfload.ErrNoDebugInfo, "/src/util.dwo", "another build")
	var funcs, errs int
	for _, err := range f.Funcs() {
		if err != nil {
			errs++
		} else {
			funcs++
		}
	}
	if funcs != 4 || errs != 1 {
		t.Errorf("Funcs() has %d functions and %d errors, want app.cpp's 4 and 1", funcs, errs)
	}
	_, err = elfload.Open(f.Name(), &elfload.Options{DWP: fixture("app")})
	wantError(t, err, elfload.ErrUnsupported, "llvm-dwp")
}

type closeCounter struct {
	*bytes.Reader
	open *int
}

func (c closeCounter) Close() error {
	*c.open--
	return nil
}

func TestResolver(t *testing.T) {
	var requests []string
	stillOpen := 0
	resolver := func(req elfload.Request) (elfload.Source, error) {
		requests = append(requests, fmt.Sprint(req.Kind, " ", filepath.ToSlash(req.Path), " ", len(req.BuildID),
			req.UnitID != 0))
		if req.Kind != elfload.RequestDWO {
			return elfload.Source{}, fs.ErrNotExist
		}
		data := testenv.ReadFile(t, fixture(path.Base(req.Path)))
		stillOpen++
		return elfload.Source{
			Name: "store:" + req.Path, Reader: closeCounter{bytes.NewReader(data), &stillOpen}, Size: int64(len(data)),
		}, nil
	}
	f, err := elfload.Open(fixture("app-split"), &elfload.Options{Resolver: resolver})
	if err != nil {
		t.Fatal(err)
	}
	checkFixtureFrames(t, f, "app")
	checkLines(t, requests, []string{
		".dwp file testdata/app-split.dwp 20 false", ".dwo file /src/app.dwo 20 true",
		".dwo file /src/util.dwo 20 true",
	})
	checkLines(t, f.FilesRead(), []string{f.Name(), "store:/src/app.dwo", "store:/src/util.dwo"})
	if stillOpen != 0 {
		t.Errorf("%d .dwo files stay open", stillOpen)
	}
	if err := f.Close(); err != nil || stillOpen != 0 {
		t.Errorf("Close() = %v, and leaves %d files open", err, stillOpen)
	}
}

// app.debug lies beside the binary, and must not be found there.
func TestResolverReplacesSearch(t *testing.T) {
	errStore := errors.New("the store is down")
	for _, tt := range []struct {
		src       elfload.Source
		err, want error
	}{
		{elfload.Source{}, nil, elfload.ErrNoDebugInfo},
		{elfload.Source{}, errStore, errStore},
		{elfload.Source{Name: fixture("app-gcc")}, nil, elfload.ErrWrongDebugFile},
		{elfload.Source{Name: fixture("app-stripped")}, nil, elfload.ErrNoDebugInfo},
		{elfload.Source{Name: fixture("app")}, nil, nil},
	} {
		resolver := func(elfload.Request) (elfload.Source, error) { return tt.src, tt.err }
		f := open(t, fixture("app-stripped"), &elfload.Options{Resolver: resolver})
		wantError(t, f.CheckDebugInfo(), tt.want)
		if slices.Contains(f.FilesRead(), fixture("app.debug")) {
			t.Errorf("FilesRead() = %q", f.FilesRead())
		}
	}
}

// What cannot lead to a file is a missing file, and no failure of the file system.
func TestDebugDirThatIsNone(t *testing.T) {
	binary := filepath.Join(install(t, "app-stripped", "app"), "app")
	for _, dir := range []string{binary, strings.Repeat("long", 2000), "a\x00b"} {
		f := open(t, binary, &elfload.Options{DebugDirs: []string{dir}})
		wantError(t, f.CheckDebugInfo(), elfload.ErrNoDebugInfo)
	}
}
