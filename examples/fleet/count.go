package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func init() {
	register.DoFn4x1[context.Context, string, func(string, sum), func(failure), error](&countFn{})
	register.Emitter2[string, sum]()
}

// leastStackFrames folds the call stacks of time samples to what a sample profile
// needs of them, so that sums stay small however many hosts they are of.
const leastStackFrames = 1

// A countFn emits an input's counts of each build. It checks whatever a later step
// needs of them, since only here can a failure name its input.
type countFn struct {
	Config config
	dir    *profgen.Dir
}

// An input is what one file gave.
type input struct {
	path     string
	counted  []counted
	failures []failure
}

// counted are the counts of one binary.
type counted struct {
	counts *lbr.Counts
	binary *elfload.File
}

func (fn *countFn) Setup() (err error) {
	fn.dir, err = profgen.OpenDir(fn.Config.BinaryDir, nil)
	return err
}

func (fn *countFn) Teardown() error {
	if fn.dir == nil {
		return nil
	}
	return fn.dir.Close()
}

func (fn *countFn) ProcessElement(ctx context.Context, path string, emit func(string, sum), fail func(failure)) error {
	in := &input{path: path}
	err := fn.read(ctx, in)
	if ctx.Err() != nil {
		return ctx.Err() // That is no fault of the input.
	}
	if err != nil {
		fail(failure{Input: path, Cause: strings.TrimPrefix(err.Error(), path+": ")})
		return nil
	}
	isUsed := false
	for _, c := range in.counted {
		s, err := fn.newSum(c)
		if err != nil {
			origin := c.counts.Origin()
			in.failures = append(in.failures, failure{Binary: origin.Binary, Build: origin.Build, Cause: err.Error()})
			continue
		}
		isUsed = true
		emit(s.key(), s)
	}
	for _, f := range in.failures {
		f.Input = path
		f.RestUsed = isUsed
		fail(f)
	}
	return nil
}

// read reads a recording or stored counts; the content tells which.
func (fn *countFn) read(ctx context.Context, in *input) error {
	if isLocal(in.path) {
		info, err := os.Stat(in.path)
		switch {
		case err != nil:
			return err
		case info.IsDir(): // as perf record --threads writes
			return countRecording(ctx, fn.dir, in, nil)
		case !info.Mode().IsRegular():
			return errors.New("it is not a regular file, so it might never end and cannot be read again")
		}
	}
	return readFile(ctx, in.path, func(r io.ReadSeeker) error {
		const headSize = 64
		head, err := io.ReadAll(io.LimitReader(r, headSize))
		if err != nil {
			return err
		}
		if _, err := r.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if lbr.IsStored(head) {
			return fn.readStored(in, r)
		}
		return countRecording(ctx, fn.dir, in, r)
	})
}

func (fn *countFn) readStored(in *input, r io.Reader) error {
	counts, err := lbr.Read(r, nil)
	if err != nil {
		return err
	}
	origin := counts.Origin()
	binary, err := fn.dir.FindOrigin(origin)
	if err != nil {
		in.failures = append(in.failures, failure{Binary: origin.Binary, Build: origin.Build, Cause: err.Error()})
		return nil
	}
	counts.FoldStacks(leastStackFrames)
	in.counted = append(in.counted, counted{counts, binary})
	return nil
}

// newSum returns the sum of one input, or why it could give no profile.
func (fn *countFn) newSum(c counted) (sum, error) {
	if c.counts.Len() == 0 {
		return sum{}, fmt.Errorf("%w: the counts are empty", profgen.ErrNoSamples)
	}
	if fn.Config.IgnoreProbes || !c.binary.HasProbes() {
		if err := c.binary.CheckDebugInfo(); err != nil {
			return sum{}, err
		}
	}
	service, err := fn.Config.serviceOf(c.counts.Origin())
	if err != nil {
		return sum{}, err
	}
	sampling := c.counts.Sampling()
	used := usage{Inputs: 1, Samples: sampling.Samples, CPUTime: cmp.Or(sampling.CPUTime, unknownCPUTime)}
	return sum{Counts: c.counts, BinaryPath: c.binary.Name(), Services: map[string]usage{service: used}}, nil
}
