package perf

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/pgokit/pgokit/mmap"
)

// An encoder builds little-endian perf.data. A method that adds a record adds
// nothing if it fails.
type encoder []byte

func (e *encoder) words(values ...uint64) {
	for _, v := range values {
		*e = binary.LittleEndian.AppendUint64(*e, v)
	}
}

func (e *encoder) u32(v uint32) { *e = binary.LittleEndian.AppendUint32(*e, v) }

// pair returns the word that holds two 32-bit fields.
func pair[A, B ~int32 | ~uint32](first A, second B) uint64 {
	return uint64(uint32(first)) | uint64(uint32(second))<<32
}

// padded adds s and then NULs, size bytes in all.
func (e *encoder) padded(s string, size int) {
	*e = append(append(*e, s...), make([]byte, size-len(s))...)
}

// name adds s with the NULs that end it and fill its last word.
func (e *encoder) name(s string) { e.padded(s, nameSize(s)) }

func nameSize(s string) int { return len(s)&^7 + 8 }

func (e *encoder) sizedString(s string) {
	e.u32(uint32(nameSize(s)))
	e.name(s)
}

func checkNames(names ...string) error {
	for _, name := range names {
		if strings.Contains(name, "\x00") {
			return refuse(ErrUnsupported, "perf.data cannot hold the NUL in %.60q", name)
		}
	}
	return nil
}

// begin adds a record's header, and returns its position for end.
func (e *encoder) begin(kind recordType, misc uint16) int {
	e.words(uint64(kind) | uint64(misc)<<32)
	return len(*e) - recordHeaderSize
}

// end fills in the size of the record at start, or removes it if it is too long.
func (e *encoder) end(start int) error {
	size := len(*e) - start
	if size > maxRecordSize {
		*e = (*e)[:start]
		return refuse(ErrLimit, "a record of %d bytes is over the %d that perf.data can hold", size, maxRecordSize)
	}
	binary.LittleEndian.PutUint16((*e)[start+6:], uint16(size))
	return nil
}

// endSideBand ends a record with the trailer that all events have in common.
func (e *encoder) endSideBand(start int, pid mmap.PID, tid TID, time Time) error {
	e.words(ids(pid, tid), uint64(time), eventID(0))
	return e.end(start)
}

// ids returns the word of a process and thread. No thread means the first.
func ids(pid mmap.PID, tid TID) uint64 { return pair(pid, orFirst(tid, pid)) }

func orFirst(tid TID, pid mmap.PID) TID { return cmp.Or(tid, max(TID(pid), 0)) }

// eventID returns the id of the event at an index.
func eventID(i int) uint64 { return uint64(i) + 1 }

// inKernel reports whether addr is in the upper half of a 64-bit address space.
func inKernel(addr uint64) bool { return addr >= 1<<63 }

func modeOf(kernel bool) uint16 {
	if kernel {
		return modeKernel
	}
	return modeUser
}

func (e *encoder) sample(s *Sample, event *Event, id uint64, time Time) error {
	if err := checkPIDs(s.PID); err != nil {
		return err
	}
	ip := s.IP
	if ip == 0 && len(s.Stack) > 0 {
		ip = s.Stack[0]
	}
	start := e.begin(recordSample, modeOf(inKernel(ip)))
	e.words(id, ip, ids(s.PID, s.TID), uint64(time), max(s.Period, 1))
	if event.HasStacks {
		e.callchain(s.Stack)
	}
	if event.HasBranches {
		const predicted = 2
		e.words(uint64(len(s.Branches)))
		for _, b := range s.Branches {
			e.words(b.From, b.To, predicted)
		}
	}
	return e.end(start)
}

// callchain adds a call stack with the markers that perf needs to resolve it.
func (e *encoder) callchain(stack []uint64) {
	start := len(*e)
	e.words(0)
	for i, addr := range stack {
		switch {
		case i > 0 && inKernel(addr) == inKernel(stack[i-1]):
		case inKernel(addr):
			e.words(contextKernel)
		default:
			e.words(contextUser)
		}
		e.words(min(addr, firstContext-1)) // garbage must not pass for a marker
	}
	binary.LittleEndian.PutUint64((*e)[start:], uint64(len(*e)-start)/8-1)
}

func (e *encoder) mmap(r *Mmap, time Time) error {
	m := &r.Mapping
	if err := cmp.Or(checkPIDs(r.PID), checkNames(m.Path)); err != nil {
		return err
	}
	misc := modeOf(r.PID == mmap.KernelPID)
	if m.Perm&mmap.Exec == 0 {
		misc |= miscMmapData
	}
	id := cutBuildID(m.BuildID)
	if id != "" {
		misc |= miscMmapBuildID
	}
	const private = 2
	start := e.begin(recordMmap2, misc)
	e.words(ids(r.PID, r.TID), uint64(m.Start), m.Size, uint64(m.Offset))
	e.u32(uint32(len(id)))
	e.padded(id, buildIDSize)
	e.words(pair(uint32(m.Perm), uint32(private)))
	e.name(m.Path)
	return e.endSideBand(start, r.PID, r.TID, time)
}

func cutBuildID(id mmap.BuildID) string { return string(id[:min(len(id), buildIDSize)]) }

func (e *encoder) comm(r *Comm, time Time) error {
	if err := cmp.Or(checkPIDs(r.PID), checkNames(r.Name)); err != nil {
		return err
	}
	misc := uint16(modeUser)
	if r.Exec {
		misc |= miscCommExec
	}
	start := e.begin(recordComm, misc)
	e.words(ids(r.PID, r.TID))
	e.name(r.Name)
	return e.endSideBand(start, r.PID, r.TID, time)
}

// task adds a fork or an exit, which have the same fields.
func (e *encoder) task(kind recordType, r *Fork, time Time) error {
	if err := checkPIDs(r.PID, r.Parent); err != nil {
		return err
	}
	misc := uint16(modeUser)
	if r.Synthesized {
		misc |= miscForkExec
	}
	start := e.begin(kind, misc)
	e.words(pair(r.PID, r.Parent), pair(orFirst(r.TID, r.PID), orFirst(r.ParentTID, r.Parent)), uint64(time))
	return e.endSideBand(start, r.PID, r.TID, time)
}

func (e *encoder) lost(r *Lost, time Time) error {
	start := e.begin(recordLost, 0)
	e.words(eventID(0), r.Samples)
	return e.endSideBand(start, 0, 0, time)
}

func (e *encoder) buildID(r *FileID) error {
	if err := checkNames(r.Path); err != nil {
		return err
	}
	const host = 1<<32 - 1
	name, id := r.Path, cutBuildID(r.BuildID)
	if strings.HasPrefix(name, kernelName) {
		name = kernelName
	}
	start := e.begin(recordBuildID, modeOf(name == kernelName)|miscBuildIDSize)
	e.u32(host)
	e.padded(id, buildIDSize)
	e.u32(uint32(len(id)))
	e.padded(name, nameSize(name)+4) // to a whole word
	return e.end(start)
}
