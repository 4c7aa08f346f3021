package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
)

func (c *command) check(ctx context.Context, args []string) error {
	c.declareOutput(cli.Stdio)
	files, err := c.parse("check [flags] FILE...", args, anyNumber)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return cli.Usagef("no file to check")
	}
	var problems []error
	err = c.print(ctx, func(w *bufio.Writer) {
		for _, path := range files {
			if ctx.Err() != nil {
				return
			}
			report, err := readInput(c, path, profraw.Check, c.limits.ofRaw())
			if err == nil {
				err = c.printCheck(w, path, report)
			}
			problems = append(problems, err)
		}
	})
	return errors.Join(append(problems, err, ctx.Err())...)
}

// printCheck prints a report, and returns its first fault.
func (c *command) printCheck(w *bufio.Writer, path string, report *profraw.Report) error {
	fmt.Fprintf(w, "%s:\n", path)
	for i, l := range report.Layouts {
		order := "little"
		if l.BigEndian {
			order = "big"
		}
		fmt.Fprintf(w, "profile %d: raw version %d, %d-bit, %s-endian, %v\n",
			i+1, l.Version, 8*l.PointerSize, order, l.Flags)
		const row = "  %-16v %10v %10v %8v\n"
		fmt.Fprintf(w, row, "section", "offset", "size", "padding")
		for _, e := range l.Extents {
			fmt.Fprintf(w, row, e.Section, e.Offset, e.Size, e.Padding)
		}
	}
	if len(report.Faults) == 0 {
		fmt.Fprintln(w, "no faults")
		return nil
	}
	repairable := true
	for _, fault := range report.Faults {
		fmt.Fprintf(w, "fault at %s\n", c.Flags.Reword(fault.String()))
		if !fault.Kind.Repairable() {
			repairable = false
		}
	}
	if repairable {
		fmt.Fprintln(w, "'profdata rewrite --repair' mends this file")
	}
	return cli.NameCommands(fmt.Errorf("%s: %v", path, report.Faults[0]))
}

func (c *command) rewrite(ctx context.Context, args []string) error {
	var read profraw.ReadOptions
	c.declareOutput("")
	c.Flags.BoolVar(&read.Repair, "repair", false, "mend the padding, and supply missing value data")
	c.Flags.Sets("repair", "ReadOptions.Repair")
	version := c.Flags.Int("raw-version", 0,
		"convert to raw version `n`: 7 (LLVM 13), 8 (14-17), 9 (18), 10 (19-22) or 11 (23)")
	c.Flags.Sets("raw-version", "WriteOptions.Version")
	allowLoss := c.Flags.Bool("allow-loss", false, "drop what that version has no place for")
	c.Flags.Sets("allow-loss", "WriteOptions.AllowLoss")
	c.declareBinaries(c.Flags)
	files, err := c.parse("rewrite [--repair] [--raw-version=N] FILE -o OUT", args, 1)
	switch {
	case err != nil:
		return err
	case c.output == "":
		return cli.Usagef("no output; name one with -o")
	case c.Flags.Given("raw-version") && (*version < profraw.MinVersion || *version > profraw.MaxVersion):
		return cli.Usagef("raw version %d is unknown; versions %d to %d are supported",
			*version, profraw.MinVersion, profraw.MaxVersion)
	}
	read.MaxDecompressedSize = c.limits.decompressedSize
	file, err := readInput(c, files[0], profraw.Read, &read)
	if err != nil {
		return err
	}
	for _, p := range file.Profiles {
		if err := p.Flags.Check(); err != nil {
			return inputError(files[0], err)
		}
	}
	if err := c.correlateFile(ctx, files[0], file); err != nil {
		return err
	}
	err = c.writeProfile(ctx, *allowLoss, func(w io.Writer, allowLoss bool) error {
		return file.Write(w, &profraw.WriteOptions{
			Version:             *version,
			AllowLoss:           allowLoss,
			MaxDecompressedSize: c.limits.decompressedSize,
		})
	})
	if err != nil {
		return err
	}
	for _, fault := range file.Repaired {
		c.Logf("%s: repaired at %v", files[0], fault)
	}
	return nil
}
