package main

import (
	"context"
	"fmt"
	"os"
	"slices"
)

// record makes all recordings and their profiles, and returns each recorder's cost.
// The recorders take turns with a run that is not recorded.
func (w *workspace) record(ctx context.Context) (map[*recorder]float64, error) {
	training := []string{"./" + plainBuild, w.rounds(w.training)}
	recorders := recordersOf(w.ways)
	best := make(bestTimes)
	for recording := range w.recordings {
		w.announce(fmt.Sprintf("recording %d of %d", recording+1, w.recordings))
		out, err := execute(ctx, w.dir, training...)
		if err != nil {
			return nil, err
		}
		best.add(plainBuild, out.cpu)

		for _, r := range recorders {
			out, err := w.recordOnce(ctx, r, recording, training)
			if err != nil {
				return nil, err
			}
			best.add(r.name, out.cpu)
		}
		for _, way := range w.ways {
			if err := w.makeProfile(ctx, way, recording); err != nil {
				return nil, err
			}
		}
	}

	costs := make(map[*recorder]float64)
	for _, r := range recorders {
		costs[r] = best.ratio(r.name, plainBuild)
	}
	return costs, nil
}

// output returns the name of the file that the recorder writes.
func (r *recorder) output(recording int) string {
	return fmt.Sprintf("%s-%d.data", r.name, recording+1)
}

// perfRecord returns the part of perf's command that comes before the program.
func perfRecord(r *recorder, output string) []string {
	command := []string{"perf", "record", "--no-buildid-cache", "-o", output}
	return slices.Concat(command, r.perfFlags, []string{"--"})
}

func (w *workspace) recordOnce(ctx context.Context, r *recorder, recording int, training []string) (outcome, error) {
	output := r.output(recording)
	// Perf would keep the file of an earlier run under another name.
	if err := os.RemoveAll(w.path(output)); err != nil {
		return outcome{}, err
	}
	command := []string{w.pgokitTool("stepprof"), "-o", output, "--"}
	if r.usesPerf() {
		command = perfRecord(r, output)
	}
	return execute(ctx, w.dir, slices.Concat(command, training)...)
}

// makeProfile turns a recording into the way's profile.
func (w *workspace) makeProfile(ctx context.Context, way way, recording int) error {
	input := way.recorder.output(recording)
	if !way.recorder.usesPerf() {
		// What stepprof writes is a profile already.
		return os.Rename(w.path(input), w.path(way.profile(recording)))
	}
	command := []string{
		w.pgokitTool("profgen"), "--binary=" + plainBuild, "--perfdata=" + input, "--output=" + way.profile(recording),
	}
	return w.run(ctx, slices.Concat(command, way.profgenFlags)...)
}
