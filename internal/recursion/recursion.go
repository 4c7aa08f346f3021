// Package recursion shortens calling contexts that recursion has made long.
package recursion

import "slices"

// Compress removes each run of frames that repeats the run just before it:
// first runs of one frame, then of two, and so on up to maxCycle, or without
// limit if that is negative. It works in place.
func Compress[T comparable](frames []T, maxCycle int) []T {
	for size := 1; size <= len(frames)/2 && (maxCycle < 0 || size <= maxCycle); size++ {
		kept := size
		for next := size; next < len(frames); {
			if rest := frames[next:]; len(rest) >= size && frames[kept-size] == rest[0] && slices.Equal(frames[kept-size:kept], rest[:size]) {
				next += size
				continue
			}
			frames[kept] = frames[next]
			kept, next = kept+1, next+1
		}
		frames = frames[:kept]
	}
	return frames
}
