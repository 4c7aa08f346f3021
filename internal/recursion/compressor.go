package recursion

import (
	"slices"

	"github.com/pgokit/pgokit/internal/prefix"
)

// A Compressor does what [Compress] does, to one context after another. It is
// faster where a context mostly begins as the last one did, since it then looks
// for repetitions only in the frames that are new.
type Compressor[T comparable] struct {
	MaxCycle int

	plain []T // the last frames that had no repetition
}

// maxNewFrames is the number of new frames up to which it is cheaper to look at each
// of them than to search the whole context.
const maxNewFrames = 8

// Compress works in place.
func (c *Compressor[T]) Compress(frames []T) []T {
	if c.MaxCycle == 0 {
		return frames
	}
	frames = slices.Compact(frames) // These are the runs of one frame.
	known := prefix.Len(c.plain, frames)
	if known == len(frames) {
		return frames
	}
	if len(frames)-known > maxNewFrames || repeatsAfter(frames, known) {
		if shorter := Compress(frames, c.MaxCycle); len(shorter) < len(frames) {
			return shorter
		}
	}
	c.plain = append(c.plain[:known], frames[known:]...)
	return frames
}

// repeatsAfter reports whether a repetition of any size ends in frames[start:].
func repeatsAfter[T comparable](frames []T, start int) bool {
	for end := start + 1; end <= len(frames); end++ {
		last := frames[end-1]
		for size := 2; 2*size <= end; size++ {
			if frames[end-1-size] == last && slices.Equal(frames[end-2*size:end-size], frames[end-size:end]) {
				return true
			}
		}
	}
	return false
}
