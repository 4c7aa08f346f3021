package record

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/sentinel"
	"github.com/pgokit/pgokit/lbr/record/internal/pace"
	"github.com/pgokit/pgokit/mmap"
)

// ErrUnsupported reports a system on which nothing can be recorded. It matches
// [pgokit.ErrUnsupported].
var ErrUnsupported = sentinel.New(pgokit.ErrUnsupported, "recording needs Linux, on x86-64 or AArch64")

// DefaultOverhead is the budget of a recording whose [Options] set neither Overhead nor
// Interval.
const DefaultOverhead = 0.05

// Options configure a recording. Nil and the zero value mean the defaults.
type Options struct {
	_ [0]func()

	// Overhead is the budget: the CPU time that recording may cost, as a share of the
	// recorded programs' own CPU time, up to 1. Their threads are stopped for less than
	// that share of their time. The default is [DefaultOverhead], or no budget if Interval
	// is set.
	//
	// The budget of programs that are mostly idle is worked out as if they used a tenth of
	// one processor.
	Overhead float64

	// Interval is the mean time for which a thread runs between two bursts. If Overhead is
	// set too, the interval grows where the budget demands it. By default it follows from
	// the budget.
	Interval time.Duration

	// Duration ends the recording after so long, as [Recorder.Stop] does. By default
	// it lasts until the command, or all processes that were attached to, have ended.
	Duration time.Duration

	// Stacks gives each sample a call stack. The calls that were made before a burst
	// began are found by frame pointers, so programs should be built with those.
	Stacks bool

	// Files, if not empty, are the binaries of interest, which are matched by build id or
	// by name. A descendant process is stopped only while it maps one of them, so the other
	// programs of a build or a test suite run undisturbed. The command itself, or the
	// processes that were attached to, are always recorded. Under EveryInstruction, all
	// processes are.
	Files []mmap.File

	// EveryInstruction records all that a command runs from its entry point on, by real
	// single steps. It is for tests and very short runs. The program is ten thousand times
	// slower, waits while its records are not read, and dies if the recorder does. It also
	// loses any SIGTRAP handler of its own, which Linux resets when it is stepped through.
	// This option cannot be combined with Overhead, Interval or [Attach].
	EveryInstruction bool
}

// clone returns options that the caller cannot change any more.
func (o *Options) clone() *Options {
	own := *cmp.Or(o, new(Options))
	own.Files = slices.Clone(own.Files)
	return &own
}

// minOverhead keeps the time between bursts within reason: a hundred seconds.
const minOverhead = 1e-6

func (o *Options) check() error {
	isShare := o.Overhead >= minOverhead && o.Overhead <= 1
	switch {
	case o.Overhead != 0 && !isShare:
		return fmt.Errorf("Options.Overhead is %v, and must be a share from %v to 1", o.Overhead, minOverhead)
	case o.Interval < 0:
		return fmt.Errorf("Options.Interval is %v, and must not be negative", o.Interval)
	case o.Duration < 0:
		return fmt.Errorf("Options.Duration is %v, and must not be negative", o.Duration)
	case o.EveryInstruction && (o.Overhead != 0 || o.Interval != 0):
		return errors.New("Options.EveryInstruction goes with neither Options.Overhead nor Options.Interval")
	}
	return nil
}

func (o *Options) pace() pace.Config {
	config := pace.Config{Overhead: o.Overhead, Interval: o.Interval, Processors: runtime.NumCPU()}
	if o.Overhead == 0 && o.Interval == 0 {
		config.Overhead = DefaultOverhead
	}
	return config
}
