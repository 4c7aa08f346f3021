package count

import (
	"fmt"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/mmap"
)

// An Inventory is what recordings hold, whatever binaries the run is for.
type Inventory struct {
	Samples uint64
	Lost    uint64 // by the kernel, and not among the Samples

	Events Histogram[string]
	// WithBranches are those samples of an event whose branch stacks give ranges.
	WithBranches Histogram[string]
	Processes    Histogram[mmap.PID]
	ProcessNames map[mmap.PID]string
	// Files has the samples in no mapping under the zero File.
	Files Histogram[mmap.File]
}

func newInventory() Inventory {
	return Inventory{
		Events:       make(Histogram[string]),
		WithBranches: make(Histogram[string]),
		Processes:    make(Histogram[mmap.PID]),
		ProcessNames: make(map[mmap.PID]string),
		Files:        make(Histogram[mmap.File]),
	}
}

func (inv *Inventory) add(read *reading) {
	inv.Samples = sat.Add(inv.Samples, read.tally.malformed)
	inv.Samples = sat.Add(inv.Samples, read.info.GuestSamples)
	inv.Lost = sat.Add(inv.Lost, read.tasks.lost)
	for origin, n := range read.tally.origins {
		inv.Samples = sat.Add(inv.Samples, n)
		inv.Events.add(origin.event.Name, n)
		if origin.branches >= entriesForRange && origin.event.GivesRanges() {
			inv.WithBranches.add(origin.event.Name, n)
		}
		inv.Processes.add(origin.pid, n)
		inv.Files.add(recordedFile(read.history, origin.file), n)
	}
}

// inputProblems returns notes on what the reader had to put up with.
func (read *reading) inputProblems(config *Config) []string {
	var notes []string
	if read.info.Truncated {
		notes = append(notes, read.name+" is cut short, as when its recorder is killed; its whole records were used")
	}
	for _, problem := range []struct {
		count uint64
		what  string
	}{
		{read.tally.malformed, "samples could not be decoded"},
		{read.info.SkippedLines, "stray lines were skipped"},
		{read.info.UnknownRecords, "records of unknown kinds were skipped"},
		{read.info.LateRecords, "records were too far out of time order to be put back"},
		{read.info.MissingStacks, "samples lack their user frames, which were deferred and never came"},
		{read.info.GuestSamples, "samples of virtual machines were skipped"},
		{read.tasks.lost, "samples were lost by the kernel; use a larger buffer (perf record -m) or a lower rate"},
	} {
		if problem.count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d %s", read.name, problem.count, problem.what))
		}
	}
	if len(config.PIDs) > 0 && read.hasSamplesWithoutPID() {
		notes = append(notes, read.name+" has samples without a pid, which were read by the chosen process's "+
			"mappings, whoever took them; print it with perf script -F +pid")
	}
	if read.tally.namelessOffsets {
		notes = append(notes, read.name+" gives call-stack frames as offsets into unnamed files, "+
			"which had to be guessed; print it with perf script -F +dso")
	}
	return notes
}

func (read *reading) hasSamplesWithoutPID() bool {
	for origin := range read.tally.origins {
		if origin.pid == mmap.AnyPID {
			return true
		}
	}
	return false
}
