//go:build !linux || !(amd64 || arm64)

package record_test

import (
	"errors"
	"os/exec"
	"testing"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/mmap"
)

func TestOtherSystemsAreRefused(t *testing.T) {
	_, startErr := record.Start(t.Context(), exec.Command("true"), nil)
	_, attachErr := record.Attach(t.Context(), []mmap.PID{1}, nil)
	for _, err := range []error{startErr, attachErr} {
		if !errors.Is(err, record.ErrUnsupported) || !errors.Is(err, pgokit.ErrUnsupported) {
			t.Errorf("got %v, want that Linux is needed", err)
		}
	}
}
