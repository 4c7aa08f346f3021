package elfload

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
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
	return ok && !lazy.IsTransient(err)
}

// A search looks for one file that the binary refers to.
type search struct {
	file     *File
	statFile func(name string) (fs.FileInfo, error) // os.Stat, but for tests
	// check returns nil for a file that is the one.
	check   func(*input) error
	missing notFoundError
	// failure is the first transient error. After one, it is not known that the
	// file is missing.
	failure error
}

// find returns the first file that check accepts: the resolver's, or else one
// of paths. If there is none, the error is a *notFoundError.
func (f *File) find(req Request, paths func(*search) []string, check func(*input) error) (*input, error) {
	s := &search{file: f, statFile: os.Stat, check: check, missing: notFoundError{kind: req.Kind}}
	var found *input
	if f.opts.Resolver != nil {
		found = s.askResolver(req)
	} else {
		found = s.tryPaths(paths(s))
	}
	switch {
	case found != nil:
		return found, nil
	case s.failure != nil:
		return nil, s.failure
	}
	return nil, &s.missing
}

func (s *search) askResolver(req Request) *input {
	f := s.file
	if f.inputs.isClosed() {
		s.failure = closedError(f.binary.name)
		return nil
	}
	req.Binary = f.Name()
	req.BuildID = slices.Clone(req.BuildID)
	src, err := f.opts.Resolver(req)
	isEmpty := err == nil && src.Name == "" && src.Reader == nil
	switch {
	case isEmpty || errors.Is(err, fs.ErrNotExist):
		s.missing.refused = []error{fmt.Errorf("the resolver has no %v", req.Kind)}
		return nil
	case err != nil:
		s.failure = lazy.Transient(fmt.Errorf("%s: finding its %v: %w", f.binary.name, req.Kind, err))
		return nil
	}
	return s.try(src)
}

// tryPaths goes on past a path that fails, such as one on a stale mount: a file
// that is checked to be of the binary's build is as good as any other.
func (s *search) tryPaths(paths []string) *input {
	for i, name := range paths {
		if slices.Contains(paths[:i], name) {
			continue
		}
		if s.failure != nil && s.missing.kind == RequestDWP {
			break // A package is not checked to be of the binary's build.
		}
		if err := s.stat(name); err != nil && !errors.Is(err, fs.ErrPermission) {
			s.missing.absent = append(s.missing.absent, name)
			continue
		}
		if in := s.try(Source{Name: name}); in != nil {
			return in
		}
	}
	return nil
}

// try returns the file of src if it is the one, and otherwise notes why not.
func (s *search) try(src Source) *input {
	in, err := s.file.openChecked(src, s.check)
	if err != nil {
		s.noteFailure(err)
		s.missing.refused = append(s.missing.refused, err)
	}
	return in
}

// stat returns nil if there is something at the path.
func (s *search) stat(name string) error {
	_, err := s.statFile(name)
	s.noteFailure(classifyPathError(err))
	return err
}

// isBinary reports whether a path leads to the binary itself.
func (s *search) isBinary(name string) bool {
	info, err := s.statFile(name)
	if err != nil {
		return false
	}
	own, err := s.statFile(s.file.Name())
	return err == nil && os.SameFile(info, own)
}

// noteFailure keeps err if it is the first transient one.
func (s *search) noteFailure(err error) {
	if s.failure == nil && lazy.IsTransient(err) {
		s.failure = err
	}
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
