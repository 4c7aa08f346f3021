package elfload_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pgokit/pgokit/elfload"
)

// countDescriptors returns how many of this process's descriptors are of files under dir.
func countDescriptors(t *testing.T, dir string) (n int) {
	t.Helper()
	links, _ := filepath.Glob("/proc/self/fd/*") // The pattern is sound.
	if len(links) == 0 {
		t.Skip("there is no /proc")
	}
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil && filepath.Dir(target) == dir {
			n++
		}
	}
	return n
}

func TestFilesShareDescriptors(t *testing.T) {
	dir := install(t, "app-stripped", "app", "app.debug", "app.debug",
		"app-split", "split", "app.dwo", "app.dwo", "util.dwo", "util.dwo")
	opts := &elfload.Options{Descriptors: &elfload.DescriptorPool{Max: 2}}
	var files []*elfload.File
	for range 4 {
		files = append(files, open(t, filepath.Join(dir, "app"), opts), open(t, filepath.Join(dir, "split"), opts))
	}
	var readers sync.WaitGroup
	for _, f := range files {
		readers.Go(func() { checkFixtureFrames(t, f, "app") })
	}
	readers.Wait()
	if n := countDescriptors(t, dir); n > 2 {
		t.Errorf("%d files are open, want at most 2", n)
	}
	for _, f := range files {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	}
	if n := countDescriptors(t, dir); n != 0 {
		t.Errorf("%d files are open after Close", n)
	}
}

func TestPooledFileIsOpenedAgain(t *testing.T) {
	id := string(open(t, fixture("app"), nil).BuildID())
	for _, tt := range []struct {
		name    string
		change  func(t *testing.T, path string) error
		mention string
	}{
		{"from another working directory", func(t *testing.T, _ string) error {
			t.Chdir(t.TempDir())
			return nil
		}, ""},
		{"removed", func(_ *testing.T, path string) error { return os.Remove(path) }, "cannot open it again"},
		{"replaced", func(_ *testing.T, path string) error { return os.Rename("other", path) }, "replaced"},
		{"rebuilt with its inode, size and time", func(t *testing.T, path string) error {
			info, err := os.Stat(path)
			if err != nil {
				return err
			}
			rewrite(t, path, id, "another build's id..")
			return os.Chtimes(path, info.ModTime(), info.ModTime())
		}, "replaced"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Chdir(install(t, "app", "app", "app", "other"))
			opts := &elfload.Options{Descriptors: &elfload.DescriptorPool{Max: 1}}
			f, err := elfload.Open("app", opts)
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			if err := open(t, "other", opts).Close(); err != nil {
				t.Fatal(err)
			}
			if err := tt.change(t, "app"); err != nil {
				t.Fatal(err)
			}
			_, found := f.Symbol("work")
			switch {
			case found != (tt.mention == ""):
				t.Errorf("Symbol found one: %t, with error %v", found, f.Err())
			case tt.name == "removed":
				wantError(t, f.Err(), fs.ErrNotExist, tt.mention)
			case !found && !strings.Contains(fmt.Sprint(f.Err()), tt.mention):
				t.Errorf("Err() = %v, want %q in it", f.Err(), tt.mention)
			}
		})
	}
}
