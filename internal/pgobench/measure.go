package main

import (
	"context"
	"fmt"
	"slices"
)

// measure takes one program through all steps of the method.
func (b *bench) measure(ctx context.Context, p program) (result, error) {
	w, err := b.openWorkspace(p)
	if err != nil {
		return result{}, err
	}
	w.announce("building")
	if err := w.buildPlain(ctx); err != nil {
		return result{}, err
	}
	if err := w.calibrate(ctx); err != nil {
		return result{}, err
	}
	if err := w.makeExactProfile(ctx); err != nil {
		return result{}, err
	}
	costs, err := w.record(ctx)
	if err != nil {
		return result{}, err
	}

	var speedUps map[string]float64
	if b.runs > 0 {
		w.announce("rebuilding with each profile")
		builds, err := w.rebuild(ctx)
		if err != nil {
			return result{}, err
		}
		w.announce(fmt.Sprintf("timing %d builds", len(builds)+1))
		speedUps, err = w.timeBuilds(ctx, builds)
		if err != nil {
			return result{}, err
		}
	}
	return w.collect(costs, speedUps)
}

// collect compares the profiles with the exact one, and gathers all figures of the
// program. The speed-ups are by the name of the build, and nil if nothing was timed.
func (w *workspace) collect(costs map[*recorder]float64, speedUps map[string]float64) (result, error) {
	exact, err := readFlatProfile(w.path(exactProfile))
	if err != nil {
		return result{}, err
	}
	r := result{
		program:      w.program.name,
		timed:        speedUps != nil,
		instrumented: speedUps[instrumentedBuild],
		exact:        speedUps[exactBuild],
	}
	for _, way := range w.ways {
		var byRecording []figures
		var waySpeedUps []float64
		for recording := range w.recordings {
			profile, err := readFlatProfile(w.path(way.profile(recording)))
			if err != nil {
				return result{}, err
			}
			speedUp := speedUps[way.build(recording)]
			waySpeedUps = append(waySpeedUps, speedUp)
			byRecording = append(byRecording, figures{
				title:   way.title,
				lines:   overlap(exact.lines, profile.lines),
				calls:   overlap(exact.calls, profile.calls),
				missed:  missed(exact.lines, profile.lines),
				speedUp: speedUp,
			})
		}
		f := meanFigures(byRecording)
		f.cost = costs[way.recorder]
		f.worst = slices.Min(waySpeedUps)
		r.ways = append(r.ways, f)
	}
	return r, nil
}
