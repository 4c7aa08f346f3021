package count

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A Host is the machine on which the processes of a [Stream] run.
type Host interface {
	// Mappings returns the executable mappings that a process has now, if that can be told.
	Mappings(pid mmap.PID) []mmap.Mapping
	// IsGone reports whether a process has ended.
	IsGone(pid mmap.PID) bool
	// Identify opens a mapping's file, and returns the mapping with that file's build id.
	Identify(pid mmap.PID, m mmap.Mapping) mmap.Mapping

	// IsCrowded reports whether so many files have been opened that Release is due.
	IsCrowded() bool
	// Release closes the files that neither these mappings nor recent counts are of.
	Release(live iter.Seq[mmap.Mapping])
	// EndPeriod says that the counts so far are being drained.
	EndPeriod()
}

// liveProcesses is a table of processes that stays small however long it is used, even
// if the records of their ends are lost.
type liveProcesses struct {
	*processTable
	host Host // or nil
	most int

	// lastSeen has each known process, with the turn of its latest record.
	lastSeen map[mmap.PID]uint64
	// added has the number of mappings that each has got since the host was last asked.
	added       map[mmap.PID]int
	turn        uint64
	periodStart uint64 // a turn
	// doubtedUntil is the turn up to which some records of mappings may have been lost.
	doubtedUntil uint64
}

func newLiveProcesses(table *processTable, host Host, most int) *liveProcesses {
	return &liveProcesses{
		processTable: table, host: host, most: most,
		lastSeen: make(map[mmap.PID]uint64), added: make(map[mmap.PID]int),
	}
}

func (l *liveProcesses) spacesOf(pid mmap.PID) match.Spaces {
	if _, known := l.lastSeen[pid]; known || l.host != nil {
		l.meet(pid)
	}
	return l.processTable.spacesOf(pid)
}

func (l *liveProcesses) apply(record perf.Record, watchMovedText bool) {
	switch r := record.(type) {
	case *perf.Mmap:
		l.meet(r.PID)
		if l.host != nil {
			identified := *r
			identified.Mapping = l.host.Identify(r.PID, r.Mapping)
			record = &identified
			l.added[r.PID]++
		}
	case *perf.Lost:
		l.doubtedUntil = l.turn
	case *perf.Fork:
		if r.PID == r.Parent || r.Synthesized {
			l.meet(r.PID)
		} else {
			l.meet(r.Parent)
			l.see(r.PID)
		}
	case *perf.Comm:
		if r.Exec {
			l.see(r.PID)
		} else {
			l.meet(r.PID)
		}
	}
	l.processTable.apply(record, watchMovedText)
	if exit, ok := record.(*perf.Exit); ok && exit.PID >= 0 && l.processes.Space(exit.PID) == (mmap.Space{}) {
		l.forget(exit.PID)
	}
}

// mostAdded is how many mappings a process may get before the host is asked which are left.
const mostAdded = 4096

// meet is see for a process that has been running. It asks the host for its mappings
// if the records may not have told them all. They never tell what has been unmapped.
func (l *liveProcesses) meet(pid mmap.PID) {
	isInDoubt := l.lastSeen[pid] <= l.doubtedUntil || l.added[pid] > mostAdded
	if l.host != nil && pid > 0 && isInDoubt {
		delete(l.added, pid)
		mappings := l.host.Mappings(pid)
		if len(mappings) > 0 {
			l.processes.Unmap(pid, 0, math.MaxUint64)
		}
		for _, m := range mappings {
			l.addMapping(&perf.Mmap{PID: pid, Mapping: l.host.Identify(pid, m)})
		}
	}
	l.see(pid)
}

// see notes that a process is alive, and makes room for it.
func (l *liveProcesses) see(pid mmap.PID) {
	if pid < 0 {
		return
	}
	l.turn++
	l.lastSeen[pid] = l.turn
	if len(l.lastSeen) > l.most {
		// A quarter goes at once, so that this is seldom needed.
		turns := slices.Sorted(maps.Values(l.lastSeen))
		oldestKept := turns[max(len(turns)/4, 1)]
		l.forgetIf(func(pid mmap.PID) bool { return l.lastSeen[pid] < oldestKept })
	}
}

func (l *liveProcesses) forget(pid mmap.PID) {
	delete(l.lastSeen, pid)
	delete(l.added, pid)
	l.processes.Exec(pid) // which ends its other threads
	l.processes.Exit(pid, pid)
}

func (l *liveProcesses) forgetIf(isOver func(mmap.PID) bool) {
	for pid := range l.lastSeen {
		if isOver(pid) {
			l.forget(pid)
		}
	}
}

// endPeriod forgets the processes that have been silent for a whole period, and are
// gone. Those that were heard of may still have records on their way.
func (l *liveProcesses) endPeriod() {
	if l.host != nil {
		l.forgetIf(func(pid mmap.PID) bool { return l.lastSeen[pid] <= l.periodStart && l.host.IsGone(pid) })
	}
	l.periodStart = l.turn
	l.facts = taskFacts{}
}

// mappings yields those of all processes, in no order.
func (l *liveProcesses) mappings() iter.Seq[mmap.Mapping] {
	return func(yield func(mmap.Mapping) bool) {
		distinct := map[mmap.Space]bool{l.processes.Kernel(): true}
		for pid := range l.lastSeen {
			distinct[l.processes.Space(pid)] = true
		}
		for space := range distinct {
			for m := range space.Mappings() {
				if !yield(m) {
					return
				}
			}
		}
	}
}
