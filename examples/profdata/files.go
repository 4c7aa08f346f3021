package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/sampleprof"
)

// A readFunc is one of the library's readers, such as [profraw.Read].
type readFunc[T, Options any] func(io.Reader, *Options) (*T, error)

// readInput gives an input to a reader. Errors name the input.
func readInput[T, Options any](c *command, path string, read readFunc[T, Options], opts *Options) (*T, error) {
	r, err := c.Open(path)
	if err != nil {
		return nil, inputError(path, err)
	}
	defer r.Close()
	result, err := read(r, opts)
	if err != nil {
		return nil, inputError(path, err)
	}
	return result, nil
}

func inputError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // so that the path is named once
	}
	return fmt.Errorf("%s: %w", path, advise(err))
}

// advise completes an input's error with the command that repairs or reads it.
func advise(err error) error {
	if errors.Is(err, profraw.ErrRepairable) {
		return fmt.Errorf("%w with 'profdata rewrite --repair'", err)
	}
	return cli.NameCommands(err)
}

// warnOfSkippedSections names what a sample profile held that was not read.
func (c *command) warnOfSkippedSections(p *sampleprof.Profile) {
	for kind := range p.SkippedSections() {
		c.Warnf("skipped a section of the unsupported type %d", kind)
	}
}

// print writes a report to the output.
func (c *command) print(ctx context.Context, report func(*bufio.Writer)) error {
	return c.WriteFile(ctx, c.output, func(out io.Writer) error {
		w := bufio.NewWriter(out)
		report(w)
		return w.Flush()
	})
}

// A writeFunc writes an instrumentation profile in some version. If that version
// has no place for part of the profile, it either drops the part, or writes
// nothing and returns a [*profraw.LossError].
type writeFunc func(w io.Writer, allowLoss bool) error

// writeProfile writes the output. Even if the user allows a loss it first tries
// without, so that a warning can say what was dropped.
func (c *command) writeProfile(ctx context.Context, allowLoss bool, write writeFunc) error {
	return c.WriteFile(ctx, c.output, func(w io.Writer) error {
		err := write(w, false)
		loss, ok := errors.AsType[*profraw.LossError](err)
		if !ok {
			return err
		}
		if !allowLoss {
			return fmt.Errorf("%w; choose another version, or pass --allow-loss", err)
		}
		if err := write(w, true); err != nil {
			return err
		}
		c.Warnf("dropped for version %d: %s", loss.Version, strings.Join(loss.Lost, ", "))
		return nil
	})
}
