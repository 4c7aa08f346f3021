package main

import (
	"fmt"
	"slices"
	"strings"
)

// A recorder is a command that watches a run of the program.
type recorder struct {
	// name is the stem of the names of its files.
	name string
	// perfFlags are the flags for perf record. They are nil for stepprof.
	perfFlags []string
}

var (
	stepprofRecorder  = &recorder{name: "stepprof"}
	branchRecorder    = &recorder{name: "branches", perfFlags: []string{"-b", "-e", "cycles:u"}}
	callStackRecorder = &recorder{name: "clock-g", perfFlags: []string{"-e", "cpu-clock:u", "-g"}}
	clockRecorder     = &recorder{name: "clock", perfFlags: []string{"-e", "cpu-clock:u"}}
)

func (r *recorder) usesPerf() bool { return r.perfFlags != nil }

// A way leads from a run of the program to a sample profile. Ways that have the same
// recorder share its recordings.
type way struct {
	name         string // The name is for the -ways flag and for files.
	title        string // The title is for the tables, in Markdown.
	recorder     *recorder
	profgenFlags []string
	recommended  bool // Optimizers are compared by these ways, unless -ways names others.
}

// allWays is in the order of the tables' rows.
var allWays = []way{
	{name: "stepprof", title: "`stepprof`", recorder: stepprofRecorder, recommended: true},
	{name: "branches", title: "`perf record -b`", recorder: branchRecorder, recommended: true},
	{name: "clock-g", title: "`perf record -e cpu-clock:u -g`", recorder: callStackRecorder, recommended: true},
	{name: "clock", title: "`perf record -e cpu-clock:u`", recorder: clockRecorder},
	{
		name:         "raw-weights",
		title:        "`perf record -e cpu-clock:u -g`, `profgen --raw-weights`",
		recorder:     callStackRecorder,
		profgenFlags: []string{"--raw-weights"},
	},
}

// profile returns the name of the profile that the way makes from a recording.
func (w way) profile(recording int) string { return w.build(recording) + ".prof" }

// build returns the name of the program that is rebuilt with that profile.
func (w way) build(recording int) string { return fmt.Sprintf("%s-%d", w.name, recording+1) }

// chooseWays returns the ways in a list of names, in the order of allWays.
func chooseWays(list string) ([]way, error) {
	return choose(allWays, strings.Split(list, ","), "way to record", func(w way) string { return w.name })
}

// recordersOf returns the recorders that the ways need, each of them once.
func recordersOf(ways []way) []*recorder {
	var recorders []*recorder
	for _, w := range ways {
		if !slices.Contains(recorders, w.recorder) {
			recorders = append(recorders, w.recorder)
		}
	}
	return recorders
}
