package main

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func init() {
	register.DoFn5x1[context.Context, string, sum, func(string, part), func(failure), error](&symbolizeFn{})
	register.Emitter2[string, part]()
}

// A part is the profile of one sum, on its way to a service.
type part struct {
	Key     string // of the sum
	Source  source
	Profile []byte // in the extbinary format, which loses nothing
}

// A source says what a part was made from.
type source struct {
	Build lbr.Build `json:"build"`
	Unit  lbr.Unit  `json:"unit"`
	Usage usage     `json:"usage"`
	Share float64   `json:"share"` // of the service's profile, once it is blended
}

// A symbolizeFn makes the profile of a sum, and emits it for each of its services.
type symbolizeFn struct{ Config config }

func (fn *symbolizeFn) ProcessElement(
	ctx context.Context, key string, s sum, emit func(string, part), fail func(failure),
) error {
	var data bytes.Buffer
	profile, err := fn.symbolize(ctx, s)
	if err == nil {
		err = profile.Write(&data, nil)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	isSaturated := err == nil && profile.Saturated()
	origin := s.Counts.Origin()
	for _, service := range slices.Sorted(maps.Keys(s.Services)) {
		if err != nil {
			fail(failure{Service: service, Build: origin.Build, Unit: origin.Unit, Cause: err.Error()})
			continue
		}
		if isSaturated {
			fail(failure{Service: service, Build: origin.Build, Unit: origin.Unit, RestUsed: true,
				Cause: "some counts have stopped at the limit of 64 bits, so their shares are wrong"})
		}
		from := source{Build: origin.Build, Unit: origin.Unit, Usage: s.Services[service]}
		emit(service, part{key, from, data.Bytes()})
	}
	return nil
}

// symbolize opens the binary anew, so that a worker holds the debug information of
// only the builds that it is working on.
func (fn *symbolizeFn) symbolize(ctx context.Context, s sum) (*sampleprof.Profile, error) {
	binary, err := fn.Config.openBinary(s.BinaryPath, nil)
	if err != nil {
		return nil, err
	}
	defer binary.Close()
	return profgen.Symbolize(ctx, s.Counts, binary, fn.Config.profileOptions())
}
