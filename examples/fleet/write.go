package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/pgokit/pgokit/lbr"
)

func init() {
	register.DoFn2x2[context.Context, output, recipe, error](&writeFn{})
	register.DoFn4x1[context.Context, []byte, func(*recipe) bool, func(*failure) bool, error](&reportFn{})
	register.Iter1[recipe]()
	register.Iter1[failure]()
}

// The lists in the output directory. Each line is a JSON object.
const (
	profilesFile = "profiles.jsonl"
	failuresFile = "failures.jsonl"
)

// The counters that a runner shows.
const (
	inputsMetric   = "inputs"
	profilesMetric = "profiles"
	failuresMetric = "failures"
)

var (
	inputCounter   = beam.NewCounter("fleet", inputsMetric)
	profileCounter = beam.NewCounter("fleet", profilesMetric)
	failureCounter = beam.NewCounter("fleet", failuresMetric)
)

// A failure is something that did not reach a profile, or not as it should. It names an
// Input, or if it was met after the inputs were added up, a Service.
type failure struct {
	Input   string    `json:"input,omitempty"`
	Service string    `json:"service,omitempty"`
	Binary  string    `json:"binary,omitempty"`
	Build   lbr.Build `json:"build,omitempty"`
	Unit    lbr.Unit  `json:"unit,omitempty"`
	Cause   string    `json:"cause"`
	// RestUsed says that the input, or the service's part, gave some counts all the same.
	RestUsed bool `json:"rest_used,omitempty"`
}

func compareFailures(a, b failure) int {
	return cmp.Or(
		cmp.Compare(a.Service, b.Service), cmp.Compare(a.Input, b.Input), cmp.Compare(a.Binary, b.Binary),
		cmp.Compare(a.Build, b.Build), cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.Cause, b.Cause),
	)
}

// A writeFn writes a service's profile.
type writeFn struct{ Config config }

func (fn *writeFn) ProcessElement(ctx context.Context, o output) (recipe, error) {
	return o.Recipe, replaceFile(ctx, join(fn.Config.Output, o.Recipe.File), o.Data)
}

// A reportFn writes the two lists once all profiles are written. It fails the job if
// there is no profile.
type reportFn struct{ Config config }

func (fn *reportFn) ProcessElement(
	ctx context.Context, _ []byte, nextRecipe func(*recipe) bool, nextFailure func(*failure) bool,
) error {
	recipes := collect(nextRecipe)
	slices.SortFunc(recipes, func(a, b recipe) int { return cmp.Compare(a.Service, b.Service) })
	failures := collect(nextFailure)
	for i := range failures {
		failures[i].Cause = advise(failures[i].Cause)
	}
	slices.SortFunc(failures, compareFailures)
	failures = slices.Compact(failures)
	if len(recipes) == 0 && len(failures) == 0 {
		// Prism may begin this step, with nothing, before it ends a job that has failed.
		return errors.New("an earlier step has failed")
	}
	profileCounter.Inc(ctx, int64(len(recipes)))
	failureCounter.Inc(ctx, int64(len(failures)))

	failuresPath := join(fn.Config.Output, failuresFile)
	if err := writeList(ctx, failuresPath, failures); err != nil {
		return err
	}
	if len(recipes) > 0 {
		return writeList(ctx, join(fn.Config.Output, profilesFile), recipes)
	}
	// The profiles of an earlier run stay, and so does their list.
	first := failures[0]
	return jobError("no profile was made; %s lists the failures, of which the first is %s: %s",
		failuresPath, cmp.Or(first.Input, first.Service), first.Cause)
}

// collect returns all that one of Beam's iterators yields.
func collect[T any](next func(*T) bool) []T {
	var all []T
	for {
		var v T
		if !next(&v) {
			return all
		}
		all = append(all, v)
	}
}

func writeList[T recipe | failure](ctx context.Context, path string, rows []T) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return replaceFile(ctx, path, data.Bytes())
}
