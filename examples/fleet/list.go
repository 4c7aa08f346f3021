package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	register.DoFn4x1[context.Context, []byte, func(string), func(failure), error](&listFn{})
	register.Emitter1[string]()
	register.Emitter1[failure]()
}

// A listFn emits the path of each input, once. It runs on a worker, so that a million
// paths need not be part of the job's description.
type listFn struct{ Config config }

func (fn *listFn) ProcessElement(ctx context.Context, _ []byte, emit func(string), fail func(failure)) error {
	output := identity(fn.Config.Output)
	seen := make(map[string]bool)
	for _, glob := range slices.Compact(slices.Sorted(slices.Values(fn.Config.Inputs))) {
		paths, err := listFiles(ctx, glob)
		if err != nil {
			// An unknown share of the fleet would be missing from every profile.
			return jobError("cannot list %s: %v", glob, err)
		}
		if len(paths) == 0 {
			fail(failure{Input: glob, Cause: "no file matches"})
		}
		slices.Sort(paths)
		for _, path := range paths {
			file := identity(path)
			if mayBeOutput(file, output) {
				return jobError("the input %s could be replaced by an output; narrow --input, or move --output", path)
			}
			if !seen[file] {
				seen[file] = true
				inputCounter.Inc(ctx, 1)
				emit(path)
			}
		}
	}
	return nil
}

// identity is the same for all spellings of a path, and for symbolic links to it.
func identity(path string) string {
	if !isLocal(path) {
		return path
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path // Reading it will tell what is wrong.
	}
	if filepath.IsAbs(resolved) {
		return resolved
	}
	// The working directory may itself have been reached by a link.
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return resolved
	}
	return filepath.Join(dir, resolved)
}

// mayBeOutput reports whether a run could write to a file in the output directory.
func mayBeOutput(file, dir string) bool {
	name := filepath.Base(file)
	return file == join(dir, name) &&
		(strings.HasSuffix(name, profileSuffix) || name == profilesFile || name == failuresFile)
}
