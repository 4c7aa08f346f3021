package main

import (
	"fmt"
	"slices"
	"strings"
)

// noFigure fills a cell for which there is no figure.
const noFigure = "–"

// tables returns, in Markdown, the table of means and the table by program.
func tables(results []result) string {
	columns := []string{"lines", "calls", "missed", "cost"}
	if results[0].timed {
		columns = append(columns, "speed-up", "worst", "gain", "of exact")
	}

	var programs []string
	var byProgram [][]string
	for _, r := range results {
		programs = append(programs, r.program)
		for _, row := range r.rows() {
			byProgram = append(byProgram, append([]string{r.program}, row...))
		}
	}

	return fmt.Sprintf("Means over the programs (%s):\n\n%s\nBy program:\n\n%s",
		strings.Join(programs, ", "),
		markdownTable([]string{"profile"}, columns, meanResult(results).rows()),
		markdownTable([]string{"program", "profile"}, columns, byProgram))
}

// rows returns the cells for each profile. The references have only speed-ups, so they
// have no rows if nothing was timed.
func (r result) rows() [][]string {
	var rows [][]string
	if r.timed {
		rows = append(rows, r.referenceRow("instrumented (`-fprofile-generate`)", r.instrumented))
		rows = append(rows, r.referenceRow("exact (valgrind)", r.exact))
	}
	for _, f := range r.ways {
		row := []string{
			f.title,
			fmt.Sprintf("%.3f", f.lines),
			fmt.Sprintf("%.3f", f.calls),
			fmt.Sprintf("%.3f", f.missed),
			fmt.Sprintf("%.2f×", f.cost),
		}
		if r.timed {
			row = append(row, speedUpCell(f.speedUp), speedUpCell(f.worst))
			row = append(row, shareCell(f.speedUp, r.instrumented), shareCell(f.speedUp, r.exact))
		}
		rows = append(rows, row)
	}
	return rows
}

func (r result) referenceRow(title string, speedUp float64) []string {
	return []string{
		title, noFigure, noFigure, noFigure, noFigure,
		speedUpCell(speedUp), noFigure, shareCell(speedUp, r.instrumented), shareCell(speedUp, r.exact),
	}
}

func speedUpCell(speedUp float64) string { return fmt.Sprintf("%.3f×", speedUp) }

func shareCell(speedUp, reference float64) string {
	share, ok := shareOfGain(speedUp, reference)
	if !ok {
		return noFigure
	}
	return fmt.Sprintf("%.2f", share)
}

// markdownTable lays out rows that begin with text and end with numbers.
func markdownTable(textColumns, numberColumns []string, rows [][]string) string {
	var table strings.Builder
	writeRow := func(cells []string) { fmt.Fprintf(&table, "| %s |\n", strings.Join(cells, " | ")) }

	writeRow(slices.Concat(textColumns, numberColumns))
	table.WriteString(strings.Repeat("|---", len(textColumns)))
	table.WriteString(strings.Repeat("|--:", len(numberColumns)))
	table.WriteString("|\n")
	for _, row := range rows {
		writeRow(row)
	}
	return table.String()
}
