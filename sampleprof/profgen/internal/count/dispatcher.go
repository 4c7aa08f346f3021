package count

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/stacks"
)

// A reading is one recording, read to its end.
type reading struct {
	name     string
	info     perf.Info
	tally    *tally
	history  *match.History
	tasks    taskFacts
	progress uint64
	// isPartial says that it was given up before its end.
	isPartial bool

	// These are for a period of a Stream. If set, chosen are the events to count, and
	// known has what the periods so far have shown of each event.
	chosen eventChoice
	known  map[eventValue]eventFacts
}

// A dispatcher hands out the batches of one recording. The workers take turns at
// it: the one whose turn it is reads a batch and follows the processes through it.
// It then counts that batch against snapshots, while the others go on.
type dispatcher struct {
	mu        sync.Mutex
	recording *Recording
	config    *Config
	processes *processTable
	frames    stacks.Style
	progress  uint64
	err       error // io.EOF at the end
}

// A job is a batch with what its samples need.
type job struct {
	batch  *perf.Batch
	spaces []match.Spaces // by record
	frames stacks.Style
}

// readRecording counts a recording on all workers. Its progress starts at the
// given number of samples, and it adds to the names of processes.
func readRecording(
	ctx context.Context, recording *Recording, catalog *match.Catalog, config *Config,
	progress uint64, names map[mmap.PID]string,
) (*reading, error) {
	matcher := match.NewMatcher(catalog, recording.Info().LateIDs)
	d := &dispatcher{
		recording: recording,
		config:    config,
		processes: newProcessTable(matcher, config.PIDs, names),
		frames:    recording.Frames,
		progress:  progress,
	}
	events := newEventSet(recording.Source)
	tallies := make([]*tally, cmp.Or(max(config.Workers, 0), runtime.GOMAXPROCS(0)))
	var group sync.WaitGroup
	for i := range tallies {
		group.Go(func() {
			w := newWorker(config, matcher, events)
			j := job{batch: new(perf.Batch)}
			for d.next(ctx, w, &j) {
				w.count(&j)
			}
			tallies[i] = w.tally
		})
	}
	group.Wait()

	isPartial := config.KeepPartial && ctx.Err() != nil && d.readErr() != nil
	switch {
	case ctx.Err() != nil && !config.KeepPartial:
		return nil, ctx.Err()
	case d.readErr() != nil && !isPartial:
		return nil, d.readErr()
	}
	history, err := matcher.Finish()
	if err != nil {
		return nil, err
	}
	return &reading{
		name:      recording.Name,
		info:      recording.Info(),
		tally:     mergeTallies(tallies),
		history:   history,
		tasks:     d.processes.facts,
		progress:  d.progress,
		isPartial: isPartial,
	}, nil
}

// readErr returns the source's error under the recording's name, or nil if it
// came to its end. An error that only wraps io.EOF is a failure.
func (d *dispatcher) readErr() error {
	if d.err == io.EOF { //nolint:errorlint // A wrapped EOF is a failed read.
		return nil
	}
	if strings.HasPrefix(d.err.Error(), d.recording.Name) {
		return d.err
	}
	return fmt.Errorf("%s: %w", d.recording.Name, d.err)
}

// next fills j with the next batch, and reports whether there was one.
func (d *dispatcher) next(ctx context.Context, w *worker, j *job) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = cmp.Or(d.err, ctx.Err())
	if d.err == nil {
		d.err = d.recording.readBatch(ctx, j.batch)
	}
	if d.err != nil {
		return false
	}
	d.progress += j.follow(d.processes, d.frames == stacks.Undecided)
	if d.frames == stacks.Undecided {
		d.frames = w.guessFrames(j, d.processes.movedText)
	}
	j.frames = d.frames
	if d.config.Progress != nil {
		d.config.Progress(d.recording.Name, d.recording.Info().Bytes, d.progress)
	}
	return true
}

// A follower keeps track of processes.
type follower interface {
	apply(record perf.Record, watchMovedText bool)
	spacesOf(pid mmap.PID) match.Spaces
}

// follow applies the batch's side-band records, and gives each sample the spaces of
// its process at its moment. It returns the number of samples.
func (j *job) follow(processes follower, watchMovedText bool) (samples uint64) {
	j.spaces = slices.Grow(j.spaces[:0], j.batch.Len())[:j.batch.Len()]
	var spaces match.Spaces
	var spacesPID mmap.PID
	spacesValid := false
	for i := range j.spaces {
		if record := j.batch.SideBand(i); record != nil {
			processes.apply(record, watchMovedText)
			j.spaces[i] = match.Spaces{}
			spacesValid = false
			continue
		}
		if pid := j.batch.PID(i); !spacesValid || pid != spacesPID {
			spaces = processes.spacesOf(pid)
			spacesPID = pid
			spacesValid = true
		}
		j.spaces[i] = spaces
		samples++
	}
	return samples
}
