package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"

	"github.com/pgokit/pgokit"
)

// isLocal reports whether Beam takes a path for one of the worker's own files.
func isLocal(path string) bool { return strings.Index(path, "://") <= 0 }

// join is filepath.Join, but keeps the two slashes of a URL.
func join(dir, name string) string {
	if isLocal(dir) {
		return filepath.Join(dir, name)
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// checkScheme returns an error if Beam has no file system for a path.
func checkScheme(path string) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
	}()
	filesystem.ValidateScheme(path) // Beam has no check that neither panics nor connects.
	return nil
}

// listFiles returns the paths that a glob matches.
func listFiles(ctx context.Context, glob string) ([]string, error) {
	fs, err := filesystem.New(ctx, glob)
	if err != nil {
		return nil, err
	}
	defer fs.Close()
	return fs.List(ctx, glob)
}

// readFile calls read with a file's content. That can seek, since perf.data has its
// build ids at its end; a file that cannot is first copied to a temporary one.
func readFile(ctx context.Context, path string, read func(io.ReadSeeker) error) error {
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return err
	}
	defer fs.Close()
	r, err := fs.OpenRead(ctx, path)
	if err != nil {
		return err
	}
	defer r.Close()
	if seeker, ok := r.(io.ReadSeeker); ok {
		return read(seeker)
	}

	spool, err := os.CreateTemp("", "fleet-*")
	if err != nil {
		return err
	}
	defer func() {
		_ = spool.Close() // Nobody needs its content any more.
		_ = os.Remove(spool.Name())
	}()
	if _, err := io.Copy(spool, r); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return read(spool)
}

// replaceFile gives a file new content, whole or not at all.
func replaceFile(ctx context.Context, path string, data []byte) error {
	if isLocal(path) {
		// Beam's local file system would empty the file first.
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		return pgokit.WriteFile(ctx, path, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
	// An object store replaces an object when its writer is closed, and gives up one
	// whose context ends first.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return err
	}
	if err := errors.Join(filesystem.Write(ctx, fs, path, data), fs.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
