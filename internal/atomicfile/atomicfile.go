// Package atomicfile replaces a file completely or not at all.
package atomicfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
)

// Write gives path what fill writes, by way of a temporary file beside it. The
// comment on the root package's WriteFile is the whole contract.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	if err := write(ctx, path, fill, syncFile); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// A syncFunc commits a file's content to stable storage.
type syncFunc func(*os.File) error

func syncFile(f *os.File) error {
	err := f.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil // the file system cannot sync
	}
	return err
}

func write(ctx context.Context, path string, fill func(io.Writer) error, sync syncFunc) error {
	target, isOpenDescriptor := followLinks(path)
	old, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cause(err) // The permissions to keep are not known.
	}
	exists := err == nil
	if exists && (isOpenDescriptor || !old.Mode().IsRegular()) {
		return writeDirectly(ctx, path, fill)
	}

	// Until it is complete, a file's new content is for its owner alone.
	perm := fs.FileMode(0o666)
	if exists {
		perm = old.Mode().Perm() & 0o600
	}
	temp := filepath.Join(filepath.Dir(target), fmt.Sprintf(".pgokit-%016x.tmp", rand.Uint64()))
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return cause(err)
	}
	renamed := false
	defer func() { // This runs if fill panics, too.
		if !renamed {
			_ = f.Close() // It may be closed already.
			_ = os.Remove(temp)
		}
	}()
	err = fill(writer{ctx, f})
	if err == nil && exists {
		err = cause(f.Chmod(old.Mode().Perm()))
	}
	if err == nil {
		// Without this, a crash could leave the new name on a file with no content.
		err = cause(sync(f))
	}
	err = cmp.Or(err, cause(f.Close()), ctx.Err())
	if err == nil {
		err = cause(os.Rename(temp, target))
	}
	renamed = err == nil
	return err
}

// writeDirectly writes to something that cannot be replaced, such as a pipe.
func writeDirectly(ctx context.Context, path string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return cause(err)
	}
	withoutSeek := struct{ io.Writer }{writer{ctx, f}}
	err = fill(withoutSeek)
	return cmp.Or(err, cause(f.Close()), ctx.Err())
}

// followLinks returns the file that path finally names, which need not exist,
// and whether the way there leads through a descriptor that is open already.
func followLinks(path string) (target string, isOpenDescriptor bool) {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			break
		}
		inProc, _ := filepath.Match("/proc/*/fd", dir) // the pattern is valid
		if inProc || dir == "/dev/fd" {
			return path, true
		}
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			next = filepath.Join(dir, next)
		}
		path = next
	}
	return path, false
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
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
