// Package stats collects the figures of a recorder's report.
package stats

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// Figures are described by the fields of the same names in package record's Report.
type Figures struct {
	Processes, Threads           int
	Bursts, Instructions         uint64
	Samples                      uint64
	InKernel, Discarded, Skipped uint64
	Restarted                    uint64
	ProgramTime, Cost            time.Duration
	LongestHold                  time.Duration
	StartUpOnly                  bool
	Endings                      map[interp.Ending]uint64
	Notes                        []string
}

// These bound the memory of Figures.
const (
	maxEndings = 256
	maxNotes   = 16
)

// Stats are figures that any goroutine may change or read. The zero value is ready to use.
type Stats struct {
	mu      sync.Mutex
	figures Figures
}

// Update calls change with the figures locked.
func (s *Stats) Update(change func(*Figures)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.figures)
}

// AddBurst counts a burst.
func (s *Stats) AddBurst(instructions int, ending interp.Ending) {
	s.Update(func(f *Figures) {
		f.Bursts++
		f.Instructions += uint64(instructions)
		if f.Endings == nil {
			f.Endings = make(map[interp.Ending]uint64)
		}
		if len(f.Endings) >= maxEndings && f.Endings[ending] == 0 {
			ending = interp.Ending{Reason: ending.Reason}
		}
		f.Endings[ending]++
	})
}

// AddSamples counts samples that the reader gets.
func (s *Stats) AddSamples(samples []*perf.Sample) {
	s.Update(func(f *Figures) {
		for _, sample := range samples {
			f.Samples += sample.Repeat
		}
	})
}

// Note adds a note for the user, unless it is there already or there are many.
func (s *Stats) Note(text string) {
	s.Update(func(f *Figures) {
		if len(f.Notes) < maxNotes && !slices.Contains(f.Notes, text) {
			f.Notes = append(f.Notes, text)
		}
	})
}

// Figures returns a copy of the figures.
func (s *Stats) Figures() Figures {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.figures
	f.Endings = maps.Clone(f.Endings)
	f.Notes = slices.Clone(f.Notes)
	return f
}
