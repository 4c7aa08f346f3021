package main

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/pgokit/pgokit/lbr"
)

func init() {
	register.Combiner1[sum](&addUpFn{})
}

// A sum is the counts of one build, in one unit, from any number of inputs.
type sum struct {
	Counts     *lbr.Counts
	BinaryPath string
	// Services has more than one entry if the build runs under several names. Each
	// service then gets all of the counts, since they are of the same code.
	Services map[string]usage
}

// A usage says how much of a service lies behind some counts.
type usage struct {
	Inputs  uint64        `json:"inputs"`
	Samples uint64        `json:"samples"`
	CPUTime time.Duration `json:"cpu_nanoseconds"`
	// IsGuessed says that the time of at least one input is a guess.
	IsGuessed bool `json:"cpu_time_is_guessed,omitempty"`
}

// key is equal for just those sums that can be added up.
func (s sum) key() string {
	origin := s.Counts.Origin()
	return fmt.Sprintf("%q %q %t", origin.Build, origin.Unit, s.Counts.AddressesOnly())
}

// plus saturates, and so gives the same total in any order.
func (u usage) plus(more usage) usage {
	u.Inputs += more.Inputs
	u.Samples += min(more.Samples, math.MaxUint64-u.Samples)
	u.CPUTime += min(more.CPUTime, math.MaxInt64-u.CPUTime)
	u.IsGuessed = u.IsGuessed || more.IsGuessed
	return u
}

// An addUpFn adds the sums of one key. The result does not depend on their order or
// grouping, so a runner adds up on each worker before it sends anything.
type addUpFn struct{}

func (*addUpFn) CreateAccumulator() sum { return sum{Counts: new(lbr.Counts)} }

// AddInput leaves more as it is, and shares nothing with it.
func (*addUpFn) AddInput(total, more sum) (sum, error) {
	if err := total.Counts.Merge(more.Counts); err != nil {
		return sum{}, err
	}
	// Either path is that of a copy of the same build.
	total.BinaryPath = cmp.Or(min(total.BinaryPath, more.BinaryPath), total.BinaryPath, more.BinaryPath)
	if total.Services == nil {
		total.Services = make(map[string]usage)
	}
	for service, used := range more.Services {
		total.Services[service] = total.Services[service].plus(used)
	}
	return total, nil
}

func (fn *addUpFn) MergeAccumulators(total, more sum) (sum, error) { return fn.AddInput(total, more) }
