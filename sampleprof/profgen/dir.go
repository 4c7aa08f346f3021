package profgen

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/mmap"
)

// A Dir is the binaries under a directory, such as a build tree, a sysroot or
// perf's build-id cache (~/.debug). Its Find method is a [CountOptions.Find].
//
// A Dir is safe for concurrent use. The zero value holds no binary.
type Dir struct {
	opts  *elfload.Options
	files []mmap.File // in the order of the walk

	mu     sync.Mutex
	opened map[string]*elfload.File
}

// OpenDir notes the name and build id of every ELF file under a directory. It
// follows symbolic links to files, and passes over what it cannot read. The
// options, which may be nil, are for opening the binaries.
func OpenDir(path string, opts *elfload.Options) (*Dir, error) {
	if _, err := os.ReadDir(path); err != nil {
		return nil, fmt.Errorf("cannot read the directory of binaries: %w", err)
	}
	d := &Dir{opts: opts, opened: make(map[string]*elfload.File)}
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, _ fs.DirEntry, _ error) error {
		name = filepath.Join(path, name)
		if !isELF(name) {
			return nil
		}
		bin, err := elfload.Open(name, nil)
		if err != nil {
			return nil // It is no binary of a supported machine.
		}
		d.files = append(d.files, mmap.File{Path: name, BuildID: mmap.BuildID(bin.BuildID())})
		return bin.Close()
	})
	return d, err
}

func isELF(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var magic [len(elf.ELFMAG)]byte
	_, err = io.ReadFull(f, magic[:])
	return err == nil && string(magic[:]) == elf.ELFMAG
}

// Find returns the binary with the recorded file's build id, or else with its
// name, or nil. One of that name with another id is returned too, so that its
// result is an [ErrOtherBuild] and not silence. Of several copies Find prefers
// one with debug information; two builds that only the name could tell apart
// are an error. The binary stays open until [Dir.Close].
func (d *Dir) Find(recorded mmap.File) (*elfload.File, error) {
	files := d.matching(recorded, mmap.ByBuildID)
	if len(files) == 0 {
		files = d.matching(recorded, mmap.ByName)
	}
	if len(files) == 0 {
		otherBuilds := d.matching(recorded, mmap.OtherBuild)
		if len(otherBuilds) == 0 {
			return nil, nil
		}
		return d.open(otherBuilds[0].Path)
	}
	id := files[0].BuildID
	isOtherBuild := func(f mmap.File) bool { return f.BuildID != id }
	if i := slices.IndexFunc(files, isOtherBuild); i >= 0 {
		return nil, fmt.Errorf("%s was recorded without a build id, and could be %s or %s; name the binary",
			recorded.Path, files[0].Path, files[i].Path)
	}
	if !id.IsZero() {
		// All copies are looked at, so that every name of a build leads to one binary.
		files = slices.DeleteFunc(slices.Clone(d.files), isOtherBuild)
	}
	for _, f := range files {
		if bin, err := d.open(f.Path); err != nil || bin.CheckDebugInfo() == nil {
			return bin, err
		}
	}
	return d.open(files[0].Path)
}

// matching returns the files that relate to a recorded one in the given way.
func (d *Dir) matching(recorded mmap.File, want mmap.Match) []mmap.File {
	m := mmap.Mapping{Path: recorded.Path, BuildID: recorded.BuildID}
	var files []mmap.File
	for _, f := range d.files {
		// perf's cache keeps a binary as NAME/ID/elf.
		inCache := filepath.Base(f.Path) == "elf"
		original := mmap.File{Path: filepath.Dir(filepath.Dir(f.Path)), BuildID: f.BuildID}
		if f.Match(m) == want || inCache && original.Match(m) == want {
			files = append(files, f)
		}
	}
	return files
}

func (d *Dir) open(path string) (*elfload.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.opened == nil {
		return nil, fs.ErrClosed
	}
	if d.opened[path] == nil {
		bin, err := elfload.Open(path, d.opts)
		if err != nil {
			return nil, err
		}
		d.opened[path] = bin
	}
	return d.opened[path], nil
}

// Close closes every binary that Find has opened.
func (d *Dir) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var errs []error
	for _, bin := range d.opened {
		errs = append(errs, bin.Close())
	}
	d.opened = nil
	return errors.Join(errs...)
}
