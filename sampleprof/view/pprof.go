package view

import (
	"cmp"
	"fmt"
	"math"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/sampleprof"
)

// PprofOptions adjust [Pprof]. Nil and the zero value mean the defaults.
type PprofOptions struct {
	_ [0]func()

	// InferCallers puts callers above the functions for which the profile names
	// none, so that a profile without contexts makes a flame graph from main down.
	// A function's samples are shared among its call sites by their numbers of
	// calls. That is a guess, since it takes every call to cost the same. Each
	// function keeps its own samples exactly.
	InferCallers bool
	// Symbols are linkage names, by which a profile's MD5 hashes are turned back
	// into names. The profile's own symbol list is always used.
	Symbols []string
}

// maxStack is the most frames in a stack. A deeper one keeps its innermost.
const maxStack = 256

// longestFullName is the length beyond which a name loses its parameters, and
// then its template arguments.
const longestFullName = 80

// Pprof converts p for go tool pprof and other viewers of flame graphs. Write the
// result with [profile.Profile.Write]. It is not for go build -pgo: package gopgo
// makes those profiles.
//
// Each line with samples becomes a sample of the type samples/count, whose stack
// is its context and the functions that it is inlined into, up to 256 frames. A
// line number is [sampleprof.Location.Line], and a column the discriminator. If
// the samples add up to more than 62 bits, all are divided by a power of two,
// which a comment in the result gives. A function's Name is demangled, and
// simplified if it is long; its SystemName is the linkage name.
func Pprof(p *sampleprof.Profile, opts *PprofOptions) *profile.Profile {
	opts = cmp.Or(opts, new(PprofOptions))
	c := newConverter(findNames(p, opts.Symbols))
	all := instances(p)

	var total float64
	for _, n := range samples(all) {
		total += float64(n)
	}
	const valueBits = 62
	_, totalBits := math.Frexp(total)
	shift := max(totalBits-valueBits, 0)
	if shift > 0 {
		c.out.Comments = append(c.out.Comments, fmt.Sprintf("Counts are divided by 2^%d.", shift))
	}

	var graph *callGraph
	if opts.InferCallers {
		graph = newCallGraph(p, all)
		c.out.Comments = append(c.out.Comments, "Callers are inferred from the numbers of calls.")
	}
	for at, n := range samples(all) {
		if graph == nil {
			c.add(at, nil, n>>shift)
			continue
		}
		for callers, part := range graph.split(at.outermost().name, n>>shift) {
			c.add(at, callers, part)
		}
	}
	return c.out
}

// A converter builds a pprof profile, with each function and location once.
type converter struct {
	out       *profile.Profile
	names     linkageNames
	functions map[string]*profile.Function
	locations map[locationKey]*profile.Location
}

// A locationKey is a location's innermost line, and what that is inlined into.
type locationKey struct {
	name  string
	loc   sampleprof.Location
	outer *profile.Location
}

func newConverter(names linkageNames) *converter {
	return &converter{
		out: &profile.Profile{
			SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}},
			PeriodType: &profile.ValueType{Type: "samples", Unit: "count"},
			Period:     1,
			// This tells pprof that it need not look for a binary.
			Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true, HasLineNumbers: true, HasInlineFrames: true}},
		},
		names:     names,
		functions: make(map[string]*profile.Function),
		locations: make(map[locationKey]*profile.Location),
	}
}

// add adds n samples at a place. Further call sites may lie above its own
// callers, from the innermost.
func (c *converter) add(at *frame, callers []*frame, n uint64) {
	if n == 0 {
		return
	}
	var frames []*frame
	for _, f := range append([]*frame{at}, callers...) {
		for ; f != nil && len(frames) < maxStack; f = f.caller {
			frames = append(frames, f)
		}
	}
	sample := &profile.Sample{Value: []int64{int64(n)}}
	start := 0
	for i, f := range frames {
		if !f.inlined || i == len(frames)-1 {
			sample.Location = append(sample.Location, c.location(frames[start:i+1]))
			start = i + 1
		}
	}
	c.out.Sample = append(c.out.Sample, sample)
}

// location returns the location of frames that are each inlined into the next.
func (c *converter) location(frames []*frame) *profile.Location {
	var location *profile.Location
	for i := len(frames) - 1; i >= 0; i-- {
		f := frames[i]
		key := locationKey{f.name, f.loc, location}
		location = c.locations[key]
		if location != nil {
			continue
		}
		line := profile.Line{Function: c.function(f.name), Line: int64(f.loc.Line), Column: int64(f.loc.Discriminator)}
		location = &profile.Location{Mapping: c.out.Mapping[0], Line: []profile.Line{line}}
		if key.outer != nil {
			location.Line = append(location.Line, key.outer.Line...)
		}
		c.locations[key] = location
	}
	if location.ID == 0 { // those that only lead to others stay out of the profile
		c.out.Location = append(c.out.Location, location)
		location.ID = uint64(len(c.out.Location))
	}
	return location
}

func (c *converter) function(name string) *profile.Function {
	f := c.functions[name]
	if f == nil {
		linkageName := c.names.of(name)
		f = &profile.Function{
			ID:         uint64(len(c.out.Function) + 1),
			Name:       simplified(linkageName, longestFullName),
			SystemName: linkageName,
		}
		c.functions[name] = f
		c.out.Function = append(c.out.Function, f)
	}
	return f
}
