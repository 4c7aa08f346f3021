package main

// minReferenceSpeedUp is the speed-up that a reference must exceed for a share of its
// gain to be given. Anything less is lost in the noise of the timing.
const minReferenceSpeedUp = 1.03

// A result has the figures of one program, or their means over several.
type result struct {
	program string
	// timed is whether the programs were rebuilt and timed. If not, all speed-ups are zero.
	timed bool
	// instrumented and exact are the speed-ups from the two reference profiles.
	instrumented, exact float64
	ways                []figures
}

// The figures of one way to record are defined in the package's comment.
type figures struct {
	title                string
	lines, calls, missed float64
	cost                 float64
	speedUp, worst       float64
}

// meanFigures returns the mean of each figure but the worst, under the title of the first.
func meanFigures(all []figures) figures {
	n := float64(len(all))
	mean := figures{title: all[0].title, worst: all[0].worst}
	for _, f := range all {
		mean.lines += f.lines / n
		mean.calls += f.calls / n
		mean.missed += f.missed / n
		mean.cost += f.cost / n
		mean.speedUp += f.speedUp / n
		mean.worst = min(mean.worst, f.worst)
	}
	return mean
}

// meanResult returns the means over programs, which must all have the same ways.
func meanResult(results []result) result {
	n := float64(len(results))
	mean := result{timed: results[0].timed}
	for _, r := range results {
		mean.instrumented += r.instrumented / n
		mean.exact += r.exact / n
	}
	for i := range results[0].ways {
		var byProgram []figures
		for _, r := range results {
			byProgram = append(byProgram, r.ways[i])
		}
		mean.ways = append(mean.ways, meanFigures(byProgram))
	}
	return mean
}

// shareOfGain returns how much of the reference's gain a speed-up reaches. It reports
// false if the reference gains too little to tell.
func shareOfGain(speedUp, reference float64) (share float64, ok bool) {
	if reference <= minReferenceSpeedUp {
		return 0, false
	}
	return (speedUp - 1) / (reference - 1), true
}
