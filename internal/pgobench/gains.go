package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A gain is what one kind of profile does for a program, or for several on average.
// Its figures are defined in the package's comment.
type gain struct {
	optimizer, profile, program string // They are in Markdown.
	instructions, jumps         float64
	speedUp                     float64 // It is zero if nothing was timed.
}

// compareOptimizers prepares every trial before it times any, and prints the tables.
func (b *bench) compareOptimizers(ctx context.Context) error {
	var trials []*trial
	for i := range b.optimizers {
		o := &b.optimizers[i]
		for _, p := range b.programs {
			if !o.takes(p) {
				continue
			}
			t, err := b.openTrial(ctx, o, p)
			if err != nil {
				return err
			}
			if err := t.prepare(ctx); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			trials = append(trials, t)
		}
	}

	var gains []gain
	var versions []string
	for _, t := range trials {
		if b.runs > 0 {
			if err := t.time(ctx); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
		}
		for _, r := range t.rebuilds {
			r.gain.optimizer = t.optimizer.title
			r.gain.program = t.program.name
			gains = append(gains, r.gain)
		}
		if !slices.Contains(versions, t.version) {
			versions = append(versions, t.version)
		}
	}
	fmt.Print(gainTables(gains), "\n", b.conditions(), strings.Join(versions, "; "), ".\n")
	return nil
}

// gainTables returns, in Markdown, the table of means and the table by program.
func gainTables(gains []gain) string {
	columns := []string{"instructions", "jumps"}
	if gains[0].speedUp > 0 {
		columns = append(columns, "speed-up")
	}
	var means, byProgram [][]string
	for _, g := range meanGains(gains) {
		means = append(means, append([]string{g.optimizer, g.profile}, g.cells()...))
	}
	for _, g := range gains {
		byProgram = append(byProgram, append([]string{g.optimizer, g.program, g.profile}, g.cells()...))
	}
	return fmt.Sprintf("Means over the programs:\n\n%s\nBy program:\n\n%s",
		markdownTable([]string{"optimizer", "profile"}, columns, means),
		markdownTable([]string{"optimizer", "program", "profile"}, columns, byProgram))
}

// meanGains returns the mean over the programs for each optimizer and profile, in the
// order in which they first occur.
func meanGains(gains []gain) []gain {
	var means []gain
	var programs []float64
	for _, g := range gains {
		i := slices.IndexFunc(means, func(m gain) bool { return m.optimizer == g.optimizer && m.profile == g.profile })
		if i < 0 {
			i = len(means)
			means = append(means, gain{optimizer: g.optimizer, profile: g.profile})
			programs = append(programs, 0)
		}
		means[i].instructions += g.instructions
		means[i].jumps += g.jumps
		means[i].speedUp += g.speedUp
		programs[i]++
	}
	for i, n := range programs {
		means[i].instructions /= n
		means[i].jumps /= n
		means[i].speedUp /= n
	}
	return means
}

func (g gain) cells() []string {
	change := func(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
	cells := []string{change(g.instructions), change(g.jumps)}
	if g.speedUp > 0 {
		cells = append(cells, speedUpCell(g.speedUp))
	}
	return cells
}
