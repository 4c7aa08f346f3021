// Package recursion shortens calling contexts that recursion has made long.
package recursion

import "slices"

// Compress removes each run of frames that repeats the run just before it:
// first runs of one frame, then of two, and so on up to maxCycle, or without
// limit if that is negative. It works in place.
func Compress[T comparable](frames []T, maxCycle int) []T {
	for size := 1; size <= len(frames)/2 && (maxCycle < 0 || size <= maxCycle); size++ {
		if !mayRepeat(frames, size) {
			continue
		}
		kept := size
		for next := size; next < len(frames); {
			rest := frames[next:]
			repeatsLastKept := len(rest) >= size && slices.Equal(frames[kept-size:kept], rest[:size])
			if repeatsLastKept {
				next += size
				continue
			}
			frames[kept] = frames[next]
			kept++
			next++
		}
		frames = frames[:kept]
	}
	return frames
}

// mayRepeat looks at only one frame in each size: a run that long has one of
// them. So all sizes together cost n log n, where most have no repetition.
func mayRepeat[T comparable](frames []T, size int) bool {
	for i := 0; i+size < len(frames); i += size {
		if frames[i] == frames[i+size] {
			return true
		}
	}
	return false
}
