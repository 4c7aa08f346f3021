package main

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

func usagef(format string, args ...any) error { return cli.Usage(fmt.Sprintf(format, args...)) }

func (c *command) alias(short, name string) {
	c.flags.Var(c.flags.Lookup(name).Value, short, "the same as --"+name)
}

func (c *command) outputFlag(initial string) {
	c.flags.StringVar(&c.output, "output", initial, "write to `file`")
	c.alias("o", "output")
}

// selector defines a switch that calls choose if it is turned on.
func (c *command) selector(name, usage string, choose func()) {
	c.flags.BoolFunc(name, usage, func(value string) error {
		on, err := strconv.ParseBool(value)
		if on {
			choose()
		}
		return err
	})
}

// choice defines a flag with a few possible values.
func (c *command) choice(p *string, name, usage string, values ...string) {
	c.flags.Func(name, usage, func(value string) error {
		if !slices.Contains(values, value) {
			return fmt.Errorf("expected one of %s", strings.Join(values, ", "))
		}
		*p = value
		return nil
	})
}

// kindFlags defines --instr and --sample, and the flags that need one of them.
func (c *command) kindFlags(instr, sample func(*flag.FlagSet)) {
	c.selector("instr", "work on instrumentation profiles (the default)", func() { c.sample = false })
	c.selector("sample", "work on sample profiles", func() { c.sample = true })
	for i, define := range []func(*flag.FlagSet){instr, sample} {
		known := map[string]bool{}
		c.flags.VisitAll(func(f *flag.Flag) { known[f.Name] = true })
		define(c.flags)
		c.flags.VisitAll(func(f *flag.Flag) {
			if !known[f.Name] {
				c.kinds[f.Name] = i == 1
				f.Usage += [...]string{" (--instr)", " (--sample)"}[i]
			}
		})
	}
}

// parse returns the files of a command line, and checks that there are as many
// as want, unless that is negative.
func (c *command) parse(synopsis string, args []string, want int) (files []string, err error) {
	if files, err = c.Parse(c.flags, "Usage: profdata "+synopsis+"\n", args); err != nil {
		return nil, err
	}
	c.flags.Visit(func(f *flag.Flag) {
		if sample, ok := c.kinds[f.Name]; ok && sample && !c.sample {
			err = usagef("--%s needs --sample", f.Name)
		} else if ok && !sample && c.sample {
			err = usagef("--%s does not apply to sample profiles", f.Name)
		}
	})
	if err == nil && want >= 0 && len(files) != want {
		err = usagef("found %d files, expected: profdata %s", len(files), synopsis)
	}
	if i := slices.Index(files, "-"); i >= 0 && slices.Contains(files[i+1:], "-") {
		err = errStdinTwice
	}
	return files, err
}

var errStdinTwice = cli.Usage("standard input can be read only once")

// given reports whether a flag is on the command line.
func (c *command) given(name string) (found bool) {
	c.flags.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}
