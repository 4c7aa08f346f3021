package sampleprof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/distinct"
	"github.com/pgokit/pgokit/internal/readpool"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// An Input is one profile for [Merge], in memory or in any [Format]. It is plain data.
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

	// Profile, if set, is the input itself, and nothing is read. It is not
	// changed, and shares nothing with the result.
	Profile *Profile

	// Factor multiplies the input's counts as Weight does, but need not be whole.
	// 0 means 1, so leave out an input that is to count for nothing.
	Factor float64

	// Age is how long ago the input was recorded. Newer inputs are added first,
	// so that their checksums win. See also [MergeOptions.HalfLife].
	Age time.Duration
}

func (in *Input) check() error {
	if in.Age < 0 {
		return fmt.Errorf("the age %v is negative", in.Age)
	}
	return checkFactor(cmp.Or(in.Factor, 1))
}

func (in *Input) read(ctx context.Context, opts *ReadOptions) (*Profile, error) {
	if in.Profile != nil {
		return in.Profile, nil
	}
	return readpool.ReadInput(in.Path, in.Open, func(r io.Reader) (*Profile, error) {
		return Read(readpool.WithContext(ctx, r), opts)
	})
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

	// Normalize gives each input a share of the result in proportion to its Weight times
	// its Factor, whatever its unit and however long it was recorded. The shares are of
	// [Summary.Total], the sum of the lines' counts. The result is scaled to a
	// [Profile.PeakCount] of about 2^30, so that it fits a compiler's 32 bits and loses as
	// little as possible to rounding.
	Normalize bool

	// HalfLife, if not 0, halves an input's factor for each HalfLife of its Age,
	// and lowers it smoothly in between.
	HalfLife time.Duration

	// ForGCC, if not 0, is a release of GCC to which each input is adapted before it is
	// added, as by [Profile.AdaptToGCC]. An input that cannot be adapted is a bad input.
	ForGCC int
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

	// Shares has, for each input, its part of all samples after weighting, from 0
	// to 1. Samples that were left out for their checksums count too. It is 0 for
	// an input that was not added.
	Shares []float64

	// Swamped has the indexes of the inputs that have little say in what the compiler takes
	// to be hot. The input with the largest share outweighs each of them more than 10
	// times, both before and after weighting, and their age is not the cause. Usually they
	// have another unit, or are of a shorter recording. The remedy is
	// [MergeOptions.Normalize], with which Swamped is empty.
	Swamped []int

	// Notes are remarks for people, each given once. With [MergeOptions.ForGCC] they are
	// the notes of [Profile.AdaptToGCC]. Without it, a note says if the inputs are for
	// releases of GCC that go by different rules. Another names the functions that were
	// left out of a sum for GCC 16 or later, because their input has no source files while
	// other inputs have that name in several files.
	Notes []string
}

// Merge reads the inputs in parallel, and adds them up as [Profile.Merge] does. It adds
// them from the lowest Age to the highest, and otherwise in their order. So the first input
// that has a function decides the kind of the profile, and the first checksum of a function
// wins. Without inputs the profile is empty.
//
// With whole weights alone, the sums are exact. With a Factor, a HalfLife or Normalize the
// merge is a blend, whose sums are rounded once, at the end, to the nearest whole number.
// There is one exception. A count that only one input has is lowered as [Profile.Scale]
// would lower it, so that a blend which is merged again each day with a factor of 0.999 or
// less in the end forgets the functions that no longer run. That exception does not apply
// to an input that is some hours old, but fewer than 12, and loses less than 1%.
//
// In a blend, and wherever inputs have ages, the first checksum of a function also wins
// over older versions of it in other contexts and inlinees.
//
// A Factor that is negative or not finite, or a negative Age, gives an [*InputError] before
// anything is read. An input is bad if it cannot be opened or read, or gives
// [ErrKindMismatch]. Nothing of a bad input is added. The first one ends the merge with an
// [*InputError], unless [MergeOptions.SkipBadInputs] is set. Checksums that differ do not
// make an input bad: see [MergeReport.Mismatched].
//
// When ctx ends, Merge returns its error as soon as the reads under way return. With any
// error the profile is nil, and the report describes the inputs so far.
func Merge(ctx context.Context, inputs []Input, opts *MergeOptions) (*Profile, *MergeReport, error) {
	opts = cmp.Or(opts, new(MergeOptions))
	report := new(MergeReport)
	if err := gcc.Release(opts.ForGCC).Check(); err != nil && opts.ForGCC != 0 {
		return nil, report, errorf(ErrUnsupported, "MergeOptions.ForGCC: %v", err)
	}
	blend, err := newBlender(inputs, opts)
	if err != nil {
		return nil, report, err
	}
	order := newestFirst(inputs)

	read := func(ctx context.Context, turn int) (measured, error) {
		p, err := inputs[order[turn]].read(ctx, opts.Read)
		if err != nil {
			return measured{}, err
		}
		var notes []string
		if opts.ForGCC != 0 {
			if p == inputs[order[turn]].Profile {
				p = p.clone()
			}
			notes, err = p.AdaptToGCC(opts.ForGCC)
		}
		return measured{p, measure(p), notes}, err
	}
	newReader := func() readpool.ReadFunc[measured] { return read }

	var releases set[int]
	add := func(turn int, m measured, err error) error {
		i := order[turn]
		wasRead := err == nil
		if wasRead {
			err = blend.add(i, m.profile, m.size)
		}
		if err == nil && m.profile.Len() > 0 {
			releases.add(m.profile.GCCRelease)
			report.addNotes(m.notes)
		}
		problem := &InputError{Index: i, Path: inputs[i].Path, Err: err}
		switch {
		case err == nil:
			report.Merged++
		case wasRead && errors.Is(err, ErrChecksumMismatch):
			report.Merged++
			report.Mismatched = append(report.Mismatched, problem)
		case opts.SkipBadInputs:
			report.Failed = append(report.Failed, problem)
		default:
			return problem
		}
		if opts.Progress != nil {
			opts.Progress(turn+1, len(inputs))
		}
		return nil
	}
	err = readpool.Run(ctx, len(inputs), opts.Workers, newReader, add)

	byIndex := func(a, b *InputError) int { return cmp.Compare(a.Index, b.Index) }
	slices.SortFunc(report.Failed, byIndex)
	slices.SortFunc(report.Mismatched, byIndex)
	report.addNotes(noteOnReleases(slices.Collect(releases.sorted())))
	report.Shares = blend.shares()
	report.Swamped = blend.swamped()
	if err != nil {
		return nil, report, err
	}
	sum := blend.finish()
	report.addNotes(sum.dropAmbiguous())
	return sum, report, nil
}

// A measured is an input's profile with its size.
type measured struct {
	profile *Profile
	size    size
	notes   []string
}

func (r *MergeReport) addNotes(notes []string) {
	r.Notes = distinct.Append(r.Notes, notes...)
}

// newestFirst returns the indexes of the inputs, in the order in which they are added.
func newestFirst(inputs []Input) []int {
	order := make([]int, len(inputs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(inputs[a].Age, inputs[b].Age) })
	return order
}
