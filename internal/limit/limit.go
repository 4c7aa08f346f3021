// Package limit has the default limits that the readers of all packages share.
package limit

const (
	// LineLength is the most bytes in a line of text.
	LineLength = 16 << 20

	// Depth is the deepest nesting of inlined calls, or of the frames of a context.
	Depth = 10_000
)

// Or returns the limit that a caller has set, or else the fallback. As in all
// options, a limit of 0 or less is not set.
func Or[T ~int | ~int64](set, fallback T) T {
	if set > 0 {
		return set
	}
	return fallback
}
