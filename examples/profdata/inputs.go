package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw/profdata"
)

// parseWeighted parses WEIGHT,FILE.
func parseWeighted(s string) (profdata.Input, error) {
	number, path, _ := strings.Cut(s, ",")
	weight, err := strconv.ParseUint(strings.TrimSpace(number), 10, 64)
	if path = strings.TrimSpace(path); err != nil || weight == 0 || path == "" {
		return profdata.Input{}, errors.New("expected WEIGHT,FILE with a positive whole weight")
	}
	return profdata.Input{Path: path, Weight: weight}, nil
}

// eachLine calls use for the lines of a file that are neither blank nor comments.
func (c *command) eachLine(path string, use func(line string) error) error {
	if err := c.claim(path); err != nil {
		return err
	}
	r, err := c.open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	lines := cli.Lines(r)
	for lines.Scan() {
		if line := strings.TrimSpace(lines.Text()); line != "" && line[0] != '#' {
			if err := use(line); err != nil {
				return fmt.Errorf("%s: line %d: %w", path, lines.Line(), err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// claim refuses a second reader of standard input.
func (c *command) claim(path string) error {
	if path == "-" && c.stdin {
		return errStdinTwice
	}
	c.stdin = c.stdin || path == "-"
	return nil
}

// listInputs gathers the inputs in llvm-profdata's order: the plain ones, the
// weighted ones, and then those in the list file.
func (c *command) listInputs(files []string, weighted []profdata.Input, list string) (inputs []profdata.Input, err error) {
	named := make([]profdata.Input, len(files))
	for i, path := range files {
		named[i] = profdata.Input{Path: path, Weight: 1}
	}
	named = append(named, weighted...)
	if list != "" {
		err = c.eachLine(list, func(line string) error {
			if !strings.Contains(line, ",") {
				line = "1," + line
			}
			in, err := parseWeighted(line)
			named = append(named, in)
			return err
		})
	} else if len(named) == 0 {
		err = usagef("no input files")
	}
	for i := 0; i < len(named) && err == nil; i++ {
		inputs, err = c.expand(inputs, named[i])
	}
	if err == nil && len(inputs) == 0 {
		err = errors.New("the directories and lists that were given hold no file")
	}
	return inputs, err
}

// expand appends in, or if it is a directory every file below it, by name.
func (c *command) expand(inputs []profdata.Input, in profdata.Input) ([]profdata.Input, error) {
	if in.Path == "-" {
		in.Open = func() (io.ReadCloser, error) { return c.open("-") }
		return append(inputs, in), c.claim("-")
	}
	if info, err := os.Stat(in.Path); err != nil || !info.IsDir() {
		return append(inputs, in), nil // reading it will tell what is wrong
	}
	err := filepath.WalkDir(in.Path+string(filepath.Separator), func(path string, entry os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		mode := entry.Type()
		if mode&os.ModeSymlink != 0 {
			mode = 0 // if it dangles, reading it will say so
			if info, err := os.Stat(path); err == nil {
				mode = info.Mode()
			}
		}
		if mode.IsRegular() {
			inputs = append(inputs, profdata.Input{Path: path, Weight: in.Weight})
		}
		return nil
	})
	return inputs, err
}
