package main

import "github.com/pgokit/pgokit/sampleprof"

// A place is a line of a function, or a pseudo probe in it.
type place struct {
	function string
	location sampleprof.Location
}

// A call is a call site with one of its callees.
type call struct {
	site   place
	callee string
}

// A flatProfile has a profile's counts by function. Every inlined copy and every calling
// context is added to its function, so that profiles of different shapes can be compared.
type flatProfile struct {
	lines map[place]uint64
	calls map[call]uint64
}

func readFlatProfile(path string) (*flatProfile, error) {
	profile, err := sampleprof.ReadFile(path, nil)
	if err != nil {
		return nil, err
	}
	return flatten(profile), nil
}

func flatten(profile *sampleprof.Profile) *flatProfile {
	flat := &flatProfile{lines: make(map[place]uint64), calls: make(map[call]uint64)}
	for f := range profile.Functions() {
		flat.add(f)
	}
	return flat
}

func (flat *flatProfile) add(f *sampleprof.Function) {
	for location, count := range f.Lines() {
		here := place{f.Name(), location}
		flat.lines[here] += count
		for callee, count := range f.Calls(location) {
			flat.calls[call{here, callee}] += count
		}
	}
	for _, inlinee := range f.Inlinees() {
		flat.add(inlinee)
	}
}

// overlap adds up, over all keys, the lesser of the key's shares of the two totals.
// It is 1 for counts that are in proportion, and 0 for those with nothing in common.
func overlap[K comparable](exact, measured map[K]uint64) float64 {
	exactTotal := total(exact)
	measuredTotal := total(measured)
	if exactTotal == 0 || measuredTotal == 0 {
		return 0
	}
	sum := 0.0
	for key, count := range exact {
		sum += min(float64(count)/exactTotal, float64(measured[key])/measuredTotal)
	}
	return sum
}

// missed returns the share of the exact counts that lies on keys with no measured count.
func missed[K comparable](exact, measured map[K]uint64) float64 {
	sum := 0.0
	for key, count := range exact {
		if measured[key] == 0 {
			sum += float64(count)
		}
	}
	if sum == 0 {
		return 0
	}
	return sum / total(exact)
}

func total[K comparable](counts map[K]uint64) float64 {
	sum := 0.0
	for _, count := range counts {
		sum += float64(count)
	}
	return sum
}
