package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

// lanes is the number of branches in which the slow steps run. Prism gives all of a
// step's elements to one bundle, but runs up to eight steps at once. Other runners
// divide each branch further.
const lanes = 8

func init() {
	register.Function1x1(laneOfInput)
	register.Function2x1(laneOfSum)
}

// newPipeline returns the pipeline:
//
//	list ─► count ─► add up ─► symbolize ─► blend ─► write ─► report
//	  paths     sums by build       parts by service
//
// Every step before the last two is a pure function of its element and of the files
// that it reads, and those two replace whole files. So a runner may repeat any bundle.
// A step that meets bad input emits a failure, and returns an error only where a
// repetition might help or the whole run is in vain.
func newPipeline(c *config) *beam.Pipeline {
	p, s := beam.NewPipelineWithRoot()

	paths, listFailures := beam.ParDo2(s.Scope("List"), &listFn{Config: *c}, beam.Impulse(s))
	partial, countFailures := inLanes(s.Scope("Count"), laneOfInput, paths,
		func(s beam.Scope, paths beam.PCollection) (beam.PCollection, beam.PCollection) {
			counts, failures := beam.ParDo2(s, &countFn{Config: *c}, paths)
			return beam.CombinePerKey(s, &addUpFn{}, counts), failures
		})
	sums := beam.CombinePerKey(s.Scope("AddUp"), &addUpFn{}, partial)
	parts, symbolizeFailures := inLanes(s.Scope("Symbolize"), laneOfSum, sums,
		func(s beam.Scope, sums beam.PCollection) (beam.PCollection, beam.PCollection) {
			return beam.ParDo2(s, &symbolizeFn{Config: *c}, sums)
		})
	outputs, blendFailures := beam.ParDo2(s.Scope("Blend"), &blendFn{Config: *c}, beam.GroupByKey(s, parts))
	written := beam.ParDo(s.Scope("Write"), &writeFn{Config: *c}, outputs)

	failures := beam.Flatten(s, listFailures, countFailures, symbolizeFailures, blendFailures)
	beam.ParDo0(s.Scope("Report"), &reportFn{Config: *c}, beam.Impulse(s),
		beam.SideInput{Input: written}, beam.SideInput{Input: failures})
	return p
}

// A step is a part of the pipeline whose second output is its failures.
type step func(s beam.Scope, in beam.PCollection) (out, failures beam.PCollection)

// inLanes divides a collection with laneFn, and applies a step to each lane. Beam takes
// that function as any, and checks its type when it builds the pipeline.
func inLanes(s beam.Scope, laneFn any, in beam.PCollection, apply step) (out, failures beam.PCollection) {
	allOut := make([]beam.PCollection, lanes)
	allFailures := make([]beam.PCollection, lanes)
	for i, lane := range beam.Partition(s, lanes, laneFn, in) {
		s := s.Scope(fmt.Sprint("Lane", i))
		// Without the reshuffle, a runner would fuse the lanes with the step before them.
		allOut[i], allFailures[i] = apply(s, beam.Reshuffle(s, lane))
	}
	return beam.Flatten(s, allOut...), beam.Flatten(s, allFailures...)
}

func laneOfInput(path string) int { return int(crc32.ChecksumIEEE([]byte(path)) % lanes) }

func laneOfSum(key string, _ sum) int { return laneOfInput(key) }

// jobError returns an error that fails the job. Beam sends it as a protocol buffer's
// string, which must be UTF-8 although the name of a file need not be.
func jobError(format string, args ...any) error {
	return errors.New(strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD"))
}
