package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const clearLine = "\r\x1b[K"

// showProgress returns a callback that keeps one line of a terminal current.
func (c command) showProgress() func(profgen.Progress) {
	last := time.Now()
	return func(p profgen.Progress) {
		if time.Since(last) > 200*time.Millisecond && !c.quiet {
			last = time.Now()
			fmt.Fprintf(c.std.Err, "%s%s: %d MiB, %d samples", clearLine, p.Recording, p.Bytes>>20, p.Samples)
		}
	}
}

func (c command) endProgress() {
	if c.count.Progress != nil && !c.quiet {
		fmt.Fprint(c.std.Err, clearLine)
	}
}

func (c command) showReport(report *profgen.Report) {
	if c.quiet {
		return
	}
	fmt.Fprint(c.std.Err, report)
	if c.detailed {
		for _, name := range report.FilesRead {
			fmt.Fprintf(c.std.Err, "  read %s\n", name)
		}
	}
}

func (c command) adviseOnDensity(profile *sampleprof.Profile) {
	density := profile.Density(c.densityCutoff)
	if density > 0 && density < c.densityThreshold && !c.quiet {
		fmt.Fprintf(c.std.Err, "profgen: warning: the profile is thin; about %.1f times the samples would optimize better\n", c.densityThreshold/density)
	}
	if c.showDensity {
		fmt.Fprintf(c.std.Out, "Functions with density >= %.1f account for %.2f%% total sample counts.\n", density, float64(c.densityCutoff)/10_000)
	}
}

func (c command) listMmaps() error {
	out := bufio.NewWriter(c.std.Out)
	err := c.readEach(c.recordings, func(r io.Reader) error {
		reader, err := perf.NewReader(r, &c.count.Read)
		if err != nil {
			return err
		}
		defer reader.Close()
		for {
			record, err := reader.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if m, ok := record.(*perf.Mmap); ok {
				fmt.Fprintf(out, "mmap: pid %d: %v\n", m.PID, m.Mapping)
			}
		}
	})
	return errors.Join(err, out.Flush())
}
