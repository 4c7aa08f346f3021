package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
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
	Config   config
	binaries *binaries
}

// An input is what one file gave.
type input struct {
	path     string
	sums     map[string]sum // by their keys
	failures []failure
}

func (fn *countFn) Setup() (err error) {
	fn.binaries, err = openBinaries(&fn.Config)
	return err
}

func (fn *countFn) Teardown() error {
	if fn.binaries == nil {
		return nil
	}
	return fn.binaries.close()
}

func (fn *countFn) ProcessElement(ctx context.Context, path string, emit func(string, sum), fail func(failure)) error {
	in := &input{path: path, sums: make(map[string]sum)}
	err := fn.read(ctx, in)
	if ctx.Err() != nil {
		return ctx.Err() // That is no fault of the input.
	}
	if err != nil {
		in.failures = append(in.failures, failure{Cause: strings.TrimPrefix(err.Error(), path+": ")})
	}
	for _, key := range slices.Sorted(maps.Keys(in.sums)) {
		emit(key, in.sums[key])
	}
	for _, f := range in.failures {
		f.Input = path
		f.RestUsed = len(in.sums) > 0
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
			return fn.countRecording(ctx, in, nil)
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
			return fn.readStored(ctx, in, r)
		}
		return fn.countRecording(ctx, in, r)
	})
}

// readStored reads stored counts, of which a file may have many, joined end to end.
// Those before a damaged one are kept, since each has its own checksum.
func (fn *countFn) readStored(ctx context.Context, in *input, r io.Reader) error {
	for counts, err := range lbr.ReadEach(r) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		binary, err := fn.binaries.findOrigin(counts.Origin())
		if err != nil {
			in.fail(counts.Origin(), err)
			continue
		}
		counts.FoldStacks(leastStackFrames)
		fn.add(in, counts, binary)
	}
	return nil
}

func (in *input) fail(origin lbr.Origin, err error) {
	f := failure{Binary: origin.Binary, Build: origin.Build, Cause: err.Error()}
	if !slices.Contains(in.failures, f) {
		in.failures = append(in.failures, f)
	}
}

// add adds a binary's counts to the input's sums, or to its failures.
func (fn *countFn) add(in *input, counts *lbr.Counts, binary *elfload.File) {
	s, err := fn.newSum(counts, binary)
	if err == nil {
		err = in.addSum(s)
	}
	if err != nil {
		in.fail(counts.Origin(), err)
	}
}

func (in *input) addSum(s sum) error {
	key := s.key()
	if earlier, ok := in.sums[key]; ok {
		total, err := new(addUpFn).AddInput(earlier, s)
		if err != nil {
			return err
		}
		s = total
	}
	for service, used := range s.Services {
		used.Inputs = 1 // however many counts the file has joined
		s.Services[service] = used
	}
	in.sums[key] = s
	return nil
}

// newSum returns the sum of just some counts, or why they could give no profile.
func (fn *countFn) newSum(counts *lbr.Counts, binary *elfload.File) (sum, error) {
	if counts.Len() == 0 {
		return sum{}, fmt.Errorf("%w: the counts are empty", profgen.ErrNoSamples)
	}
	if fn.Config.IgnoreProbes || !binary.HasProbes() {
		if err := binary.CheckDebugInfo(); err != nil {
			return sum{}, err
		}
	}
	origin := counts.Origin()
	service, err := fn.Config.serviceOf(origin)
	if err != nil {
		return sum{}, err
	}
	sampling := counts.Sampling()
	used := usage{
		Samples:   sampling.Samples,
		CPUTime:   cmp.Or(sampling.CPUTime, unknownCPUTime),
		IsGuessed: isTimeGuessed(origin, sampling),
	}
	return sum{Counts: counts, BinaryPath: binary.Name(), Services: map[string]usage{service: used}}, nil
}
