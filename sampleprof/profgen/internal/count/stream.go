package count

import (
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/stacks"
)

// A Stream counts records that never end. It cuts them into periods, and counts each
// as a run of one recording. Only the processes live on from one period to the next.
// It is safe for concurrent use.
type Stream struct {
	config     Config
	newCatalog func() *match.Catalog
	host       Host // or nil

	// counting is held for reading by each Add, and for writing by what must not meet one.
	counting sync.RWMutex
	closed   bool

	mu        sync.Mutex // guards all that follows, during an Add
	processes *liveProcesses
	period    period

	readers readers
	known   map[eventValue]eventFacts // for Drain
}

// A period is what a Stream has counted since it was last drained.
type period struct {
	catalog *match.Catalog
	matcher *match.Matcher
	events  *eventSet
	workers []*streamWorker // that are idle; between two Adds these are all
	notes   []string
}

type streamWorker struct {
	*worker
	job job
	own perf.Batch // for single records
}

// streamName stands for a Stream's records in messages.
const streamName = "the collector's input"

// NewStream returns a Stream that asks for a new catalog in each period. The host may be nil.
func NewStream(newCatalog func() *match.Catalog, config Config, host Host, maxProcesses int) *Stream {
	config.withoutPIDs = true
	s := &Stream{config: config, newCatalog: newCatalog, host: host, known: make(map[eventValue]eventFacts)}
	catalog := newCatalog()
	s.period = period{catalog: catalog, matcher: match.NewMatcher(catalog, false), events: newEventSet(nil)}
	s.processes = newLiveProcesses(newProcessTable(s.period.matcher, config.PIDs, nil), host, maxProcesses)
	return s
}

// ErrClosed is the error of a Stream that has been closed.
var ErrClosed = fmt.Errorf("the collector is closed: %w", fs.ErrClosed)

// AddRecord counts one record.
func (s *Stream) AddRecord(record perf.Record) error {
	return s.add(new(stacks.Style), func(w *streamWorker) *perf.Batch {
		w.own.Reset()
		w.own.Append(record)
		return &w.own
	})
}

// AddBatch counts a batch, whose frames are in the given style. It decides that if need be.
func (s *Stream) AddBatch(batch *perf.Batch, frames *stacks.Style) error {
	return s.add(frames, func(*streamWorker) *perf.Batch { return batch })
}

func (s *Stream) add(frames *stacks.Style, batchFor func(*streamWorker) *perf.Batch) error {
	err := s.count(frames, batchFor)
	if s.host != nil && s.host.IsCrowded() {
		s.counting.Lock()
		defer s.counting.Unlock()
		s.host.Release(s.processes.mappings())
	}
	return err
}

func (s *Stream) count(frames *stacks.Style, batchFor func(*streamWorker) *perf.Batch) error {
	s.counting.RLock()
	defer s.counting.RUnlock()
	if s.closed {
		return ErrClosed
	}
	s.mu.Lock()
	w := s.takeWorker()
	w.job.batch = batchFor(w)
	w.job.follow(s.processes, *frames == stacks.Undecided)
	if *frames == stacks.Undecided {
		*frames = w.guessFrames(&w.job, s.processes.movedText)
	}
	s.mu.Unlock()

	w.job.frames = *frames
	w.count(&w.job)
	w.job.batch = nil

	s.mu.Lock()
	defer s.mu.Unlock()
	s.period.workers = append(s.period.workers, w)
	return nil
}

func (s *Stream) takeWorker() *streamWorker {
	p := &s.period
	if len(p.workers) == 0 {
		return &streamWorker{worker: newWorker(&s.config, p.matcher, p.events)}
	}
	w := p.workers[len(p.workers)-1]
	p.workers = p.workers[:len(p.workers)-1]
	return w
}

// Drain ends the period, and returns what it has counted: a result for each event, or for
// those that the caller has named. Calls of Add go on while that is worked out. Drain must
// not be called from two goroutines at once, or after Close.
func (s *Stream) Drain() ([]*Result, error) {
	ended, tasks := s.nextPeriod()
	history, err := ended.matcher.Finish()
	if err != nil {
		return nil, err
	}
	var tallies []*tally
	for _, w := range ended.workers {
		tallies = append(tallies, w.tally)
	}
	read := &reading{name: streamName, tally: mergeTallies(tallies), history: history, tasks: tasks, known: s.known}
	choices := partsTogether(rankEvents(read, &s.config))
	if len(s.config.Events) > 0 || len(choices) == 0 {
		choices = []eventChoice{nil}
	}
	var results []*Result
	for _, choice := range choices {
		read.chosen = choice
		run := NewRun(ended.catalog, s.config)
		run.notes = slices.Clone(ended.notes)
		if err := run.add(read, new(Recording)); err != nil {
			return nil, err
		}
		results = append(results, run.Finish())
	}
	return results, nil
}

func (s *Stream) nextPeriod() (ended period, tasks taskFacts) {
	s.counting.Lock()
	defer s.counting.Unlock()
	ended = s.period
	tasks = s.processes.facts
	s.processes.endPeriod()
	if s.host != nil {
		s.host.EndPeriod()
		s.host.Release(s.processes.mappings())
	}
	catalog := s.newCatalog()
	matcher := ended.matcher.Next(catalog, s.processes.mappings())
	s.period = period{catalog: catalog, matcher: matcher, events: newEventSet(nil)}
	s.processes.matcher = matcher
	return ended, tasks
}

// Close drops the processes and what has been counted, and makes each Add fail.
func (s *Stream) Close() {
	s.counting.Lock()
	defer s.counting.Unlock()
	s.closed = true
	s.period.workers = nil
	s.processes.forgetIf(func(mmap.PID) bool { return true })
}
