package main

import "math"

// million is the whole, for shares that are given in millionths.
const million = 1_000_000

// addCounts adds two counts. A sum that would overflow stays at the largest count.
func addCounts(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

// percent returns 0 for a part of nothing.
func percent(part, whole uint64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

// firstN returns the first n items, or all if there are fewer.
func firstN[T any](items []T, n uint) []T { return items[:min(n, uint(len(items)))] }
