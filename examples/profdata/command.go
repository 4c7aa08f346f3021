package main

import (
	"slices"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// A command is what the commands have in common.
type command struct {
	*cli.Command
	output string
	limits limits
	sample bool // whether the inputs are sample profiles

	binaries []string // the paths that describe counters-only profiles

	// The flags that apply to only one kind of profile.
	instrFlags, sampleFlags []string

	stdinTaken bool
}

// anyNumber lets [command.parse] accept any number of files.
const anyNumber = -1

var errStdinTwice = cli.Usagef("standard input can be read only once")

func (c *command) declareOutput(defaultPath string) {
	c.Flags.StringVar(&c.output, "output", defaultPath, "write to `file`")
	c.Flags.Alias("output", "o")
}

// declareKinds declares --instr and --sample, and the flags that need one of them.
func (c *command) declareKinds(declareInstr, declareSample func(*cli.FlagSet)) {
	cli.Selector(c.Flags, &c.sample, false, "instr", "work on instrumentation profiles (the default)")
	cli.Selector(c.Flags, &c.sample, true, "sample", "work on sample profiles")
	c.instrFlags = c.Flags.Group("(--instr)", func(f *cli.FlagSet) {
		declareInstr(f)
		c.declareBinaries(f)
	})
	c.sampleFlags = c.Flags.Group("(--sample)", func(f *cli.FlagSet) {
		declareSample(f)
		c.limits.declareDepth(f)
	})
	c.limits.declareLineLength(c.Flags)
}

// parse parses a command line that should have numFiles files, and returns them.
func (c *command) parse(synopsis string, args []string, numFiles int) ([]string, error) {
	c.limits.declareSize(c.Flags)
	files, err := c.Parse("Usage: profdata "+synopsis+"\n", args)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(files, cli.Stdio); i >= 0 && slices.Contains(files[i+1:], cli.Stdio) {
		return nil, errStdinTwice
	}
	if err := c.checkKind(); err != nil {
		return nil, err
	}
	if numFiles != anyNumber && len(files) != numFiles {
		return nil, cli.Usagef("found %d files, expected: profdata %s", len(files), synopsis)
	}
	return files, nil
}

// checkKind refuses a flag that is for the other kind of profile.
func (c *command) checkKind() error {
	refused, why := c.sampleFlags, "needs --sample"
	if c.sample {
		refused, why = c.instrFlags, "does not apply to sample profiles"
	}
	for _, name := range slices.Backward(refused) {
		if c.Flags.Given(name) {
			return cli.Usagef("--%s %s", name, why)
		}
	}
	return nil
}
