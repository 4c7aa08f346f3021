// Package cli gives the example programs their common manners: LLVM's flag
// spellings, "-" for standard input and output, outputs that are replaced
// whole, and exit statuses.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pgokit/pgokit/internal/atomicfile"
	"github.com/pgokit/pgokit/internal/textio"
)

// Streams are a program's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// A Program does the work of one command line.
type Program func(ctx context.Context, args []string, std Streams) error

// Main runs program on the process's arguments and exits. An interrupt ends
// the context, so that temporary files are removed.
func Main(name string, program Program) {
	// With a handler, writing to a closed pipe is an error and not a sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, func() {
		stop()
		// No context ends a read that blocks on a terminal or a pipe.
		time.Sleep(2 * time.Second)
		fmt.Fprintf(os.Stderr, "%s: interrupted\n", name)
		os.Exit(1)
	})
	os.Exit(Run(ctx, name, program, os.Args[1:], Streams{os.Stdin, os.Stdout, os.Stderr}))
}

// Run runs program, prints its error, and returns the exit status: 0, 1 for
// bad input or a failure, 2 for bad usage.
func Run(ctx context.Context, name string, program Program, args []string, std Streams) int {
	err := program(ctx, args, std)
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(std.Err, "%s: %v\nRun '%[1]s --help' for usage.\n", name, err)
		return 2
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintf(std.Err, "%s: %v\n", name, err)
	return 1
}

type usageError struct{ error }

// Usage returns an error that makes the program exit with status 2.
func Usage(message string) error { return usageError{errors.New(message)} }

// Parse parses flags that stand before, between or after the other arguments,
// and returns the others. Everything after "--" is one of those. For --help it
// prints usage and the flags, and returns [flag.ErrHelp].
func (std Streams) Parse(flags *flag.FlagSet, usage string, args []string) (rest []string, err error) {
	flags.Init(flags.Name(), flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			fmt.Fprintf(std.Out, "%s\nFlags (-x, --x=v or --x v; switches take =0 or =1):\n", usage)
			flags.SetOutput(std.Out)
			flags.PrintDefaults()
			return nil, err
		} else if err != nil {
			return nil, usageError{err}
		}
		used := len(args) - flags.NArg()
		if flags.NArg() == 0 || used > 0 && args[used-1] == "--" {
			return append(rest, flags.Args()...), nil
		}
		rest, args = append(rest, flags.Arg(0)), flags.Args()[1:]
	}
}

// Write gives path what fill writes, whole or not at all. The path "-" is
// standard output.
func (std Streams) Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	if path == "-" {
		return fill(std.Out)
	}
	return atomicfile.Write(ctx, path, fill)
}

// Lines reads a list of arguments, however an editor has saved it.
func Lines(r io.Reader) *textio.Scanner { return textio.NewScanner(r, 0) }

// ErrIsTerminal reports whether progress may be shown on standard error.
func (std Streams) ErrIsTerminal() bool {
	f, ok := std.Err.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
