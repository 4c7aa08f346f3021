package profraw_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/errtest"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
)

func TestErrorsMatchTheirRoots(t *testing.T) {
	ir := fixture(t, "ir")
	for _, tt := range []struct {
		data      []byte
		limit     int64
		own, root error
		says      string
	}{
		{[]byte("\x7fELF\x02\x01\x01\x00"), 0, profraw.ErrUnsupported, pgokit.ErrUnsupported, "this is an ELF file"},
		{[]byte("hello, world"), 0, profraw.ErrMalformed, pgokit.ErrMalformed, "magic number"},
		{ir[:100], 0, profraw.ErrTruncated, pgokit.ErrTruncated, "the header"},
		{patched(ir, atVersion, 99), 0, profraw.ErrUnsupported, pgokit.ErrUnsupported, "version 99"},
		{ir, 1, profraw.ErrLimit, pgokit.ErrLimit, "ReadOptions.MaxDecompressedSize"},
	} {
		_, err := profraw.Read(bytes.NewReader(tt.data), &profraw.ReadOptions{MaxDecompressedSize: tt.limit})
		matches := errors.Is(err, tt.own) && slices.Equal(errtest.Roots(err), []error{tt.root})
		if !matches || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("Read = %v; want %q and %q, saying %q", err, tt.own, tt.root, tt.says)
		}
	}
}

func TestReadPassesOnIOErrors(t *testing.T) {
	errtest.CheckReadFailures(t, fixture(t, "ir"), func(r io.Reader) error {
		_, err := profraw.Read(r, nil)
		return err
	})
	errtest.CheckReadFailures(t, fixture(t, "ir"), func(r io.Reader) error {
		_, err := profraw.Check(r, nil)
		return err
	})
}

// A failingDisk fails one read: the one that follows readsLeft good ones.
type failingDisk struct {
	io.ReaderAt
	readsLeft int
}

var errDisk = errors.New("the disk failed")

func (d *failingDisk) ReadAt(p []byte, offset int64) (int, error) {
	d.readsLeft--
	if d.readsLeft == -1 {
		return 0, errDisk
	}
	return d.ReaderAt.ReadAt(p, offset)
}

func TestELFSectionsPassesOnIOErrors(t *testing.T) { checkELFReadFailures(t, "testdata/board.elf") }

// checkELFReadFailures makes each read of ELFSections fail in turn.
func checkELFReadFailures(t *testing.T, path string) {
	t.Helper()
	data := testenv.ReadFile(t, path)
	for goodReads := 0; ; goodReads++ {
		disk := &failingDisk{bytes.NewReader(data), -1}
		f, err := elf.NewFile(disk)
		if err != nil {
			t.Fatal(err)
		}
		disk.readsLeft = goodReads
		_, err = profraw.ELFSections(f)
		if disk.readsLeft >= 0 {
			return // it needs no more reads than that
		}
		if !errors.Is(err, errDisk) || len(errtest.Roots(err)) > 0 {
			t.Errorf("ELFSections(%s) with a failure after %d reads = %v, want only that failure", path, goodReads, err)
		}
	}
}
