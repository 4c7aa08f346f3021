package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
)

// opener returns the function with which a merge opens an input.
func (c *command) opener(in input) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return c.Open(in.path) }
}

// readList calls use for the lines of a file that are neither blank nor comments.
func (c *command) readList(path string, use func(line string) error) error {
	if err := c.checkStdin(path); err != nil {
		return err
	}
	r, err := c.Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := cli.ReadList(r, use); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// checkStdin notes that path will be read, and refuses standard input the second time.
func (c *command) checkStdin(path string) error {
	if path != cli.Stdio {
		return nil
	}
	if c.stdinTaken {
		return errStdinTwice
	}
	c.stdinTaken = true
	return nil
}

// gatherInputs returns the inputs in llvm-profdata's order: the plain ones, the
// weighted ones, and then those in the list file. A directory stands for its files.
func (c *command) gatherInputs(files []string, weighted []input, listPath string) ([]input, error) {
	var named []input
	for _, path := range files {
		named = append(named, input{path: path, weight: 1})
	}
	named = append(named, weighted...)
	if listPath != "" {
		listed, err := c.readInputList(listPath)
		if err != nil {
			return nil, err
		}
		named = append(named, listed...)
	} else if len(named) == 0 {
		return nil, cli.Usagef("no input files")
	}

	var inputs []input
	for _, in := range named {
		if err := c.checkStdin(in.path); err != nil {
			return nil, err
		}
		paths, err := filesOf(in.path)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			in.path = path
			inputs = append(inputs, in)
		}
	}
	if len(inputs) == 0 {
		return nil, errors.New("the directories and lists that were given hold no file")
	}
	return inputs, nil
}

// readInputList reads lines of the form [WEIGHT[@AGE],]FILE.
func (c *command) readInputList(path string) ([]input, error) {
	var inputs []input
	err := c.readList(path, func(line string) error {
		if !strings.Contains(line, ",") {
			line = "1," + line
		}
		in, err := parseWeighted(line)
		inputs = append(inputs, in)
		return err
	})
	return inputs, err
}

// filesOf returns every file below a directory, by name. Any other path stands
// for itself, and reading it will tell if something is wrong with it.
func filesOf(root string) ([]string, error) {
	if info, err := os.Stat(root); root == cli.Stdio || err != nil || !info.IsDir() {
		return []string{root}, nil
	}
	var paths []string
	// The separator makes WalkDir follow a root that is a symbolic link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && isFile(path, entry) {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

// isFile reports whether an entry is a regular file or a link to one. A link
// that dangles also counts, so that the merge reports it.
func isFile(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}
