package main

import (
	"fmt"
	"time"

	"github.com/pgokit/pgokit/examples/internal/output"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const (
	clearLine        = "\r\x1b[K"
	progressInterval = 200 * time.Millisecond
)

// showProgress returns a callback that keeps one line of a terminal current.
func (c command) showProgress() func(profgen.Progress) {
	last := time.Now()
	return func(p profgen.Progress) {
		if time.Since(last) > progressInterval {
			last = time.Now()
			fmt.Fprintf(c.Err, "%s%s: %d MiB, %d samples", clearLine, p.Recording, p.Bytes>>20, p.Samples)
		}
	}
}

func (c command) endProgress() {
	if c.count.Progress != nil {
		fmt.Fprint(c.Err, clearLine)
	}
}

// rewordNotes makes the library's notes name this command's flags.
func (c command) rewordNotes(notes []string) {
	for i, note := range notes {
		notes[i] = c.Flags.Reword(note)
	}
}

func (c command) showReport(report *profgen.Report) {
	if c.quiet {
		return
	}
	fmt.Fprint(c.Err, report)
	if c.detailed {
		for _, name := range report.FilesRead {
			fmt.Fprintf(c.Err, "  read %s\n", name)
		}
	}
}

func (c command) adviseOnDensity(job *output.Job) {
	density := job.Profile.Density(c.densityCutoff)
	// Density says nothing of the number of time samples. The report tells if those are too few.
	isThin := density > 0 && density < c.densityThreshold && !job.FromTime
	if isThin && !c.quiet {
		c.Warnf("the profile is thin; about %.1f times the samples would optimize better", c.densityThreshold/density)
	}
	if c.showDensity {
		percentage := float64(c.densityCutoff) / (million / 100)
		fmt.Fprintf(c.Out, "Functions with density >= %.1f account for %.2f%% total sample counts.\n",
			density, percentage)
	}
}
