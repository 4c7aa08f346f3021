package profdata_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/errtest"
	"github.com/pgokit/pgokit/profraw/profdata"
)

func TestErrorsMatchTheirRoots(t *testing.T) {
	for _, tt := range []struct {
		data      []byte
		own, root error
		says      string
	}{
		{[]byte("PERFILE2h\x00"), profdata.ErrUnsupported, pgokit.ErrUnsupported, "this is a perf recording"},
		{[]byte("f\nhash\n"), profdata.ErrMalformed, pgokit.ErrMalformed, "hash"},
		{fixture(t, "ir.profdata")[:100], profdata.ErrTruncated, pgokit.ErrTruncated, "the summary"},
		{fixture(t, "counters-only.profraw"), profdata.ErrUnsupported, pgokit.ErrUnsupported, "only counters"},
		{bytes.Repeat([]byte("f"), 101), profdata.ErrLimit, pgokit.ErrLimit, "ReadOptions.MaxLineLength"},
	} {
		_, err := profdata.Read(bytes.NewReader(tt.data), &profdata.ReadOptions{MaxLineLength: 100})
		matches := errors.Is(err, tt.own) && slices.Equal(errtest.Roots(err), []error{tt.root})
		if !matches || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("Read = %v; want %q and %q, saying %q", err, tt.own, tt.root, tt.says)
		}
	}
}

func TestReadPassesOnIOErrors(t *testing.T) {
	for _, name := range []string{"ir.proftext", "ir.profraw", "ir.profdata"} {
		t.Run(name, func(t *testing.T) {
			errtest.CheckReadFailures(t, fixture(t, name), func(r io.Reader) error {
				_, err := profdata.Read(r, nil)
				return err
			})
		})
	}
}
