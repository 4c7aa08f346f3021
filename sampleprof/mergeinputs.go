package sampleprof

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/pgokit/pgokit/internal/readpool"
)

// An Input is one profile for [Merge], in any [Format]. It is plain data.
type Input struct {
	_ [0]func()

	// Path is the file to read, and the input's name in errors and reports.
	Path string

	// Weight multiplies the input's counts. 0 means 1.
	Weight uint64

	// Open, if set, gives the content instead of the file at Path. It is called
	// at most once, perhaps at the same time as that of other inputs. Merge
	// closes what it returns.
	Open func() (io.ReadCloser, error)
}

// MergeOptions adjust [Merge]. Nil and the zero value mean the defaults.
type MergeOptions struct {
	_ [0]func()

	// Read applies to every input.
	Read *ReadOptions

	// SkipBadInputs passes over an input that cannot be read or is of another
	// kind, and lists it in [MergeReport.Failed], even if that leaves none.
	SkipBadInputs bool

	// Workers is how many inputs are read, and held in memory beside the sum,
	// at a time. 0 or less means GOMAXPROCS. The result does not depend on it.
	Workers int

	// Progress, if set, is called on Merge's goroutine after each input that
	// was merged or passed over.
	Progress func(done, total int)
}

// A MergeReport says what became of the inputs of [Merge]. Its lists are in the
// order of the inputs. It is plain data.
type MergeReport struct {
	_ [0]func()

	// Merged counts the inputs that were added, those in Mismatched included.
	Merged int

	// Failed has the inputs that [MergeOptions.SkipBadInputs] passed over.
	Failed []*InputError

	// Mismatched has the inputs that were added without some of their samples,
	// which belong to other versions of their functions. Each error matches
	// [ErrChecksumMismatch], and names those functions.
	Mismatched []*InputError
}

// Merge reads the inputs in parallel, and adds them up in their order as
// [Profile.Merge] does. So the first input that has a function decides the kind
// of the profile, and the first checksum of a function wins. Without inputs the
// profile is empty.
//
// An input is bad if it cannot be opened or read, or gives [ErrKindMismatch].
// Nothing of a bad input is added. The first one ends the merge with an
// [*InputError], unless opts say to skip it. Checksums that differ do not make an
// input bad: see [MergeReport.Mismatched].
//
// When ctx ends, Merge returns its error as soon as the reads under way return.
// With any error the profile is nil, and the report tells of the inputs so far.
func Merge(ctx context.Context, inputs []Input, opts *MergeOptions) (*Profile, *MergeReport, error) {
	opts = cmp.Or(opts, new(MergeOptions))
	read := func(ctx context.Context, i int) (*Profile, error) {
		return readpool.ReadInput(inputs[i].Path, inputs[i].Open, func(r io.Reader) (*Profile, error) {
			return Read(readpool.WithContext(ctx, r), opts.Read)
		})
	}
	newReader := func() readpool.ReadFunc[*Profile] { return read }

	sum := new(Profile)
	report := new(MergeReport)
	add := func(i int, p *Profile, err error) error {
		in := inputs[i]
		wasRead := err == nil
		if wasRead {
			err = sum.Merge(p, max(in.Weight, 1))
		}
		switch {
		case err == nil:
			report.Merged++
		case wasRead && errors.Is(err, ErrChecksumMismatch):
			report.Merged++
			report.Mismatched = append(report.Mismatched, &InputError{Index: i, Path: in.Path, Err: err})
		case opts.SkipBadInputs:
			report.Failed = append(report.Failed, &InputError{Index: i, Path: in.Path, Err: err})
		default:
			return &InputError{Index: i, Path: in.Path, Err: err}
		}
		if opts.Progress != nil {
			opts.Progress(i+1, len(inputs))
		}
		return nil
	}
	if err := readpool.Run(ctx, len(inputs), opts.Workers, newReader, add); err != nil {
		return nil, report, err
	}
	return sum, report, nil
}
