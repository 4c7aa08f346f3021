// Profdata shows, merges, compares, checks and repairs profiles. It takes the
// usual flags of llvm-profdata, and reads the files of every LLVM from 13 to 23.
//
//	profdata merge -o app.profdata raw/
//	profdata show --all-functions --counts app.profdata
//	profdata overlap old.profdata app.profdata
//	profdata check target.profraw
//	profdata rewrite --repair target.profraw -o fixed.profraw
//	profdata extract --address=0x20000000 firmware.elf ram.bin -o firmware.profraw
//
// With --sample, show, merge and overlap work on sample profiles. Those can also
// be blended, and shown on one screen or as a flame graph:
//
//	profdata merge --sample --normalize -o app.prof today.prof --weighted-input=0.5,old.prof
//	profdata show --sample --overview app.prof
//	profdata show --sample --show-format=pprof -o app.pb.gz app.prof
package main

import (
	"context"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

const usage = `Usage: profdata COMMAND [flags] FILE...

  merge     add up profiles, and write them for a compiler or llvm-cov
  show      print what a profile holds
  overlap   say how alike two profiles are
  check     print the layout and the faults of raw profiles
  rewrite   copy a raw profile, repairing it or changing its version
  extract   make a raw profile of a firmware image and a dump of its memory

"profdata COMMAND --help" lists a command's flags, and "profdata --version" prints
the version. The file "-" is standard input or output.
`

func main() { cli.Main("profdata", run) }

func run(ctx context.Context, cmd *cli.Command, args []string) error {
	const expected = "expected merge, show, overlap, check, rewrite or extract"
	if len(args) == 0 {
		return cli.Usagef("no command; %s", expected)
	}
	cmd.Flags.Verb = "expected"
	c := &command{Command: cmd}
	name, rest := args[0], args[1:]
	switch name {
	case "merge":
		return c.merge(ctx, rest)
	case "show":
		return c.show(ctx, rest)
	case "overlap":
		return c.overlap(ctx, rest)
	case "check":
		return c.check(ctx, rest)
	case "rewrite":
		return c.rewrite(ctx, rest)
	case "extract":
		return c.extract(ctx, rest)
	case "-version", "--version":
		return c.PrintVersion()
	case "help", "-h", "-help", "--help":
		_, err := io.WriteString(c.Out, usage)
		return err
	}
	return cli.Usagef("unknown command %q; %s", name, expected)
}
