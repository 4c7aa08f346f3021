package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/pgokit/pgokit/sampleprof"
)

func init() {
	register.DoFn5x1[context.Context, string, func(*part) bool, func(output), func(failure), error](&blendFn{})
	register.Iter1[part]()
	register.Emitter1[output]()
}

// An output is a service's profile, ready to be written.
type output struct {
	Recipe recipe
	Data   []byte
}

// A recipe says what a service's profile was made from, with the greatest share first.
type recipe struct {
	Service string   `json:"service"`
	File    string   `json:"file"`
	Sources []source `json:"sources"`
}

// A blendFn makes one profile of a service's parts. Each gets the share that it has of
// their CPU time, which means the same for every build, event and rate of sampling.
type blendFn struct{ Config config }

func (fn *blendFn) ProcessElement(
	ctx context.Context, service string, next func(*part) bool, emit func(output), fail func(failure),
) error {
	// The first part decides between probes and lines, and its checksums win.
	parts := collect(next)
	slices.SortFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(b.Source.Usage.CPUTime, a.Source.Usage.CPUTime), cmp.Compare(a.Key, b.Key))
	})
	failService := func(f failure) {
		f.Service = service
		fail(f)
	}
	profile, sources, err := blend(ctx, parts, failService)
	var data bytes.Buffer
	if err == nil {
		fn.fitCounts(profile, failService)
		err = profile.Write(&data, &sampleprof.WriteOptions{Format: fn.Config.Format})
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		failService(failure{Cause: err.Error()})
	default:
		emit(output{recipe{service, service + profileSuffix, sources}, data.Bytes()})
	}
	return nil
}

// fitCounts scales a profile to what compilers keep, or says how to. A blend always
// fits. One part is left as profgen would write it, unless the caller asks.
func (fn *blendFn) fitCounts(profile *sampleprof.Profile, fail func(failure)) {
	if fn.Config.Fit32Bits {
		profile.Fit32Bits()
	} else if peak := profile.PeakCount(); peak > math.MaxUint32 {
		fail(failure{RestUsed: true, Cause: fmt.Sprintf("counts reach %d, and compilers keep only 32 bits, "+
			"so hot branches would look even or inverted; pass --fit-32-bits", peak)})
	}
}

// blend returns the blend of one or more parts, and the sources of those that are in it.
func blend(ctx context.Context, parts []part, fail func(failure)) (*sampleprof.Profile, []source, error) {
	if len(parts) == 1 {
		return unblended(parts[0])
	}
	inputs := make([]sampleprof.Input, len(parts))
	for i, p := range parts {
		inputs[i].Open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(p.Profile)), nil }
		inputs[i].Factor = p.Source.Usage.CPUTime.Seconds()
	}
	opts := &sampleprof.MergeOptions{Normalize: true, SkipBadInputs: true}
	profile, report, err := sampleprof.Merge(ctx, inputs, opts)
	if err != nil {
		return nil, nil, err
	}
	isLeftOut := make([]bool, len(parts))
	for _, bad := range report.Failed {
		isLeftOut[bad.Index] = true
		s := parts[bad.Index].Source
		fail(failure{Build: s.Build, Unit: s.Unit, Cause: fmt.Sprintf("it cannot be blended with build %s: %v",
			parts[0].Source.Build, bad.Err)})
	}
	for _, bad := range report.Mismatched {
		s := parts[bad.Index].Source
		fail(failure{Build: s.Build, Unit: s.Unit, Cause: firstLines(bad.Err), RestUsed: true})
	}
	if report.Merged <= 1 {
		return unblended(parts[0])
	}
	var sources []source
	for i, p := range parts {
		if isLeftOut[i] {
			continue
		}
		s := p.Source
		s.Share = report.Shares[i]
		sources = append(sources, s)
		if s.Usage.IsGuessed {
			fail(failure{Build: s.Build, Unit: s.Unit, RestUsed: true, Cause: fmt.Sprintf(
				"its share of %.3g%% rests on a guess of its CPU time; record a clock or cycles, and keep the periods",
				100*s.Share)})
		}
	}
	return profile, sources, nil
}

// unblended returns a part as it is, and so as profgen would write it.
func unblended(p part) (*sampleprof.Profile, []source, error) {
	p.Source.Share = 1
	profile, err := sampleprof.Read(bytes.NewReader(p.Profile), nil)
	return profile, []source{p.Source}, err
}

// firstLines shortens an error that has a line for each function.
func firstLines(err error) string {
	const most = 5
	lines := strings.Split(err.Error(), "\n")
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return strings.Join(lines, "; ")
}
