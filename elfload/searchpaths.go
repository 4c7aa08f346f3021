package elfload

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const systemDebugDir = "/usr/lib/debug"

func (s *search) debugDirs() []string {
	if s.file.opts.DebugDirs == nil {
		return []string{filepath.FromSlash(systemDebugDir)}
	}
	return s.file.opts.DebugDirs
}

// joinAsIs joins without cleaning: ".." after a symbolic link is for the file
// system to resolve.
func joinAsIs(dir, name string) string {
	if dir == "" || os.IsPathSeparator(dir[len(dir)-1]) {
		return dir + name
	}
	return dir + string(filepath.Separator) + name
}

// present returns the paths at which there is something. An error need not list
// the rarer places.
func (s *search) present(paths ...string) []string {
	return slices.DeleteFunc(paths, func(name string) bool { return s.stat(name) != nil })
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
		paths = append(paths, s.present(filepath.Join(stem, "debug"))...)
		paths = append(paths, s.present(pathsInCache(dir, text)...)...)
	}
	for _, dir := range debuginfodCaches() {
		paths = append(paths, s.present(pathsInCache(dir, text)...)...)
	}
	return paths
}

// pathsByLink returns where the file of a debug link may be. Most tools leave only
// a base name in the link, but it can have directories.
func (s *search) pathsByLink(link string) (paths []string) {
	if link == "" {
		return nil
	}
	link = filepath.FromSlash(strings.TrimLeft(link, "/"))
	for _, name := range slices.Compact([]string{link, filepath.Base(link)}) {
		for _, binary := range s.withTarget(s.file.Name()) {
			dir, _ := filepath.Split(binary)
			paths = append(paths, joinAsIs(dir, name), joinAsIs(joinAsIs(dir, ".debug"), name))
			paths = append(paths, s.pathsBelowRoots(dir, name)...)
		}
		for _, root := range s.debugDirs() {
			paths = append(paths, filepath.Join(root, name))
		}
	}
	return paths
}

// pathsBelowRoots returns where the debug directories mirror a file of dir.
func (s *search) pathsBelowRoots(dir, name string) (paths []string) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	below := func(root, dir string) string { return filepath.Join(root, dir[len(filepath.VolumeName(dir)):], name) }
	for _, root := range s.debugDirs() {
		paths = append(paths, below(root, abs))
	}
	if resolved, err := filepath.EvalSymlinks(abs); err == nil && resolved != abs {
		for _, root := range s.debugDirs() {
			paths = append(paths, s.present(below(root, resolved))...)
		}
	}
	if len(s.file.opts.DebugDirs) > 0 {
		// For llvm-symbolizer, other directories replace this one only for build ids.
		paths = append(paths, s.present(below(systemDebugDir, abs))...)
	}
	return paths
}

// pathsOfMoved returns where a file may be that was at the given paths when
// the binary was built: there, or below a directory that we know of.
func (s *search) pathsOfMoved(debug *input, built ...string) []string {
	paths := []string{filepath.FromSlash(built[0])}
	var dirs []string
	for _, name := range s.ownPaths(debug) {
		dir, _ := filepath.Split(name)
		dirs = append(dirs, dir)
	}
	base := path.Base(built[0])
	for _, dir := range append(dirs, s.file.opts.DebugDirs...) {
		for _, name := range append(built, base) {
			if !path.IsAbs(name) {
				paths = append(paths, joinAsIs(dir, filepath.FromSlash(name)))
			}
		}
		// Cargo leaves .dwo files in this directory beside the binary.
		paths = append(paths, s.present(joinAsIs(dir, filepath.Join("deps", base)))...)
	}
	return paths
}
