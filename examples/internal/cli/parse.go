package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
)

// Parse parses flags that stand before, between or after the other arguments,
// and returns the others. Everything after "--" is one of those. For --help it
// prints usage and the flags, and returns [flag.ErrHelp]. For --version it prints
// the version, and returns the same.
func (c *Command) Parse(usage string, args []string) ([]string, error) {
	wantsVersion := c.Flags.Bool("version", false, "print the version of this build, and exit")
	var others []string
	for {
		// Package flag stops after "--", or at the first argument that is no flag.
		err := c.Flags.Parse(args)
		if errors.Is(err, flag.ErrHelp) {
			c.printHelp(usage)
			return nil, err
		}
		if err != nil {
			return nil, usageError{err}
		}
		if *wantsVersion && c.RunsProgram && len(others) > 0 {
			return nil, Usagef("--version follows the program; put -- before %s to pass it on", others[0])
		}
		if *wantsVersion {
			return nil, cmp.Or(c.PrintVersion(), flag.ErrHelp)
		}
		rest := c.Flags.Args()
		parsed := args[:len(args)-len(rest)]
		sawTerminator := len(parsed) > 0 && parsed[len(parsed)-1] == "--"
		if len(rest) == 0 || sawTerminator {
			return append(others, rest...), nil
		}
		others = append(others, rest[0])
		args = rest[1:]
	}
}

func (c *Command) printHelp(usage string) {
	fmt.Fprintf(c.Out, "%s\nFlags (-x, --x=v or --x v; switches take =0 or =1):\n", usage)
	c.Flags.SetOutput(c.Out)
	c.Flags.PrintDefaults()
}
