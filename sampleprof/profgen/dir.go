package profgen

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sentinel"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A Dir is the binaries under a directory, such as a build tree, a sysroot or
// perf's build-id cache (~/.debug). Its Find method is a [CountOptions.Find].
//
// A Dir is safe for concurrent use. The zero value holds no binary.
type Dir struct {
	opts     elfload.Options
	programs dirIndex

	// Modules may have to be unpacked, so they are read only when one is asked for.
	modulesMu     sync.Mutex
	modules       dirIndex
	unreadModules []*dirEntry

	mu     sync.Mutex
	opened map[*dirEntry]*elfload.File
}

// OpenDir notes the name and build id of every binary under a directory. It
// follows symbolic links to files. It passes over what it may not read, and over
// files that are not executable and are named like sources or data, as with .h or
// .gz. Any other failure, such as a lack of file descriptors, is an error.
// Kernel modules are read only when the first is asked for.
//
// The options, which may be nil, are for opening the binaries. If they have no
// [elfload.Options.Descriptors], the binaries share a pool of the Dir's own, so
// there can be more of them than a process may keep open.
func OpenDir(path string, opts *elfload.Options) (*Dir, error) {
	_, err := os.ReadDir(path)
	var entries []*dirEntry
	if err == nil {
		entries, err = scanDir(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the directory of binaries: %w", err)
	}
	d := &Dir{
		opts:     *cmp.Or(opts, new(elfload.Options)),
		programs: newDirIndex(entries),
		opened:   make(map[*dirEntry]*elfload.File),
	}
	d.opts.Descriptors = cmp.Or(d.opts.Descriptors, new(elfload.DescriptorPool))
	for _, e := range entries {
		if modulePathOf(e.path) != "" {
			d.unreadModules = append(d.unreadModules, &dirEntry{path: e.path, isLink: e.isLink})
		}
	}
	return d, nil
}

// moduleIndex reads the files that are named like kernel modules, unless that has been done.
func (d *Dir) moduleIndex() (*dirIndex, error) {
	d.modulesMu.Lock()
	defer d.modulesMu.Unlock()
	if len(d.unreadModules) > 0 {
		if err := scanModules(d.unreadModules, &d.opts); err != nil {
			return nil, fmt.Errorf("cannot read the directory of binaries: %w", err)
		}
		d.modules = newDirIndex(d.unreadModules)
		d.unreadModules = nil
	}
	return &d.modules, nil
}

// Find returns the binary with the recorded file's build id, or else with its
// name, or nil. One of that name with another id is returned too, so that its
// result is an [ErrOtherBuild] and not silence. Of several copies Find prefers
// one with debug information, and then a file to a symbolic link; two builds that
// only the name could tell apart are an error. The binary stays open until [Dir.Close].
// It finds no kernel module.
func (d *Dir) Find(recorded mmap.File) (*elfload.File, error) { return d.findIn(&d.programs, recorded) }

// FindKernel is like [Dir.Find], but finds vmlinux and modules, and nothing else. If the only
// file with a module's name cannot be used, as it is damaged or compressed with xz, the error
// is that file's [elfload.FormatError].
func (d *Dir) FindKernel(recorded mmap.File) (*elfload.File, error) {
	if !match.IsPartOfKernel(recorded) {
		return nil, nil
	}
	if !namesModule(recorded.Path) {
		return d.Find(recorded)
	}
	modules, err := d.moduleIndex()
	if err != nil {
		return nil, err
	}
	return d.findIn(modules, recorded)
}

func (d *Dir) findIn(x *dirIndex, recorded mmap.File) (*elfload.File, error) {
	m := mmap.Mapping{Path: recorded.Path, BuildID: recorded.BuildID}
	namesakes := x.byName[nameKey(m)]
	entries := matching(x.byID[idKey(m.BuildID)], m, mmap.ByBuildID)
	if len(entries) == 0 {
		entries = ofRecordedRelease(matching(namesakes, m, mmap.ByName), m.Path)
		// A Collector gives a file without a build id the hash of its code.
		if len(entries) > 1 && !m.BuildID.IsZero() {
			copies, _ := d.withKey(entries, lbr.Build("code-"+m.BuildID.String())) // Else the name decides.
			if len(copies) > 0 {
				return d.openBest(copies)
			}
		}
	}
	if len(entries) == 0 {
		otherBuilds := matching(namesakes, m, mmap.OtherBuild)
		if len(otherBuilds) == 0 {
			return nil, x.refused[nameKey(m)]
		}
		return d.open(otherBuilds[0])
	}
	id := entries[0].file.id
	isOtherBuild := func(e *dirEntry) bool { return e.file.id != id }
	if i := slices.IndexFunc(entries, isOtherBuild); i >= 0 {
		return nil, fmt.Errorf("%s was recorded without a build id, and could be %s or %s; name the binary",
			recorded.Path, entries[0].path, entries[i].path)
	}
	// All copies are looked at, so that every name of a build leads to one binary.
	if !id.IsZero() {
		return d.openBest(slices.DeleteFunc(slices.Clone(x.byID[idKey(id)]), isOtherBuild))
	}
	var paths []*dirEntry
	for _, e := range entries {
		paths = append(paths, x.byFile[e.file]...)
	}
	return d.openBest(paths)
}

// FindOrigin returns the binary whose build the [lbr.Origin] of some counts names. Of
// several copies it prefers one with debug information. If there is none, the error matches
// [fs.ErrNotExist].
func (d *Dir) FindOrigin(o lbr.Origin) (*elfload.File, error) {
	if o.Build == "" {
		return nil, sentinel.New(fs.ErrNotExist, "the counts name no build")
	}
	bin, err := d.findOriginIn(&d.programs, o)
	if !errors.Is(err, fs.ErrNotExist) || !namesModule(o.Binary) {
		return bin, err
	}
	modules, err := d.moduleIndex()
	if err != nil {
		return nil, err
	}
	return d.findOriginIn(modules, o)
}

func (d *Dir) findOriginIn(x *dirIndex, o lbr.Origin) (*elfload.File, error) {
	name := nameKey(mmap.Mapping{Path: o.Binary})
	// Without an id each binary must be read to tell, so those of its name come first.
	places := [][]*dirEntry{x.byName[name], x.withoutID}
	if id, err := mmap.ParseBuildID(string(o.Build)); err == nil {
		places = [][]*dirEntry{x.byID[idKey(id)]}
	}
	failure := x.refused[name]
	for _, entries := range places {
		copies, err := d.withKey(entries, o.Build)
		if len(copies) > 0 {
			return d.openBest(copies)
		}
		failure = cmp.Or(failure, err)
	}
	text := fmt.Sprintf("the directory of binaries has no build %s of %s", o.Build, cmp.Or(o.Binary, "any binary"))
	if failure != nil {
		text += fmt.Sprintf(", unless it is one that cannot be read (%v)", failure)
	}
	return nil, sentinel.New(fs.ErrNotExist, text)
}

// withKey returns the entries that are of a build, and why the first that cannot be told is so.
func (d *Dir) withKey(entries []*dirEntry, build lbr.Build) (copies []*dirEntry, failure error) {
	for _, e := range entries {
		var key string
		bin, err := d.open(e)
		if err == nil {
			key, err = bin.BuildKey()
		}
		failure = cmp.Or(failure, err)
		if lbr.Build(key) == build {
			copies = append(copies, e)
		}
	}
	return copies, failure
}

// matching returns the entries that relate to a mapping in the given way.
func matching(entries []*dirEntry, m mmap.Mapping, want mmap.Match) []*dirEntry {
	var found []*dirEntry
	for _, e := range entries {
		matches := func(name string) bool { return mmap.File{Path: name, BuildID: e.file.id}.Match(m) == want }
		if slices.ContainsFunc(e.names(), matches) {
			found = append(found, e)
		}
	}
	return found
}

// ofRecordedRelease leaves out the modules of other kernels than a recorded path names.
// If that is all of them, one is kept, so that its result is an [ErrOtherBuild].
func ofRecordedRelease(entries []*dirEntry, path string) []*dirEntry {
	isOther := func(e *dirEntry) bool { return match.IsOfOtherRelease(path, e.file.release) }
	if own := slices.DeleteFunc(slices.Clone(entries), isOther); len(own) > 0 {
		return own
	}
	return entries[:min(1, len(entries))]
}

// openBest returns the first copy of a binary that has debug information, or else the
// first. Each path counts, since debug files are looked for beside it.
func (d *Dir) openBest(copies []*dirEntry) (*elfload.File, error) {
	for _, e := range copies {
		bin, err := d.open(e)
		if err != nil {
			return nil, err
		}
		check := bin.Watch()
		if bin.CheckDebugInfo() == nil {
			return bin, nil
		}
		// A failed read does not say that this copy has none.
		if err := check(); err != nil {
			return nil, err
		}
	}
	return d.open(copies[0])
}

func (d *Dir) open(e *dirEntry) (*elfload.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.opened == nil {
		return nil, fs.ErrClosed
	}
	if d.opened[e] == nil {
		bin, err := elfload.Open(e.path, &d.opts)
		if err != nil {
			return nil, err
		}
		d.opened[e] = bin
	}
	return d.opened[e], nil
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
