package sampleprof

import (
	"cmp"
	"slices"
)

// A SizeReport says what [Profile.TrimToSize] did. It is plain data.
type SizeReport struct {
	_ [0]func()

	// Size is the number of bytes that the profile now takes when written.
	Size int64
	// Removed is the number of top-level functions, or contexts, that were removed.
	Removed int
	// RemovedShare is their part of all samples, from 0 to 1.
	RemovedShare float64
}

// TrimToSize removes the top-level functions, or contexts, with the lowest totals,
// until [Profile.Write] with the same opts writes at most limit bytes. One more
// function would not fit. The symbol list stays whole.
//
// If not even the hottest function fits, the error is [ErrLimit]. Other errors are
// those of Write. With any error the profile is unchanged.
func (p *Profile) TrimToSize(limit int64, opts *WriteOptions) (*SizeReport, error) {
	wholeSize, err := p.writtenSize(opts)
	if err != nil {
		return nil, err
	}
	if wholeSize <= limit {
		return &SizeReport{Size: wholeSize}, nil
	}
	hottestFirst := slices.SortedStableFunc(p.Functions(), func(a, b *Function) int {
		return cmp.Compare(b.Total, a.Total)
	})

	// Compression can make a longer file of fewer functions. So this search
	// relies on no order of sizes: it ends on a number that it has seen to fit.
	fits, tooMany := 0, p.len
	fittingSize, excessSize := int64(0), wholeSize
	for tooMany-fits > 1 {
		n := (fits + tooMany) / 2
		size, err := p.subset(hottestFirst[:n]).writtenSize(opts)
		if err != nil {
			return nil, err
		}
		if size <= limit {
			fits, fittingSize = n, size
		} else {
			tooMany, excessSize = n, size
		}
	}
	if fits == 0 {
		return nil, p.tooLargeError(limit, excessSize, opts)
	}

	before := measure(p)
	removed := make(map[*Function]bool, p.len-fits)
	for _, f := range hottestFirst[fits:] {
		removed[f] = true
	}
	share := measure(p.subset(hottestFirst[fits:])).samples / cmp.Or(before.samples, 1)
	p.remove(&p.roots, func(f *Function) bool { return removed[f] })
	return &SizeReport{Size: fittingSize, Removed: len(removed), RemovedShare: min(share, 1)}, nil
}

func (p *Profile) tooLargeError(limit, leastSize int64, opts *WriteOptions) error {
	const tooLarge = "a file of no more than the hottest function takes %[2]d bytes, which is over %[1]d"
	writesSymbols := cmp.Or(opts, new(WriteOptions)).Format == ExtBinary
	if writesSymbols && len(p.symbols)+len(p.symbolHashes) > 0 {
		return errorf(ErrLimit, tooLarge+"; it has a symbol list, which Profile.ClearSymbols removes",
			limit, leastSize)
	}
	return errorf(ErrLimit, tooLarge, limit, leastSize)
}

// subset returns a profile of some of p's top-level functions. It shares their
// content with p, so it is only to be read.
func (p *Profile) subset(functions []*Function) *Profile {
	sub := p.emptyLike()
	sub.origins = p.origins
	var frames []Frame
	for _, f := range functions {
		frames = f.node.appendFrames(frames[:0])
		shallow := *f
		sub.attach(sub.path(frames), &shallow)
	}
	return sub
}

func (p *Profile) writtenSize(opts *WriteOptions) (int64, error) {
	var size byteCounter
	err := p.Write(&size, opts)
	return int64(size), err
}

// A byteCounter is a writer that keeps only the number of bytes.
type byteCounter int64

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}
