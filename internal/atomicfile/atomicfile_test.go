package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

func text(s string, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, werr := io.WriteString(w, s)
		return errors.Join(werr, err)
	}
}

func TestWrite(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tt := range []struct {
		name    string
		ctx     context.Context
		fillErr error
		wantErr error
		want    string
	}{
		{"success replaces", t.Context(), nil, nil, "new"},
		{"failure keeps the old file", t.Context(), io.ErrShortWrite, io.ErrShortWrite, "old"},
		{"interrupt keeps the old file", cancelled, nil, context.Canceled, "old"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "out")
			if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := Write(tt.ctx, path, text("new", tt.fillErr)); !errors.Is(err, tt.wantErr) {
				t.Errorf("Write = %v, want %v", err, tt.wantErr)
			}
			if got, _ := os.ReadFile(path); string(got) != tt.want {
				t.Errorf("file holds %q, want %q", got, tt.want)
			}
			if entries, _ := os.ReadDir(dir); len(entries) != 1 {
				t.Errorf("directory holds %v, want only the output", entries)
			}
		})
	}
}

func TestWriteThroughLink(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	if err := os.Symlink("real", link); err != nil {
		t.Skip(err)
	}
	if err := Write(t.Context(), link, text("new", nil)); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "real")); string(got) != "new" {
		t.Errorf("the link's target holds %q, want %q", got, "new")
	}
}

func TestFullDisk(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	if err := Write(t.Context(), "/dev/full", text("new", nil)); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Write = %v, want ENOSPC", err)
	}
}

func TestOpenDescriptorIsNotReplaced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/fd")
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for _, line := range []string{"one", "two"} {
		if err := Write(t.Context(), fmt.Sprint("/dev/fd/", log.Fd()), text(line, nil)); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(log.Name()); string(got) != "onetwo" {
		t.Errorf("the file holds %q, want both writes", got)
	}
}

// oldFile makes a file that holds "old", alone in its directory.
func oldFile(t *testing.T, perm os.FileMode) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	if err := errors.Join(os.WriteFile(path, []byte("old"), perm), os.Chmod(path, perm)); err != nil {
		t.Fatal(err)
	}
	return path
}

func permissions(t *testing.T, path string) os.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return info.Mode().Perm()
}

func TestPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	for _, perm := range []os.FileMode{0o600, 0o400, 0o640, 0o777} {
		path := oldFile(t, perm)
		err := Write(t.Context(), path, func(w io.Writer) error {
			temps, err := filepath.Glob(filepath.Join(filepath.Dir(path), "*.tmp"))
			if len(temps) != 1 {
				t.Fatalf("temporary files: %q, %v; want one", temps, err)
			}
			if got := permissions(t, temps[0]); got&^perm != 0 {
				t.Errorf("a file with %v is being replaced by one with %v", perm, got)
			}
			return text("new", nil)(w)
		})
		if got := permissions(t, path); err != nil || got != perm {
			t.Errorf("Write = %v and leaves %v, want nil and %v", err, got, perm)
		}
	}
}

func TestNewFileHasUsualPermissions(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	usual := filepath.Join(dir, "usual")
	if err := errors.Join(Write(t.Context(), path, text("new", nil)), os.WriteFile(usual, nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	if got, want := permissions(t, path), permissions(t, usual); got != want {
		t.Errorf("a new file has %v, want %v", got, want)
	}
}

func TestSyncComesBetweenWritingAndRenaming(t *testing.T) {
	path := oldFile(t, 0o600)
	var synced []byte
	err := write(t.Context(), path, text("new", nil), func(f *os.File) error {
		synced, _ = os.ReadFile(f.Name())
		return syscall.EIO
	})
	if string(synced) != "new" {
		t.Errorf("the file that was synced held %q, want %q", synced, "new")
	}
	if got, _ := os.ReadFile(path); !errors.Is(err, syscall.EIO) || string(got) != "old" {
		t.Errorf("after a failed sync, write = %v and the file holds %q; want EIO and %q", err, got, "old")
	}
}

func TestInterruptAfterTheLastWrite(t *testing.T) {
	path := oldFile(t, 0o600)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := Write(ctx, path, func(w io.Writer) error {
		defer cancel()
		return text("new", nil)(w)
	})
	if got, _ := os.ReadFile(path); !errors.Is(err, context.Canceled) || string(got) != "old" {
		t.Errorf("Write = %v and the file holds %q; want %v and %q", err, got, context.Canceled, "old")
	}
}

func TestAPanicLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	defer func() {
		left, err := os.ReadDir(dir)
		if recover() == nil || err != nil || len(left) > 0 {
			t.Errorf("want the panic passed on, and found %v (%v)", left, err)
		}
	}()
	_ = Write(t.Context(), filepath.Join(dir, "out"), func(io.Writer) error { panic("a fault of the caller's") })
}
