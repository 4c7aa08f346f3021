// Package count reads recordings, and counts the samples of some binaries.
//
// Each recording goes through three steps:
//
//  1. A dispatcher reads it batch by batch, and follows its processes. That is the
//     only work that must be done in order.
//  2. Workers translate the samples and count them, each into a tally of its own.
//     They keep every pair of an event and a [match.Candidate] apart, since only the
//     whole recording shows which event and which candidates should count.
//  3. With the recording read, attribution decides that. It gives each binary its
//     counts, and a [Reason] for each sample that is not among them.
//
// The totals then add up what the recordings gave each binary. All sums are
// independent of their order, so no result depends on the number of workers.
package count

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/distinct"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/stacks"
)

// Errors that package profgen exports and describes.
var (
	ErrNoBranches = errors.New("no branch stacks that give ranges")
	ErrNoEvent    = errors.New("no such event")
)

// Config has the fields of profgen's CountOptions that apply here.
type Config struct {
	PIDs            []mmap.PID
	Events          []string
	IgnoreStacks    bool
	RequireBranches bool
	AllowMismatch   bool
	KeepPartial     bool
	Workers         int
	FlatBranches    bool
	// MaxStackFrames bounds the call stacks of sampled addresses. It is positive.
	MaxStackFrames int

	// Progress may be nil. It gets the bytes of the one recording, and the samples of all.
	Progress func(recording string, bytes int64, samples uint64)

	// NeedsLines, if set, reports whether a binary's samples are of use only in
	// code that has debug information. It must be safe for concurrent use.
	NeedsLines func(*elfload.File) bool

	// OneProfile says that the binaries are the parts of one kernel, whose results need
	// their Fates and Crossings.
	OneProfile bool

	// withoutPIDs keeps no account of processes, of which a Stream meets any number.
	withoutPIDs bool
}

// A Source delivers records in the order in which they took effect.
type Source interface {
	ReadBatch(*perf.Batch) error
}

// A Recording is an open input.
type Recording struct {
	Name   string // for messages
	Source Source
	Frames stacks.Style
	// PeriodUnit, if it is known, is the CPU time that a period of 1 stands for.
	PeriodUnit time.Duration
	// Weight multiplies its counts; 0 means 1.
	Weight float64
	// MayBlock says that the source may not heed the end of a context.
	MayBlock bool

	// lastInfo is set once a read has been given up, and the source must be left alone.
	lastInfo *perf.Info
}

// Info describes the recording as far as it has been read, if its source can.
func (r *Recording) Info() perf.Info {
	if r.lastInfo != nil {
		return *r.lastInfo
	}
	if source, ok := r.Source.(interface{ Info() perf.Info }); ok {
		return source.Info()
	}
	return perf.Info{}
}

// A Run counts some recordings, one after another.
type Run struct {
	config    Config
	catalog   *match.Catalog
	progress  uint64 // the samples read so far
	isPartial bool

	inventory Inventory
	events    knownEvents
	notes     []string
	totals    map[*match.Binary]*binaryTotals
	// earlier are the recordings so far, for the sake of binaries that are yet to be found.
	earlier []*summary
}

// NewRun returns a run for the binaries of a catalog.
func NewRun(catalog *match.Catalog, config Config) *Run {
	return &Run{
		config:    config,
		catalog:   catalog,
		inventory: newInventory(),
		events:    make(knownEvents),
		totals:    make(map[*match.Binary]*binaryTotals),
	}
}

// Read counts a recording. After an error the run is of no further use.
func (r *Run) Read(ctx context.Context, recording *Recording) error {
	read, err := readRecording(ctx, recording, r.catalog, &r.config, r.progress, r.inventory.ProcessNames)
	if err != nil {
		return err
	}
	return r.add(read, recording)
}

// GiveUp says that the run ends before all of its recordings have been read.
func (r *Run) GiveUp() { r.isPartial = true }

func (r *Run) add(read *reading, recording *Recording) error {
	r.isPartial = r.isPartial || read.isPartial
	r.progress = read.progress
	r.inventory.add(read)
	r.events.add(read)
	r.notes = distinct.Append(r.notes, read.inputProblems(&r.config)...)

	sum, err := summarize(read, &r.config, r.catalog.WantsBinaries())
	if err != nil {
		return err
	}
	r.notes = distinct.Append(r.notes, notesOnEvents(read, sum.chosen, &r.config)...)
	sum.periodUnit = recording.PeriodUnit
	sum.weight = recording.Weight
	if err := sum.checkMeasures(); err != nil {
		return err
	}
	judged := judgeCandidates(read, sum, &r.config)
	for _, binary := range r.catalog.Binaries() {
		if err := r.totalsOf(binary).add(sum, judged[binary]); err != nil {
			return err
		}
	}
	if r.catalog.CanGrow() {
		r.earlier = append(r.earlier, sum)
	}
	return nil
}

// totalsOf returns a binary's totals. For one that has just been found, they
// begin with the reasons why the earlier recordings gave it nothing.
func (r *Run) totalsOf(binary *match.Binary) *binaryTotals {
	totals := r.totals[binary]
	if totals == nil {
		totals = newBinaryTotals(binary, &r.config)
		for _, sum := range r.earlier {
			totals.addDrops(sum, nil)
		}
		r.totals[binary] = totals
	}
	return totals
}

// A Result is what a run has counted. Nothing changes it once it is returned.
type Result struct {
	Inventory Inventory
	// IsPartial says that the run was cancelled before the end of its recordings.
	IsPartial bool
	// Notes tell of problems with the recordings.
	Notes []string
	// Binaries are in the order of the catalog.
	Binaries []*BinaryResult
	// Refused says why the files that were found for some modules cannot be used.
	Refused map[mmap.File]error
}

// Finish ends the run.
func (r *Run) Finish() *Result {
	result := &Result{Inventory: r.inventory, IsPartial: r.isPartial, Notes: r.notes, Refused: r.catalog.Refused()}
	eventErr := r.events.check(r.config.Events)
	for _, binary := range r.catalog.Binaries() {
		own := r.totalsOf(binary).finish()
		own.Err = cmp.Or(eventErr, own.Err)
		result.Binaries = append(result.Binaries, own)
	}
	*r = Run{}
	return result
}
