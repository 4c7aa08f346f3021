// Package cli is what the example commands have in common: LLVM's flag
// spellings, "-" for standard input and output, outputs that are replaced
// whole, messages that name flags, and exit statuses.
//
// It uses only the library's public API, so it can be copied along with an
// example.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// The exit statuses.
const (
	statusSuccess  = 0
	statusFailure  = 1
	statusBadUsage = 2
)

// interruptGrace is how long a program has to return after an interrupt.
const interruptGrace = 2 * time.Second

// A Program does the work of one command line. It declares its flags on
// cmd.Flags, and then gives args to [Command.Parse].
type Program func(ctx context.Context, cmd *Command, args []string) error

// A Command is one run of a [Program].
type Command struct {
	Streams
	// Name begins every message.
	Name string
	// Flags is empty until the program declares some.
	Flags *FlagSet
	// RunsProgram says that the arguments which are no flags are another
	// program's command line. A --version among them is not the command's.
	RunsProgram bool

	onInterrupt atomic.Pointer[func()]
}

// Main runs program on the process's arguments and exits. An interrupt ends
// the context, so that temporary files are removed.
func Main(name string, program Program) {
	// With a handler, writing to a closed pipe is an error and does not kill the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	cmd := newCommand(name, Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-interrupts
		if finish := cmd.onInterrupt.Load(); finish != nil {
			(*finish)()
			<-interrupts
		}
		signal.Stop(interrupts)
		cancel()
		// No context ends a read that blocks on a terminal or a pipe.
		time.Sleep(interruptGrace)
		fmt.Fprintf(os.Stderr, "%s: interrupted\n", name)
		os.Exit(statusFailure)
	}()
	os.Exit(cmd.run(ctx, program, os.Args[1:]))
}

// OnInterrupt makes the first interrupt call finish, which must not block. Only the
// second then ends the context.
func (c *Command) OnInterrupt(finish func()) { c.onInterrupt.Store(&finish) }

// Run runs program, prints its error, and returns the exit status: 0, 1 for
// bad input or a failure, 2 for bad usage.
func Run(ctx context.Context, name string, program Program, args []string, std Streams) int {
	return newCommand(name, std).run(ctx, program, args)
}

func newCommand(name string, std Streams) *Command {
	return &Command{Streams: std, Name: name, Flags: newFlagSet(name)}
}

func (c *Command) run(ctx context.Context, program Program, args []string) int {
	err := program(ctx, c, args)
	_, isUsage := errors.AsType[usageError](err)
	switch {
	case err == nil, errors.Is(err, flag.ErrHelp):
		return statusSuccess
	case isUsage:
		c.Logf("%v\nRun '%s --help' for usage.", err, c.Name)
		return statusBadUsage
	case errors.Is(err, context.Canceled):
		c.Logf("interrupted")
	default:
		c.Logf("%v", NameCommands(err))
	}
	return statusFailure
}

type usageError struct{ error }

// Usagef returns an error that makes the program exit with status 2.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// Logf prints a message on standard error, after the command's name. Flags take
// the place of the fields that they set; see [FlagSet.Sets].
func (c *Command) Logf(format string, args ...any) {
	fmt.Fprintf(c.Err, "%s: %s\n", c.Name, c.Flags.Reword(fmt.Sprintf(format, args...)))
}

// Warnf is [Command.Logf] for a warning.
func (c *Command) Warnf(format string, args ...any) {
	c.Logf("warning: "+format, args...)
}
