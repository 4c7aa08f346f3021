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
// at it. A device, a pipe or an open descriptor such as /dev/stdout cannot be
// replaced, and is written directly; otherwise the writer is an [io.Seeker] too.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	if err := write(ctx, path, fill); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func write(ctx context.Context, path string, fill func(io.Writer) error) error {
	old, statErr := os.Stat(path)
	target, isStream := followLinks(path)
	if statErr == nil && (isStream || !old.Mode().IsRegular()) {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return cause(err)
		}
		return fillAndClose(ctx, f, func(w io.Writer) error { return fill(struct{ io.Writer }{w}) })
	}
	path = target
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

// followLinks returns the file that path finally names, which need not exist,
// and whether the way there leads through a descriptor that is open already.
func followLinks(path string) (target string, isStream bool) {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if inProc, _ := filepath.Match("/proc/*/fd", dir); inProc || dir == "/dev/fd" {
			return path, true
		}
		next, linkErr := os.Readlink(path)
		if err != nil || linkErr != nil {
			break
		}
		if path = next; !filepath.IsAbs(next) {
			path = filepath.Join(dir, next)
		}
	}
	return path, false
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

func (w writer) Seek(offset int64, whence int) (int64, error) {
	at, err := w.file.Seek(offset, whence)
	return at, cause(err)
}

// cause drops the temporary file's name, which would mean nothing to a user.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
