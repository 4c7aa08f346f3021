package perf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/datafile"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/mmap"
)

// writtenAttr returns the attribute of an event, which declares the layout that
// an encoder gives its records.
func writtenAttr(event *Event) abi.Attr {
	a := abi.Attr{
		Period:     1,
		SampleType: abi.SampleIdentifier | abi.SampleIP | abi.SampleTID | abi.SampleTime | abi.SamplePeriod,
		Flags:      abi.AttrMmap | abi.AttrComm | abi.AttrTask | abi.AttrSampleIDAll | abi.AttrMmap2 | abi.AttrCommExec,
	}
	// An event that is not a generic one passes for cycles, under its own name.
	name, _, _ := strings.Cut(event.Name, ":")
	a.Type, a.Config = abi.GenericEvent(name)
	if event.HasStacks {
		a.SampleType |= abi.SampleCallchain
	}
	if event.HasBranches {
		a.SampleType |= abi.SampleBranchStack
		a.BranchSampleType = uint64(cmp.Or(event.BranchFilter&^branchLayoutOptions, BranchAny))
	}
	return a
}

// An encoder turns the records of this package into the kernel's. A method that
// adds a record adds nothing if it fails.
type encoder struct{ abi.Encoder }

func (e *encoder) sample(s *Sample, event *Event, id uint64, time Time) error {
	if err := checkPIDs(s.PID); err != nil {
		return err
	}
	ip := s.IP
	if ip == 0 && len(s.Stack) > 0 {
		ip = s.Stack[0]
	}
	start := e.Begin(abi.RecordSample, modeOf(arch.IsKernel(ip)))
	e.Words(id, ip, threadWord(s.PID, s.TID), uint64(time), max(s.Period, 1))
	if event.HasStacks {
		e.callchain(s.Stack)
	}
	if event.HasBranches {
		e.Words(uint64(len(s.Branches)))
		for i, b := range s.Branches {
			flags := uint64(abi.BranchPredicted)
			if slices.Contains(s.Mispredicted, i) {
				flags = abi.BranchMispredicted
			}
			e.Words(b.From, b.To, flags)
		}
	}
	return e.End(start)
}

// callchain adds a call stack with the markers that perf needs to resolve it.
func (e *encoder) callchain(stack []uint64) {
	start := len(e.Encoder)
	e.Words(0) // room for the number of words
	words := uint64(len(stack))
	for i, addr := range stack {
		inKernel := arch.IsKernel(addr)
		if i == 0 || inKernel != arch.IsKernel(stack[i-1]) {
			e.Words(contextMarker(inKernel))
			words++
		}
		e.Words(min(addr, abi.FirstContext-1)) // garbage must not pass for a marker
	}
	e.SetWord(start, words)
}

func contextMarker(inKernel bool) uint64 {
	if inKernel {
		return abi.ContextKernel
	}
	return abi.ContextUser
}

func (e *encoder) mmap(r *Mmap, time Time) error {
	m := &r.Mapping
	if err := cmp.Or(checkPIDs(r.PID), checkNames(m.Path)); err != nil {
		return err
	}
	misc := modeOf(r.PID == mmap.KernelPID)
	if m.Perm&mmap.Exec == 0 {
		misc |= abi.MiscMmapData
	}
	id := cutBuildID(m.BuildID)
	if id != "" {
		misc |= abi.MiscMmapBuildID
	}
	const mapPrivate = 2
	start := e.Begin(abi.RecordMmap2, misc)
	e.Words(threadWord(r.PID, r.TID), uint64(m.Start), m.Size, uint64(m.Offset))
	if id != "" {
		e.Uint32(uint32(len(id)))
		e.Padded(string(id), abi.BuildIDSize)
	} else {
		e.Words(abi.Pair(m.Inode.Major, m.Inode.Minor), m.Inode.Number, m.Inode.Generation)
	}
	e.Uint32(uint32(m.Perm))
	e.Uint32(mapPrivate)
	e.Name(m.Path)
	return e.endSideBand(start, r.PID, r.TID, time)
}

