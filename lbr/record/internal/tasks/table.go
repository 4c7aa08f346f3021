//go:build linux && (amd64 || arm64)

package tasks

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/codemap"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/mmap"
)

// A Process is one that is being followed.
type Process struct {
	PID, Parent int
	// IsRoot is whether the user named or started it.
	IsRoot bool
	// Code and Program are as [Table.ReadMappings] last found them.
	Code    codemap.Map
	Program procfs.Program

	threads map[int]*Thread
	cpuTime time.Duration // as of the last call of TakeCPUTime
}

// TakeCPUTime returns the CPU time that all threads of the process have used since it
// was last called, or since the process began.
func (p *Process) TakeCPUTime() time.Duration {
	// This is how clock_getcpuclockid makes a clock's id.
	const schedulerClock = 2
	var now unix.Timespec
	if err := unix.ClockGettime(^int32(p.PID)<<3|schedulerClock, &now); err != nil {
		return 0 // It has ended.
	}
	used := max(time.Duration(now.Nano())-p.cpuTime, 0)
	p.cpuTime = time.Duration(now.Nano())
	return used
}

// A Thread is one that is being followed.
type Thread struct {
	ptrace.Thread
	Process *Process
	Dir     procfs.Thread
}

// IsFirst reports whether the thread has its process's id.
func (t *Thread) IsFirst() bool { return int(t.Thread) == t.Process.PID }

// Reap is [ptrace.Thread.Reap], except for a child of this process. Reaping that
// would take its exit status from the code that waits for it.
func (t *Thread) Reap() {
	if !t.IsFirst() || t.Process.Parent != os.Getpid() {
		t.Thread.Reap()
	}
}

// A Table has the tasks that are being followed. It is not safe for concurrent use.
type Table struct {
	event *perf.Event
	emit  func(perf.Record)
	stats *stats.Stats

	processes map[int]*Process
	threads   map[int]*Thread
	roots     int
	// added are the threads that [Table.TakeNew] has yet to return.
	added []*Thread
}

// NewTable returns an empty Table that gives its records to emit. Its samples are of event.
func NewTable(event *perf.Event, emit func(perf.Record), figures *stats.Stats) *Table {
	return &Table{
		event:     event,
		emit:      emit,
		stats:     figures,
		processes: make(map[int]*Process),
		threads:   make(map[int]*Thread),
	}
}

// HasRoots reports whether a process that [Table.AddRoot] added still lives.
func (tab *Table) HasRoots() bool { return tab.roots > 0 }

// TakeNew returns the threads that were added since it was last called.
func (tab *Table) TakeNew() []*Thread {
	added := tab.added
	tab.added = nil
	return added
}

// AddRoot adds a process with all of its threads, unless it has ended.
func (tab *Table) AddRoot(pid int) {
	tab.addThreadsOf(pid)
	if p := tab.processes[pid]; p != nil && !p.IsRoot {
		p.IsRoot = true
		tab.roots++
	}
}

func (tab *Table) addThreadsOf(pid int) {
	tids, _ := procfs.Threads(pid)
	for _, tid := range tids {
		tab.Add(tid)
	}
}

// Add returns a thread, which it adds along with its process if they are new. It
// returns nil for a new thread that has ended already.
func (tab *Table) Add(tid int) *Thread {
	if t := tab.threads[tid]; t != nil {
		return t
	}
	status, err := procfs.AnyThread(tid).Status()
	if err != nil {
		return nil
	}
	return tab.add(tid, status)
}

func (tab *Table) add(tid int, status procfs.Status) *Thread {
	if status.State.Ended() {
		return nil
	}
	pid := mmap.PID(status.PID)
	fork := &perf.Fork{PID: pid, Parent: pid, TID: perf.TID(tid), ParentTID: perf.TID(pid), Time: Now()}
	p := tab.processes[status.PID]
	if p == nil {
		p = &Process{PID: status.PID, Parent: status.Parent, threads: make(map[int]*Thread)}
		tab.processes[p.PID] = p
		tab.stats.Update(func(f *stats.Figures) { f.Processes++ })
		// The process is found some time after its fork, so it gets mappings of its own.
		fork.Parent = mmap.PID(p.Parent)
		fork.ParentTID = perf.TID(p.Parent)
		fork.Synthesized = true
	}
	t := &Thread{Thread: ptrace.Thread(tid), Process: p, Dir: procfs.ThreadOf(p.PID, tid)}
	p.threads[tid] = t
	tab.threads[tid] = t
	tab.added = append(tab.added, t)
	tab.stats.Update(func(f *stats.Figures) { f.Threads++ })
	tab.emit(fork)
	tab.emit(&perf.Comm{PID: pid, TID: fork.TID, Time: fork.Time, Name: status.Name})
	return t
}

// Remove takes out a thread that has ended, and its process if no other is left.
func (tab *Table) Remove(t *Thread) {
	p := t.Process
	if len(p.threads) == 1 {
		tab.addThreadsOf(p.PID) // There may be some that have not been found yet.
	}
	delete(p.threads, int(t.Thread))
	delete(tab.threads, int(t.Thread))
	tab.emit(&perf.Exit{PID: mmap.PID(p.PID), TID: perf.TID(t.Thread), Time: Now()})
	if len(p.threads) == 0 {
		// An exec in another thread ends the first one, and then takes its id.
		tab.Add(p.PID)
	}
	if len(p.threads) > 0 {
		return
	}
	delete(tab.processes, p.PID)
	if p.IsRoot {
		tab.roots--
	}
}

// Now returns the time for a record.
func Now() perf.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // This clock always exists.
	return perf.Time(now.Nano())
}
