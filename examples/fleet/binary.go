package main

import (
	"errors"
	"os"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const (
	// systemDebugDir is elfload's default, which any other directory would replace.
	systemDebugDir = "/usr/lib/debug"
	// debugSuffix ends the usual name of a debug file that lies beside its binary.
	debugSuffix = ".debug"
)

func (c *config) loadOptions() *elfload.Options {
	return &elfload.Options{DebugDirs: slices.Concat(c.DebugDirs, []string{c.BinaryDir, systemDebugDir})}
}

// openBinary opens a binary with its debug file. If neither a build id nor a debug link
// leads to one, it takes BINARY.debug, which elfload checks to be of the same build.
func (c *config) openBinary(path string, pool *elfload.DescriptorPool) (*elfload.File, error) {
	opts := c.loadOptions()
	opts.Descriptors = pool
	binary, err := elfload.Open(path, opts)
	if err != nil || !hasDebugFileBeside(path) || binary.CheckDebugInfo() == nil {
		return binary, err
	}
	if err := binary.Close(); err != nil {
		return nil, err
	}
	opts.DebugFile = path + debugSuffix
	return elfload.Open(path, opts)
}

func hasDebugFileBeside(path string) bool {
	info, err := os.Stat(path + debugSuffix)
	return err == nil && info.Mode().IsRegular()
}

// A binaries finds builds in the directory of binaries, each as openBinary opens it.
// It is not safe for concurrent use.
type binaries struct {
	config *config
	dir    *profgen.Dir
	pool   elfload.DescriptorPool
	// completed has, for a binary of dir, the one to use: itself, or it with BINARY.debug.
	completed map[*elfload.File]*elfload.File
}

func openBinaries(c *config) (*binaries, error) {
	dir, err := profgen.OpenDir(c.BinaryDir, c.loadOptions())
	if err != nil {
		return nil, err
	}
	return &binaries{config: c, dir: dir, completed: make(map[*elfload.File]*elfload.File)}, nil
}

func (b *binaries) find(recorded mmap.File) (*elfload.File, error) {
	return b.complete(b.dir.Find(recorded))
}

func (b *binaries) findOrigin(o lbr.Origin) (*elfload.File, error) {
	return b.complete(b.dir.FindOrigin(o))
}

func (b *binaries) complete(found *elfload.File, err error) (*elfload.File, error) {
	if found == nil || err != nil {
		return nil, err
	}
	if known := b.completed[found]; known != nil {
		return known, nil
	}
	binary := found
	if hasDebugFileBeside(found.Name()) && found.CheckDebugInfo() != nil {
		binary, err = b.config.openBinary(found.Name(), &b.pool)
		if err != nil {
			return nil, err
		}
	}
	b.completed[found] = binary
	return binary, nil
}

func (b *binaries) close() error {
	errs := []error{b.dir.Close()}
	for found, binary := range b.completed {
		if binary != found {
			errs = append(errs, binary.Close())
		}
	}
	return errors.Join(errs...)
}
