package profdata

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/pgokit/pgokit/internal/readpool"
)

// An Input is one profile to merge, in any format. It is plain data.
type Input struct {
	_ [0]func()

	// Path is the file to read, and the input's name in errors and reports.
	Path string

	// Weight multiplies the input's counts. 0 means 1.
	Weight uint64

	// Open, if set, gives the content instead of the file at Path. It is called
	// at most once, perhaps at the same time as that of other inputs.
	Open func() (io.ReadCloser, error)
}

// MergeOptions adjust merging. A nil pointer and the zero value mean the defaults.
type MergeOptions struct {
	_ [0]func()

	// Read applies to every input.
	Read *ReadOptions

	// SkipBadInputs passes over an input that cannot be read or is
	// incompatible, and lists it in [Report.Failed], even if that leaves none.
	SkipBadInputs bool

	// Workers is how many inputs are open at a time, each on its own goroutine.
	// 0 means GOMAXPROCS. The result does not depend on it.
	Workers int

	// MaxTraces is how many traces of temporal profiles are kept, as a random
	// but repeatable sample, and MaxTraceLength is how many functions of each.
	// 0 means 100 and 10,000.
	MaxTraces, MaxTraceLength int

	// Progress, if set, is called on Merge's goroutine after each input.
	Progress func(done, total int)
}

// Merge adds up the inputs in their order, as a [Merger] would. An input is
// merged whole or not at all, and the first bad one is an [*InputError], unless
// opts say to skip it.
//
// When ctx ends, Merge returns its error as soon as the reads under way return.
func Merge(ctx context.Context, inputs []Input, opts *MergeOptions) (*Profile, *Report, error) {
	opts = cmp.Or(opts, new(MergeOptions))
	newReader := func() readpool.ReadFunc[*Profile] {
		l := newLoader(opts.Read)
		return func(ctx context.Context, i int) (*Profile, error) {
			load := func(r io.Reader) (*Profile, error) { return l.load(ctx, r) }
			return readpool.ReadInput(inputs[i].Path, inputs[i].Open, load)
		}
	}

	m := NewMerger(opts)
	var empty []string
	var failed []*InputError
	add := func(i int, p *Profile, err error) error {
		in := inputs[i]
		if err == nil {
			err = m.Add(in.Path, p, in.Weight)
		}
		switch {
		case err == nil:
		case errors.Is(err, errEmpty):
			empty = append(empty, in.Path)
		case opts.SkipBadInputs:
			failed = append(failed, &InputError{Path: in.Path, Err: err})
		default:
			return &InputError{Path: in.Path, Err: err}
		}
		if opts.Progress != nil {
			opts.Progress(i+1, len(inputs))
		}
		return nil
	}
	if err := readpool.Run(ctx, len(inputs), opts.Workers, newReader, add); err != nil {
		return nil, nil, err
	}
	report := m.Report()
	report.Empty = empty
	report.Failed = failed
	return m.finish(), report, nil
}
