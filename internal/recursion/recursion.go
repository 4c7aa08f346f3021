// Package recursion shortens calling contexts that recursion has made long.
package recursion

import "slices"

// Compress removes each run of frames that repeats the run just before it:
// first runs of one frame, then of two, and so on up to maxCycle, or without
// limit if that is negative. It works in place.
func Compress[T comparable](frames []T, maxCycle int) []T {
	for size := 1; size <= len(frames)/2 && (maxCycle < 0 || size <= maxCycle); size++ {
		if !hasRepeat(frames, size) {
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

// hasRepeat reports whether a run of size frames is repeated at once. Such a run holds
// one of the frames whose index is a multiple of size, so only those are looked at
// first. All sizes together then cost n log n, where most have no repetition.
func hasRepeat[T comparable](frames []T, size int) bool {
	later := frames[size:]
	for i := 0; i < len(later); i += size {
		if frames[i] != later[i] {
			continue
		}
		start := i
		for start > max(0, i-size) && frames[start-1] == later[start-1] {
			start--
		}
		if start+size <= len(later) && slices.Equal(frames[i:start+size], later[i:start+size]) {
			return true
		}
	}
	return false
}
