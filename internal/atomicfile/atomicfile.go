// Package atomicfile replaces a file completely or not at all.
package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Write gives path what fill writes. The bytes go to a temporary file beside
// it, which takes its place once fill has succeeded; on any error, or when ctx
// ends, the temporary file is removed and path stays as it was.
//
// An existing file keeps its permissions, and a symbolic link keeps pointing
// at it. A device or a pipe cannot be replaced, and is written directly.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	if err := write(ctx, path, fill); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func write(ctx context.Context, path string, fill func(io.Writer) error) error {
	old, statErr := os.Stat(path)
	if statErr == nil && !old.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return cause(err)
		}
		return fillAndClose(ctx, f, fill)
	}
	path = followLinks(path)
	temp := filepath.Join(filepath.Dir(path), fmt.Sprintf(".pgokit-%016x.tmp", rand.Uint64()))
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return cause(err)
	}
	err = fillAndClose(ctx, f, fill)
	if err == nil && statErr == nil {
		err = cause(os.Chmod(temp, old.Mode().Perm()))
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return nil
}

// followLinks returns the file that path finally names, which need not exist.
func followLinks(path string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

func fillAndClose(ctx context.Context, f *os.File, fill func(io.Writer) error) error {
	err := fill(writer{ctx, f})
	if closeErr := f.Close(); err == nil {
		err = cause(closeErr)
	}
	if err == nil {
		err = ctx.Err()
	}
	return err
}

// A writer fails once its context has ended.
type writer struct {
	ctx  context.Context
	file *os.File
}

func (w writer) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.file.Write(p)
	return n, cause(err)
}

// cause drops the temporary file's name, which would mean nothing to a user.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
