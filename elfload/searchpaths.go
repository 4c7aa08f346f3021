package elfload

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

func (s *search) debugDirs() []string {
	if s.file.opts.DebugDirs == nil {
		return []string{filepath.FromSlash("/usr/lib/debug")}
	}
	return s.file.opts.DebugDirs
}

// linkTarget returns what a symbolic link leads to, or "" if name is no link.
func linkTarget(name string) (string, error) {
	info, err := os.Lstat(name)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// withTarget returns a path, and what it leads to if it is a symbolic link.
func (s *search) withTarget(name string) []string {
	if name == "" {
		return nil
	}
	target, err := linkTarget(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		s.noteFailure(classifyPathError(pathErr))
	}
	if target == "" {
		return []string{name}
	}
	return []string{name, target}
}

// ownPaths returns the paths of the binary and of its debug file.
func (s *search) ownPaths(debug *input) []string {
	if debug == s.file.binary {
		return s.withTarget(s.file.Name())
	}
	return append(s.withTarget(s.file.Name()), s.withTarget(debug.name)...)
}

// pathsByID returns where distributions, perf's cache and debuginfod's keep a debug file.
func (s *search) pathsByID(id []byte) (paths []string) {
	if len(id) < 2 {
		return nil
	}
	text := hex.EncodeToString(id)
	for _, dir := range s.debugDirs() {
		stem := filepath.Join(dir, ".build-id", text[:2], text[2:])
		paths = append(paths, stem+".debug")
		// An error need not list the rarer layouts.
		for _, name := range []string{filepath.Join(stem, "debug"), filepath.Join(dir, text, "debuginfo")} {
			if s.stat(name) == nil {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// pathsByLink returns where the file of a debug link may be.
func (s *search) pathsByLink(link string) (paths []string) {
	if link == "" {
		return nil
	}
	link = filepath.Base(link)
	for _, binary := range s.withTarget(s.file.Name()) {
		dir := filepath.Dir(binary)
		paths = append(paths, filepath.Join(dir, link), filepath.Join(dir, ".debug", link))
		if abs, err := filepath.Abs(dir); err == nil {
			for _, root := range s.debugDirs() {
				paths = append(paths, filepath.Join(root, abs[len(filepath.VolumeName(abs)):], link))
			}
		}
	}
	for _, root := range s.debugDirs() {
		paths = append(paths, filepath.Join(root, link))
	}
	return paths
}

// pathsOfMoved returns where a file may be that was at the given paths when
// the binary was built: there, or below a directory that we know of.
func (s *search) pathsOfMoved(debug *input, built ...string) []string {
	paths := []string{filepath.FromSlash(built[0])}
	var dirs []string
	for _, name := range s.ownPaths(debug) {
		dirs = append(dirs, filepath.Dir(name))
	}
	for _, dir := range append(dirs, s.file.opts.DebugDirs...) {
		for _, name := range append(built, path.Base(built[0])) {
			if !path.IsAbs(name) {
				paths = append(paths, filepath.Join(dir, filepath.FromSlash(name)))
			}
		}
	}
	return paths
}
