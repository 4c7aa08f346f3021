package mmap

import (
	"maps"
	"slices"
)

// A PID identifies a process, or a thread where that is said. Real ones are
// not negative.
type PID int32

// The PIDs that name no single process.
const (
	// KernelPID owns the mappings of the kernel and its modules.
	KernelPID PID = -1
	// AnyPID stands for a process that is not known.
	AnyPID PID = -2
)

// Processes follows the address spaces of a machine through its events, which
// must come in time order. A process is known from its first event until its
// last known thread exits, and is then freed. [Processes.Fork],
// [Processes.StartThread], [Processes.Exit] and [Processes.Exec] ignore a
// negative pid, which perf writes for a task that it can no longer name.
//
// The zero value knows no process and is ready to use. It must not be copied
// after use, and is not safe for concurrent use, not even by readers alone: give
// other goroutines the snapshots that [Processes.Space] returns.
type Processes struct {
	_       [0]func()
	byPID   map[PID]*process
	kernel  Space
	unknown process  // what was mapped for AnyPID
	all     *overlay // nil until it is asked for
	serial  uint64
}

type process struct {
	space      Space
	threads    map[PID]struct{} // besides the main one
	mainExited bool
}

// Map applies [Space.Map] to a process, which need not be known yet. What is
// mapped for [AnyPID] shows only in that pid's space.
func (ps *Processes) Map(pid PID, m Mapping) {
	if pid == KernelPID {
		ps.kernel.Map(m)
		return
	}
	ps.serial++
	p := ps.ensure(pid)
	space := p.space
	space.add(m, ps.serial)
	ps.setSpace(p, space)
}

// Unmap applies [Space.Unmap] to a process, if it is known. For [AnyPID] it
// affects only what was mapped for that pid.
func (ps *Processes) Unmap(pid PID, start Addr, size uint64) {
	if pid == KernelPID {
		ps.kernel.Unmap(start, size)
	} else if p := ps.lookup(pid); p != nil {
		space := p.space
		space.Unmap(start, size)
		ps.setSpace(p, space)
	}
}

// Fork starts a process with one thread and a copy of its parent's space, which
// takes constant time. If the parent is not known, the space is empty. An
// earlier process with the child's pid is forgotten.
func (ps *Processes) Fork(child, parent PID) {
	var space Space
	if p := ps.byPID[parent]; p != nil {
		space = p.space
	}
	ps.restart(child, space)
}

// Exec empties a process's space and leaves it with only its main thread.
func (ps *Processes) Exec(pid PID) { ps.restart(pid, Space{}) }

// StartThread notes that a process has the thread tid, which keeps the process
// alive until it exits. It may be called again for the same thread. The main
// thread, whose tid is the pid, needs no call.
func (ps *Processes) StartThread(pid, tid PID) {
	if pid < 0 || tid < 0 {
		return
	}
	p := ps.ensure(pid)
	if tid == pid {
		return
	}
	if p.threads == nil {
		p.threads = map[PID]struct{}{}
	}
	p.threads[tid] = struct{}{}
}

// Exit ends the thread tid. The process ends once its main thread and every
// thread given to [Processes.StartThread] have, in any order. The kernel's
// space, where an exiting thread runs on for a moment, stays.
func (ps *Processes) Exit(pid, tid PID) {
	p := ps.byPID[pid]
	if p == nil {
		return
	}
	delete(p.threads, tid)
	p.mainExited = p.mainExited || tid == pid
	if p.mainExited && len(p.threads) == 0 {
		ps.setSpace(p, Space{})
		delete(ps.byPID, pid)
	}
}

// Space returns a snapshot of a process's space, which is empty if the process
// is not known. It takes constant time, and stays equal to later snapshots
// until the process's mappings change.
//
// The space of [AnyPID] is for samples without a pid. At each address it has
// the latest mapping that any process, the kernel apart, still holds. The first
// call for it indexes all live mappings, and from then on each event takes
// logarithmic time for every mapping that it creates or frees. That makes events
// about ten times as costly, so do not ask without need.
func (ps *Processes) Space(pid PID) Space {
	switch pid {
	case KernelPID:
		return ps.kernel
	case AnyPID:
		return ps.overlaid()
	}
	if p := ps.byPID[pid]; p != nil {
		return p.space
	}
	return Space{}
}

// Kernel returns a snapshot of the space of [KernelPID].
func (ps *Processes) Kernel() Space { return ps.kernel }

// Len returns the number of live processes. [KernelPID] and [AnyPID] are none.
func (ps *Processes) Len() int { return len(ps.byPID) }

func (ps *Processes) lookup(pid PID) *process {
	if pid == AnyPID {
		return &ps.unknown
	}
	return ps.byPID[pid]
}

func (ps *Processes) ensure(pid PID) *process {
	p := ps.lookup(pid)
	if p == nil {
		if ps.byPID == nil {
			ps.byPID = map[PID]*process{}
		}
		p = new(process)
		ps.byPID[pid] = p
	}
	return p
}

func (ps *Processes) restart(pid PID, space Space) {
	if pid < 0 {
		return
	}
	p := ps.ensure(pid)
	p.threads = nil
	p.mainExited = false
	ps.setSpace(p, space)
}

func (ps *Processes) setSpace(p *process, space Space) {
	if ps.all != nil {
		ps.all.retain(space.root) // first, so that what both trees share stays
		ps.all.release(p.space.root)
	}
	p.space = space
}

func (ps *Processes) overlaid() Space {
	if ps.all == nil {
		ps.all = new(overlay)
		ps.all.retain(ps.unknown.space.root)
		// The trees' shape decides between pieces of one event, so fix the order.
		for _, pid := range slices.Sorted(maps.Keys(ps.byPID)) {
			ps.all.retain(ps.byPID[pid].space.root)
		}
	}
	return Space{root: ps.all.byFirst, byLast: ps.all.byLast}
}
