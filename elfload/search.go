package elfload

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A notFoundError tells where a file was looked for.
type notFoundError struct {
	kind    RequestKind
	absent  []string // paths
	refused []error  // of the files that were there
}

func (e *notFoundError) Error() string {
	var parts []string
	for _, err := range e.refused {
		parts = append(parts, err.Error())
	}
	if len(e.absent) > 0 {
		parts = append(parts, fmt.Sprintf("no %v at %s", e.kind, strings.Join(e.absent, ", ")))
	}
	if len(parts) == 0 {
		return fmt.Sprintf("nothing leads to a %v", e.kind)
	}
	return strings.Join(parts, "; ")
}

func (e *notFoundError) Unwrap() []error { return e.refused }

func isNotFound(err error) bool {
	_, ok := errors.AsType[*notFoundError](err)
	return ok
}

// search returns the first file that check accepts: the resolver's, or else
// one of paths. If there is none, the error is a *notFoundError.
func (f *File) search(req Request, paths func() []string, check func(*input) error) (*input, error) {
	missing := &notFoundError{kind: req.Kind}
	try := func(src Source) *input {
		in, err := f.openChecked(src, check)
		if err != nil {
			missing.refused = append(missing.refused, err)
		}
		return in
	}
	if f.opts.Resolver != nil {
		req.Binary, req.BuildID = f.Name(), slices.Clone(req.BuildID)
		src, err := f.opts.Resolver(req)
		if errors.Is(err, fs.ErrNotExist) || err == nil && src.Name == "" && src.Reader == nil {
			missing.refused = []error{fmt.Errorf("the resolver has no %v", req.Kind)}
		} else if err != nil {
			return nil, fmt.Errorf("%s: finding its %v: %w", f.binary.name, req.Kind, err)
		} else if in := try(src); in != nil {
			return in, nil
		}
		return nil, missing
	}
	all := paths()
	for i, name := range all {
		if slices.Index(all, name) < i {
			continue
		}
		if _, err := os.Stat(name); err != nil && !errors.Is(err, fs.ErrPermission) {
			missing.absent = append(missing.absent, name)
		} else if in := try(Source{Name: name}); in != nil {
			return in, nil
		}
	}
	return nil, missing
}

func (f *File) openChecked(src Source, check func(*input) error) (*input, error) {
	in, err := f.inputs.open(src)
	if err != nil {
		return nil, err
	}
	if err := check(in); err != nil {
		return nil, errors.Join(err, in.close())
	}
	return in, nil
}

func (f *File) debugDirs() []string {
	if f.opts.DebugDirs == nil {
		return []string{filepath.FromSlash("/usr/lib/debug")}
	}
	return f.opts.DebugDirs
}

// withTarget returns a path, and what it leads to if it is a symbolic link.
func withTarget(name string) []string {
	if name == "" {
		return nil
	}
	if info, err := os.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			return []string{name, target}
		}
	}
	return []string{name}
}

// ownPaths returns the paths of the binary and of its debug file.
func (f *File) ownPaths(debug *input) []string {
	if debug == f.binary {
		return withTarget(f.Name())
	}
	return append(withTarget(f.Name()), withTarget(debug.name)...)
}

// pathsByID returns where distributions, perf's cache and debuginfod's keep a debug file.
func (f *File) pathsByID(id []byte) (paths []string) {
	if len(id) < 2 {
		return nil
	}
	text := hex.EncodeToString(id)
	for _, dir := range f.debugDirs() {
		stem := filepath.Join(dir, ".build-id", text[:2], text[2:])
		paths = append(paths, stem+".debug")
		// An error need not list the rarer layouts.
		for _, name := range []string{filepath.Join(stem, "debug"), filepath.Join(dir, text, "debuginfo")} {
			if _, err := os.Stat(name); err == nil {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// pathsByLink returns where the file of a debug link may be.
func (f *File) pathsByLink(link string) (paths []string) {
	if link == "" {
		return nil
	}
	link = filepath.Base(link)
	for _, binary := range withTarget(f.Name()) {
		dir := filepath.Dir(binary)
		paths = append(paths, filepath.Join(dir, link), filepath.Join(dir, ".debug", link))
		if abs, err := filepath.Abs(dir); err == nil {
			for _, root := range f.debugDirs() {
				paths = append(paths, filepath.Join(root, abs[len(filepath.VolumeName(abs)):], link))
			}
		}
	}
	for _, root := range f.debugDirs() {
		paths = append(paths, filepath.Join(root, link))
	}
	return paths
}

// pathsOfMoved returns where a file may be that was at the given paths when
// the binary was built: there, or below a directory that we know of.
func (f *File) pathsOfMoved(debug *input, built ...string) []string {
	paths := []string{filepath.FromSlash(built[0])}
	var dirs []string
	for _, name := range f.ownPaths(debug) {
		dirs = append(dirs, filepath.Dir(name))
	}
	for _, dir := range append(dirs, f.opts.DebugDirs...) {
		for _, name := range append(built, path.Base(built[0])) {
			if !path.IsAbs(name) {
				paths = append(paths, filepath.Join(dir, filepath.FromSlash(name)))
			}
		}
	}
	return paths
}
