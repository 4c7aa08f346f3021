//go:build !linux || !(amd64 || arm64)

package record

import (
	"context"
	"os/exec"

	"github.com/pgokit/pgokit/mmap"
)

func archName() string { return "" }

func recordCommand(_ context.Context, _ *Recorder, _ *exec.Cmd, _ *Options, began func(error)) {
	began(ErrUnsupported)
}

func recordProcesses(_ context.Context, _ *Recorder, _ []mmap.PID, _ *Options, began func(error)) {
	began(ErrUnsupported)
}
