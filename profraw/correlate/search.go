package correlate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate/internal/objfile"
)

var errNotInstrumented = fmt.Errorf("%w: it has no counters section (__llvm_prf_cnts); give a program built with "+
	"-fprofile-generate or -fprofile-instr-generate, whose linker script keeps that section apart",
	objfile.ErrUnsupported)

// A search fills a set of binaries.
type search struct {
	found   *Binaries
	maxSize int64
	visited map[string]bool // files and directories, by their real paths
}

func (s *search) run(ctx context.Context, paths []string, inputs []Input) error {
	for _, in := range inputs {
		if in.Reader == nil {
			return fmt.Errorf("%s: Input.Reader is nil", in.Name)
		}
		if err := s.add(source{name: in.Name, reader: in.Reader}, true); err != nil {
			return err
		}
	}
	// Directories come last, so that a file in one of them can also count as named.
	var directories []string
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir() && strings.EqualFold(filepath.Ext(filepath.Clean(path)), ".dSYM"):
			err = s.addBundle(ctx, path)
		case info.IsDir():
			directories = append(directories, path)
		case info.Mode().IsRegular():
			err = s.addFile(path, true)
		default:
			err = fmt.Errorf("%s: %w: it is neither a regular file nor a directory", path, objfile.ErrUnsupported)
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
	}
	for _, path := range directories {
		if err := s.addDirectory(ctx, path); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// addBundle adds the debug files of a dSYM bundle, as named ones.
func (s *search) addBundle(ctx context.Context, bundle string) error {
	directory := filepath.Join(bundle, "Contents", "Resources", "DWARF")
	entries, err := os.ReadDir(directory)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") })
	if len(entries) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return fmt.Errorf("%s: %w: the bundle has no debug file; make it with dsymutil", bundle, objfile.ErrUnsupported)
	}
	if err != nil {
		return err
	}
	var paths []string
	for _, entry := range entries {
		paths = append(paths, filepath.Join(directory, entry.Name()))
	}
	return s.run(ctx, paths, nil)
}

// addDirectory adds what lies below path. It fails only if path itself cannot be
// read, or the context ends.
func (s *search) addDirectory(ctx context.Context, path string) error {
	if !s.isFirstVisit(path) {
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		info, err := os.Stat(child)
		switch {
		case err != nil:
		case info.IsDir():
			err = s.addDirectory(ctx, child)
		case info.Mode().IsRegular():
			err = s.addFile(child, false)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, profraw.ErrUnsupported) {
			s.found.unreadable = cmp.Or(s.found.unreadable, err)
		}
	}
	return nil
}

func (s *search) addFile(path string, isNamed bool) error {
	if !s.isFirstVisit(path) {
		return nil
	}
	absolute, err := filepath.Abs(path) // the working directory may change
	if err != nil {
		return err
	}
	return s.add(source{name: path, path: absolute}, isNamed)
}

// isFirstVisit reports whether no path has led to the same place before.
func (s *search) isFirstVisit(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	wasVisited := s.visited[path]
	s.visited[path] = true
	return !wasVisited
}

// add adds the instrumented programs in a file, and fails if there is none.
func (s *search) add(from source, isNamed bool) error {
	var binaries []*binary
	err := from.use(func(f *objfile.File) error {
		if f.Counters.Size > 0 {
			binaries = append(binaries, &binary{source: from, Header: f.Header, maxSize: s.maxSize})
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(binaries) == 0 {
		return fmt.Errorf("%s: %w", from.name, errNotInstrumented)
	}
	for _, bin := range binaries {
		s.found.count++
		if bin.BuildID != "" {
			s.found.byID[bin.id()] = append(s.found.byID[bin.id()], bin)
		}
		if isNamed {
			s.found.named = append(s.found.named, bin)
		}
	}
	return nil
}
