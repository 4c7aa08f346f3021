package cli

import (
	"context"
	"io"
	"os"

	"github.com/pgokit/pgokit"
)

// Stdio is the path that stands for standard input or output.
const Stdio = "-"

// Streams are a program's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Open opens a file for reading, or standard input for [Stdio].
func (std Streams) Open(path string) (io.ReadCloser, error) {
	if path == Stdio {
		return io.NopCloser(std.In), nil
	}
	return os.Open(path)
}

// WriteFile gives path what fill writes, whole or not at all. For [Stdio], fill
// writes straight to standard output.
func (std Streams) WriteFile(ctx context.Context, path string, fill func(io.Writer) error) error {
	if path == Stdio {
		return fill(std.Out)
	}
	return pgokit.WriteFile(ctx, path, fill)
}

// ErrIsTerminal reports whether progress may be shown on standard error.
func (std Streams) ErrIsTerminal() bool {
	f, ok := std.Err.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