func (e *encoder) comm(r *Comm, time Time) error {
	if err := cmp.Or(checkPIDs(r.PID), checkNames(r.Name)); err != nil {
		return err
	}
	misc := abi.ModeUser
	if r.Exec {
		misc |= abi.MiscCommExec
	}
	start := e.Begin(abi.RecordComm, misc)
	e.Words(threadWord(r.PID, r.TID))
	e.Name(r.Name)
	return e.endSideBand(start, r.PID, r.TID, time)
}

// task adds a fork or an exit, which have the same fields.
func (e *encoder) task(kind abi.RecordType, r *Fork, time Time) error {
	if err := checkPIDs(r.PID, r.Parent); err != nil {
		return err
	}
	misc := abi.ModeUser
	if r.Synthesized {
		misc |= abi.MiscForkExec
	}
	start := e.Begin(kind, misc)
	e.Words(abi.Pair(r.PID, r.Parent))
	e.Words(abi.Pair(orFirstThread(r.TID, r.PID), orFirstThread(r.ParentTID, r.Parent)))
	e.Words(uint64(time))
	return e.endSideBand(start, r.PID, r.TID, time)
}

func (e *encoder) lost(r *Lost, time Time) error {
	start := e.Begin(abi.RecordLost, 0)
	e.Words(datafile.EventID(0), r.Samples)
	return e.endSideBand(start, 0, 0, time)
}

// endSideBand ends a record with the trailer that all events have in common.
func (e *encoder) endSideBand(start int, pid mmap.PID, tid TID, time Time) error {
	e.Words(threadWord(pid, tid), uint64(time), datafile.EventID(0))
	return e.End(start)
}

func (e *encoder) endRound() {
	start := e.Begin(datafile.RecordFinishedRound, 0)
	_ = e.End(start) // an empty record is not too long
}

// tableEntry returns r as the table of build ids has it.
func tableEntry(r *FileID) datafile.FileID {
	entry := datafile.FileID{Path: r.Path, BuildID: cutBuildID(r.BuildID), Misc: abi.ModeUser}
	if strings.HasPrefix(r.Path, kernelName) {
		entry.Path = kernelName
		entry.Misc = abi.ModeKernel
	}
	return entry
}

func cutBuildID(id mmap.BuildID) mmap.BuildID { return id[:min(len(id), abi.BuildIDSize)] }

// threadWord returns the word that holds a process and a thread.
func threadWord(pid mmap.PID, tid TID) uint64 { return abi.Pair(pid, orFirstThread(tid, pid)) }

// orFirstThread returns tid or, if that names no thread, the first one of pid.
func orFirstThread(tid TID, pid mmap.PID) TID { return cmp.Or(tid, max(TID(pid), 0)) }

func modeOf(inKernel bool) abi.Misc {
	if inKernel {
		return abi.ModeKernel
	}
	return abi.ModeUser
}

func checkPIDs(pids ...mmap.PID) error {
	if slices.Min(pids) < mmap.KernelPID {
		return fault.Errorf(ErrUnsupported, "perf.data needs a process for each record, and got none")
	}
	return nil
}

func checkNames(names ...string) error {
	for _, name := range names {
		if strings.Contains(name, "\x00") {
			return fault.Errorf(ErrUnsupported, "perf.data cannot hold the NUL in %.60q", name)
		}
	}
	return nil
}

// checkFilter refuses options that a Reader would, since they may change the layout of samples.
func checkFilter(e *Event) error {
	if unknown := e.BranchFilter &^ knownBranchOptions; unknown != 0 && e.HasBranches {
		return fault.At(0, ErrUnsupported, "the event %q has the unknown branch filter %v", e.Name, unknown)
	}
	return nil
}
