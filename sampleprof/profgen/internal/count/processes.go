package count

import (
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A processTable follows the side-band records of one recording.
type processTable struct {
	matcher   *match.Matcher
	wanted    []mmap.PID
	processes mmap.Processes
	names     map[mmap.PID]string // or nil if none are kept
	facts     taskFacts

	// sawSample says that a sample has come.
	sawSample bool
	// movedText says that an anonymous mapping has taken the place of a file's code.
	movedText bool
}

// taskFacts are what the side-band records say besides mappings and names.
type taskFacts struct {
	hasForks bool
	lost     uint64 // samples
}

func newProcessTable(matcher *match.Matcher, wanted []mmap.PID, names map[mmap.PID]string) *processTable {
	return &processTable{matcher: matcher, wanted: wanted, names: names}
}

// spacesOf returns what is mapped for a sample of a process now.
func (t *processTable) spacesOf(pid mmap.PID) match.Spaces {
	t.sawSample = true
	spaces := match.Spaces{Kernel: t.processes.Kernel()}
	if fallback, ok := t.matcher.Fallback(); ok {
		spaces.User = fallback
		return spaces
	}
	if pid == mmap.KernelPID {
		return spaces // The task is exiting, and has no space of its own.
	}
	if pid == mmap.AnyPID {
		// A filter cannot select such a sample, but can say whose mappings apply.
		for _, wanted := range t.wanted {
			pid = wanted
			if t.processes.Space(pid) != (mmap.Space{}) {
				break
			}
		}
	}
	spaces.User = t.processes.Space(pid)
	return spaces
}

// apply follows a side-band record. It looks for moved text only if asked to.
func (t *processTable) apply(record perf.Record, watchMovedText bool) {
	switch r := record.(type) {
	case *perf.Mmap:
		t.addMapping(r)
		if watchMovedText && r.Mapping.IsAnonymous() {
			// Moved text keeps the name of its file.
			if m, ok := t.processes.Space(r.PID).Find(r.Mapping.Start); ok && !m.IsAnonymous() {
				t.movedText = true
			}
		}
	case *perf.Fork:
		t.facts.hasForks = true
		if r.PID != r.Parent && !r.Synthesized {
			t.processes.Fork(r.PID, r.Parent)
			t.setName(r.PID, t.names[r.Parent])
		}
		t.processes.StartThread(r.PID, mmap.PID(r.TID))
	case *perf.Exit:
		t.processes.Exit(r.PID, mmap.PID(r.TID))
	case *perf.Comm:
		if r.Exec {
			t.processes.Exec(r.PID)
		}
		if mmap.PID(r.TID) == r.PID {
			t.setName(r.PID, r.Name)
			t.matcher.AddProcess(r.Name)
		} else if r.TID > 0 {
			t.processes.StartThread(r.PID, mmap.PID(r.TID))
		}
	case *perf.Lost:
		t.facts.lost = sat.Add(t.facts.lost, r.Samples)
	case *perf.FileID:
		t.matcher.AddLateID(r.Path, r.BuildID)
	}
}

func (t *processTable) setName(pid mmap.PID, name string) {
	if t.names != nil {
		t.names[pid] = name
	}
}

func (t *processTable) addMapping(r *perf.Mmap) {
	m := r.Mapping
	// perf begins with what it finds in /proc, and gives that no time.
	wasThere := r.Time == 0 && !t.sawSample
	if wasThere {
		m.Inode.Generation = 0 // /proc does not tell it, and old versions leave it undefined.
	}
	if r.PID == mmap.KernelPID {
		m = match.AsKernel(m)
	}
	if r.PID == mmap.KernelPID && wasThere {
		m = match.CutModule(t.processes.Kernel(), m)
	}
	t.processes.Map(r.PID, m)
	t.matcher.AddMapping(r.PID, m, wasThere)
}
