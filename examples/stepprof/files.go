package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/mmap"
)

// openBinaries opens the files to make profiles for: those of -binary, or else the programs.
func (c *command) openBinaries(ctx context.Context) error {
	paths, err := c.binaryPaths()
	if err != nil {
		return err
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return cmp.Or(c.tryAttaching(ctx), fmt.Errorf("cannot use the binary: %w", err))
		}
		if c.isBinary(path) {
			continue
		}
		err := c.openBinary(path)
		if err != nil && len(c.binaries) == 0 {
			return fmt.Errorf("%w\nIf the program only runs the one to profile, name that with -binary", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tryAttaching returns why the processes of -p cannot be recorded. That also hides their
// programs, and the recorder's error has the remedy.
func (c *command) tryAttaching(ctx context.Context) error {
	if len(c.pids) == 0 {
		return nil
	}
	recorder, err := record.Attach(ctx, c.pids, nil)
	if err == nil {
		recorder.Stop()
	}
	return err
}

func (c *command) isBinary(path string) bool {
	return slices.ContainsFunc(c.bins, func(bin *elfload.File) bool { return isSameFile(bin.Name(), path) })
}

// isSameFile reports whether two paths lead to one file that exists.
func isSameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func (c *command) openBinary(path string) error {
	bin, err := elfload.Open(resolve(path), &c.load)
	if err != nil {
		return fmt.Errorf("cannot use the binary: %w", err)
	}
	c.bins = append(c.bins, bin)
	c.record.Files = append(c.record.Files, mmap.File{Path: bin.RealName(), BuildID: mmap.BuildID(bin.BuildID())})
	if c.format.From == output.SampleProfile {
		if err := bin.CheckDebugInfo(); err != nil {
			return err
		}
	}
	return c.format.CheckBinary(bin)
}

// resolve follows a path's symbolic links if that gives the same file. A binary with
// no build id is known by its name, and the kernel reports the name that is no link.
func resolve(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	if isSameFile(path, target) {
		return target
	}
	return path
}

func (c *command) closeBinaries() {
	for _, bin := range c.bins {
		_ = bin.Close() // It was only read.
	}
}

func (c *command) binaryPaths() ([]string, error) {
	if len(c.binaries) > 0 {
		return c.binaries, nil
	}
	if len(c.program) > 0 {
		path, err := exec.LookPath(c.program[0])
		return []string{path}, err
	}
	var paths []string
	for _, pid := range c.pids {
		paths = append(paths, programOf(pid))
	}
	return paths, nil
}

// programOf returns a path of a process's program, which holds even if the file has
// been replaced or is in a container.
func programOf(pid mmap.PID) string { return fmt.Sprintf("/proc/%d/exe", pid) }

// checkOutput settles where the profiles go, and finds out whether they can be written there.
func (c *command) checkOutput(ctx context.Context) error {
	if len(c.bins) == 1 {
		c.output = cmp.Or(c.output, "app"+c.format.Suffix)
	}
	c.output = cmp.Or(c.output, "profiles")
	isShared := filepath.Clean(c.output) == filepath.Clean(c.perfdata) || isSameFile(c.output, c.perfdata)
	switch {
	case c.perfdata != "" && isShared && c.output != os.DevNull:
		return cli.Usagef("-o and -perfdata name the same file, %s", c.output)
	case c.isBinary(c.output), c.isBinary(c.perfdata):
		return cli.Usagef("-o or -perfdata names a binary that is to be profiled")
	case len(c.bins) == 1 && !c.format.Directory:
		return tryWriting(ctx, c.output)
	case c.output == cli.Stdio:
		return cli.Usagef("the profiles of several binaries go to a directory, and not to standard output")
	}
	info, err := os.Stat(c.output)
	if err != nil {
		return tryWriting(ctx, filepath.Clean(c.output))
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is no directory, and the output is several files", c.output)
	}
	return tryWriting(ctx, filepath.Join(c.output, filepath.Base(c.bins[0].Name())+c.format.Suffix))
}

// tryWriting begins to write a file, and leaves all as it was.
func tryWriting(ctx context.Context, path string) error {
	// To open a pipe would end its reader's input.
	info, err := os.Stat(path)
	if path == cli.Stdio || err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return nil
	}
	errOnlyTrying := errors.New("only trying")
	err = pgokit.WriteFile(ctx, path, func(io.Writer) error { return errOnlyTrying })
	if errors.Is(err, errOnlyTrying) {
		return nil
	}
	return err
}
