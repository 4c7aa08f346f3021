package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// timedWork is the CPU time of one timed run of the plain build. It is short, so that
// some runs fall wholly into a spell in which the machine is fast.
const timedWork = 150 * time.Millisecond

// A bestTimes has the least time that was seen for each name.
type bestTimes map[string]time.Duration

func (b bestTimes) add(name string, t time.Duration) {
	best, seen := b[name]
	if !seen || t < best {
		b[name] = t
	}
}

// ratio returns one name's best time divided by another's.
func (b bestTimes) ratio(name, other string) float64 {
	return b[name].Seconds() / b[other].Seconds()
}

// timeBuilds returns the speed-up of each of the builds over the plain one. Every run
// must print what the plain build prints.
func (w *workspace) timeBuilds(ctx context.Context, builds []string) (map[string]float64, error) {
	rounds := w.rounds(timedWork)
	want, err := execute(ctx, w.dir, "./"+plainBuild, rounds)
	if err != nil {
		return nil, err
	}

	core := firstAllowedCore()
	all := append([]string{plainBuild}, builds...)
	best := make(bestTimes)
	for turn := range w.runs {
		for i := range all {
			// Each turn begins with another build, so that none always has the same place.
			build := all[(turn+i)%len(all)]
			got, err := execute(ctx, w.dir, "taskset", "-c", core, "./"+build, rounds)
			if err != nil {
				return nil, err
			}
			if got.stdout != want.stdout {
				return nil, wrongOutput(build, got.stdout, want.stdout)
			}
			best.add(build, got.cpu)
		}
	}

	speedUps := make(map[string]float64)
	for _, build := range builds {
		speedUps[build] = best.ratio(plainBuild, build)
	}
	return speedUps, nil
}

func wrongOutput(build, got, want string) error {
	return fmt.Errorf("the build %s printed %.100q, and not %.100q", build, got, want)
}

// firstAllowedCore returns the number of a core on which this process may run.
func firstAllowedCore() string {
	list := procField("/proc/self/status", "Cpus_allowed_list") // An example is "2-3,6".
	first, _, _ := strings.Cut(list, ",")
	first, _, _ = strings.Cut(first, "-")
	if first == "" {
		return "0"
	}
	return first
}
