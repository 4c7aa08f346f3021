// Profdata shows, merges, compares, checks and repairs profiles. It takes the
// usual flags of llvm-profdata, and reads the files of every LLVM from 13 to 23.
//
//	profdata merge -o app.profdata raw/
//	profdata show --all-functions --counts app.profdata
//	profdata overlap old.profdata app.profdata
//	profdata check target.profraw
//	profdata rewrite --repair target.profraw -o fixed.profraw
//
// With --sample, show, merge and overlap work on sample profiles.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
)

const usage = `Usage: profdata COMMAND [flags] FILE...

  merge     add up profiles, and write them for a compiler or llvm-cov
  show      print what a profile holds
  overlap   say how alike two profiles are
  check     print the layout and the faults of raw profiles
  rewrite   copy a raw profile, repairing it or changing its version

"profdata COMMAND --help" lists a command's flags. The file "-" is standard
input or output.
`

func main() { cli.Main("profdata", run) }

func run(ctx context.Context, args []string, std cli.Streams) error {
	if len(args) == 0 {
		return cli.Usage("no command; expected merge, show, overlap, check or rewrite")
	}
	c := &command{Streams: std, flags: flag.NewFlagSet(args[0], flag.ContinueOnError), kinds: map[string]bool{}}
	switch name, args := args[0], args[1:]; name {
	case "merge":
		return c.merge(ctx, args)
	case "show":
		return c.show(ctx, args)
	case "overlap":
		return c.overlap(ctx, args)
	case "check":
		return c.check(ctx, args)
	case "rewrite":
		return c.rewrite(ctx, args)
	case "help", "-h", "-help", "--help":
		_, err := io.WriteString(std.Out, usage)
		return err
	default:
		return cli.Usage(fmt.Sprintf("unknown command %q; expected merge, show, overlap, check or rewrite", name))
	}
}

// A command is what the five have in common.
type command struct {
	cli.Streams
	flags  *flag.FlagSet
	output string
	sample bool
	kinds  map[string]bool // for a flag of one kind of profile, whether that is sample
	stdin  bool            // an input has claimed it
}

func (c *command) warnf(format string, args ...any) {
	fmt.Fprintf(c.Err, "profdata: warning: %s\n", fmt.Sprintf(format, args...))
}

// open opens an input.
func (c *command) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(c.In), nil
	}
	return os.Open(path)
}

// readInput gives an input to one of the library's readers. Errors name it.
func readInput[T, Options any](c *command, path string, read func(io.Reader, *Options) (*T, error), opts *Options) (result *T, err error) {
	r, err := c.open(path)
	if err == nil {
		defer r.Close()
		result, err = read(r, opts)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, advise(err))
	}
	return result, nil
}

// advise adds the way out to errors that have one.
func advise(err error) error {
	if errors.Is(err, profraw.ErrRepairable) {
		return fmt.Errorf("%w with 'profdata rewrite --repair'", err)
	}
	return err
}

// print writes a report to the output.
func (c *command) print(ctx context.Context, report func(*bufio.Writer)) error {
	return c.Write(ctx, c.output, func(out io.Writer) error {
		w := bufio.NewWriter(out)
		report(w)
		return w.Flush()
	})
}

// writeProfile calls write once, or again with the loss allowed if the user
// allows it, so that a warning can say what was dropped.
func (c *command) writeProfile(ctx context.Context, allowLoss bool, write func(w io.Writer, allowLoss bool) error) error {
	return c.Write(ctx, c.output, func(w io.Writer) error {
		err := write(w, false)
		loss, ok := errors.AsType[*profraw.LossError](err)
		if !ok {
			return err
		}
		if !allowLoss {
			return fmt.Errorf("%w; choose a later version, or pass --allow-loss", err)
		}
		if err = write(w, true); err == nil {
			c.warnf("dropped for version %d: %s", loss.Version, strings.Join(loss.Lost, ", "))
		}
		return err
	})
}
