package ring

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// An opener opens one event on all CPUs, for all threads of a process and of its descendants.
type opener struct {
	attr     unix.PerfEventAttr // as the kernel has accepted it
	root     mmap.PID
	cpus     []int
	ringSize int
	// perfEventOpen is [unix.PerfEventOpen], unless a test plays another kernel.
	perfEventOpen func(attr *unix.PerfEventAttr, pid, cpu, groupFD, flags int) (int, error)

	buffers []*buffer // for those CPUs that have the event
}

// open opens the events, and returns the [snapshot] of their threads. After an error,
// the caller closes the buffers.
//
// A thread that is born meanwhile inherits the events that its parent has by then: all, some
// or none. Nothing tells which, and opening its own could sample it twice. So then all begins
// again, unless threads are born all the time.
func (o *opener) open() ([]perf.Record, error) {
	const maxAttempts = 5
	threads, err := o.listThreads()
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		known := make(map[thread]bool, len(threads))
		for _, t := range threads {
			known[t] = true
		}
		sampled, err := o.openThreads(threads)
		if err != nil {
			return nil, err
		}
		records, err := snapshot(o.root, sampled)
		if err != nil || attempt == maxAttempts {
			return records, err
		}
		threads, _ = o.listThreads() // If the process has ended since, the rings have its last records.
		if anyBorn := slices.ContainsFunc(threads, func(t thread) bool { return !known[t] }); !anyBorn {
			return records, nil
		}
		if err := closeAll(o.buffers); err != nil {
			return nil, err
		}
		o.buffers = nil
	}
}

func (o *opener) listThreads() ([]thread, error) {
	return listThreads(o.root, o.attr.Bits&bitInheritThread == 0)
}

// openThreads opens the event for some threads on each CPU, and returns those that have it.
func (o *opener) openThreads(threads []thread) (sampled []thread, err error) {
	var lacking error
	byCPU := make(map[int]*buffer)
	for _, t := range threads {
		for _, cpu := range o.cpus {
			fd, err := o.openEvent(t, cpu)
			switch {
			case errors.Is(err, unix.ESRCH): // The thread has ended.
				continue
			case errors.Is(err, fs.ErrPermission) && t.pid != o.root: // The child is set-user-ID, say.
				continue
			case lacksEvent(err): // The CPU is of another kind, or has gone offline.
				lacking = explainOpen(err, &o.attr)
				continue
			case err != nil:
				return nil, explainOpen(err, &o.attr)
			}
			if byCPU[cpu] == nil {
				byCPU[cpu] = new(buffer)
				o.buffers = append(o.buffers, byCPU[cpu])
			}
			if err := byCPU[cpu].add(fd, o.ringSize); err != nil {
				return nil, err
			}
			sampled = append(sampled, t)
		}
	}
	if len(sampled) == 0 {
		return nil, cmp.Or(lacking, fmt.Errorf("it has exited: %w", errNoProcess))
	}
	return slices.Compact(sampled), nil
}

// openEvent opens one event. Until one is open, it finds out what the kernel is too old for.
func (o *opener) openEvent(t thread, cpu int) (fd int, err error) {
	const noGroup = -1
	for {
		fd, err = o.perfEventOpen(&o.attr, int(t.tid), cpu, noGroup, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if !errors.Is(err, unix.EINVAL) || len(o.buffers) > 0 {
			return fd, err
		}
		if !dropNewestFeature(&o.attr) {
			return fd, err
		}
	}
}

func closeAll(buffers []*buffer) error {
	var err error
	for _, b := range buffers {
		err = errors.Join(err, b.close())
	}
	return err
}
