//go:build linux && (amd64 || arm64)

package tasks

import (
	"os"

	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
)

// A Finder finds the new threads and children of a table's processes.
//
// The kernel would report them to a tracer that stayed attached, but such a tracer
// also delays every signal. So a Finder looks in /proc. Ids are given out in order,
// so mostly it need only look at those since the last one that it saw.
type Finder struct {
	table  *Table
	lastID int
	// missing are ids that were given out but not in /proc, where a task appears a little later.
	missing []int
	// strangers are the processes of the last listing that are not followed.
	strangers map[int]bool
	// untilListing counts the searches until all of /proc is listed.
	untilListing int
}

const (
	// maxNewIDs is the most ids for which a look at each is cheaper than a listing.
	maxNewIDs = 64
	// searchesPerListing is how rarely a listing makes up for what was overlooked.
	searchesPerListing = 512
)

// NewFinder returns a Finder that also finds the descendants that exist already.
func NewFinder(table *Table) *Finder { return &Finder{table: table} }

// NewFinderFrom returns a Finder for a table whose only task has just been made.
func NewFinderFrom(table *Table, id int) *Finder {
	return &Finder{table: table, lastID: id, untilListing: searchesPerListing}
}

// Search adds the new tasks to the table. The id that was last given out is lastID.
// A search can take long, so it often calls meanwhile, which must add and remove no task.
func (f *Finder) Search(lastID int, meanwhile func()) {
	first := f.lastID + 1
	f.lastID = lastID
	f.untilListing--
	count := f.lastID + 1 - first
	if f.untilListing <= 0 || count < 0 || count > maxNewIDs {
		f.listAll(meanwhile)
		return
	}
	for _, id := range f.missing {
		f.look(id)
	}
	f.missing = f.missing[:0]
	for id := first; id <= f.lastID; id++ {
		meanwhile()
		delete(f.strangers, id)
		if exists := f.look(id); !exists {
			f.missing = append(f.missing, id)
		}
	}
}

// look adds a task if it belongs to the recording, and reports whether it exists.
func (f *Finder) look(id int) bool {
	if f.table.threads[id] != nil {
		return true
	}
	status, err := procfs.AnyThread(id).Status()
	if err == nil && f.belongs(status) {
		f.table.add(id, status)
	}
	return err == nil
}

// belongs reports whether a task is a thread or a child of a followed process. The
// recorder may be a child of one, but never follows itself.
func (f *Finder) belongs(task procfs.Status) bool {
	isKin := f.table.processes[task.PID] != nil || f.table.processes[task.Parent] != nil
	return isKin && task.PID != os.Getpid()
}

func (f *Finder) listAll(meanwhile func()) {
	f.untilListing = searchesPerListing
	pids, _ := procfs.Processes()
	strangers := make(map[int]bool, len(pids))
	children := make(map[int][]int) // the new processes, by parent
	for _, pid := range pids {
		if f.table.processes[pid] != nil {
			continue
		}
		strangers[pid] = true
		if f.strangers[pid] || pid == os.Getpid() {
			continue
		}
		meanwhile()
		if status, err := procfs.AnyThread(pid).Status(); err == nil {
			children[status.Parent] = append(children[status.Parent], pid)
		}
	}
	f.strangers = strangers

	var queue []int
	for pid := range f.table.processes {
		queue = append(queue, pid)
	}
	for i := 0; i < len(queue); i++ {
		pid := queue[i]
		tids, _ := procfs.Threads(pid)
		for _, tid := range tids {
			meanwhile()
			f.table.Add(tid)
		}
		queue = append(queue, children[pid]...)
		delete(children, pid)
	}
}
