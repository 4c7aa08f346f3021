package perf

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
)

// The fields that a sample may have: bits of perf_event_attr's sample_type.
// All others follow the branch stack, and so need no reading.
const (
	sampleIP          = 1 << 0
	sampleTID         = 1 << 1
	sampleTime        = 1 << 2
	sampleAddr        = 1 << 3
	sampleRead        = 1 << 4
	sampleCallchain   = 1 << 5
	sampleID          = 1 << 6
	sampleCPU         = 1 << 7
	samplePeriod      = 1 << 8
	sampleStreamID    = 1 << 9
	sampleRaw         = 1 << 10
	sampleBranchStack = 1 << 11
	sampleIdentifier  = 1 << 16

	// trailerFields are those that sample_id_all adds to side-band records.
	trailerFields = sampleTID | sampleTime | sampleID | sampleStreamID | sampleCPU | sampleIdentifier
)

// The parts of a sample's counter values: bits of read_format.
const (
	readTimeEnabled = 1 << iota
	readTimeRunning
	readID
	readGroup
	readLost
)

// The bit fields of perf_event_attr.
const (
	attrExcludeUser   = 1 << 4
	attrExcludeKernel = 1 << 5
	attrMmap          = 1 << 8
	attrComm          = 1 << 9
	attrFreq          = 1 << 10
	attrTask          = 1 << 13
	attrSampleIDAll   = 1 << 18
	attrMmap2         = 1 << 23
	attrCommExec      = 1 << 24
)

const (
	minAttrSize     = 64
	branchEntrySize = 24
	// branchNotTaken is a bit field of an entry, which perf inject sets when
	// it makes branch stacks from Arm SPE data.
	branchNotTaken = 1 << 33
)

// genericEvents holds the names of the events that every machine has, by the
// attribute's type and config.
var genericEvents = [...][]string{
	{"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
		"bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"},
	{"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
		"major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches"},
}

// An attr is an event of perf.data with the layout of its records.
type attr struct {
	event  Event
	frozen bool // event has been handed out

	order      byteOrder
	config     uint64
	period     uint64 // 0 if it varies
	fields     uint64
	readFormat uint64
	trailer    uint64 // the fields that end its side-band records
	branchType BranchFilter
}

// parseAttr reads a perf_event_attr of any version: later ones only add fields.
func parseAttr(data []byte, order byteOrder) *attr {
	var b [80]byte
	copy(b[:], data)
	a := &attr{
		order:      order,
		config:     order.u64(b[8:]),
		fields:     order.u64(b[24:]),
		readFormat: order.u64(b[32:]),
	}
	flags := order.bitFields(b[40:])
	if flags&attrFreq == 0 {
		a.period = order.u64(b[16:])
	}
	if flags&attrSampleIDAll != 0 {
		a.trailer = a.fields & trailerFields
	}
	if a.has(sampleBranchStack) {
		a.branchType = BranchFilter(order.u64(b[72:]))
	}
	a.event = Event{
		Name:         genericName(order.u32(b[:]), a.config, flags),
		BranchFilter: a.branchType,
		HasBranches:  a.has(sampleBranchStack),
		HasStacks:    a.has(sampleCallchain),
	}
	return a
}

// genericName names an event for which the recording has no name.
func genericName(kind uint32, config, flags uint64) string {
	const raw = 4
	name := fmt.Sprintf("type%d/config=%#x/", kind, config)
	// On hybrid CPUs the upper half of config chooses the kind of core.
	if id := uint32(config); kind < uint32(len(genericEvents)) && id < uint32(len(genericEvents[kind])) {
		name = genericEvents[kind][id]
		if pmu := config >> 32; pmu != 0 {
			name = fmt.Sprintf("type%d/%s/", pmu, name)
		}
	} else if kind == raw {
		name = fmt.Sprintf("r%x", config)
	}
	switch flags & (attrExcludeUser | attrExcludeKernel) {
	case attrExcludeKernel:
		return name + ":u"
	case attrExcludeUser:
		return name + ":k"
	}
	return name
}

func (a *attr) has(field uint64) bool { return a.fields&field != 0 }

// rename takes a better name for the event, unless others may be reading it.
func (a *attr) rename(name string) {
	if name != "" && !a.frozen {
		a.event.Name = name
	}
}

// sizeOf returns the bytes that a set of one-word fields takes.
func sizeOf(fields uint64) int { return 8 * bits.OnesCount64(fields) }

// fixedSize returns the size of the fields that begin a sample and never vary.
func (a *attr) fixedSize() int {
	return sizeOf(a.fields & (trailerFields | sampleIP | sampleAddr | samplePeriod))
}

// peekSample returns a sample's process and time, if it has them.
func (a *attr) peekSample(body []byte) (pid mmap.PID, time Time, timed bool) {
	pid = mmap.AnyPID
	if len(body) < a.fixedSize() {
		return pid, 0, false
	}
	body = body[sizeOf(a.fields&(sampleIdentifier|sampleIP)):]
	if a.has(sampleTID) {
		pid, body = toPID(a.order.u32(body)), body[8:]
	}
	if a.has(sampleTime) {
		return pid, Time(a.order.u64(body)), true
	}
	return pid, 0, false
}

// toPID converts a recorded pid. The kernel writes -1 for a task that is almost
// gone, and can then be running nothing but the kernel.
func toPID(pid uint32) mmap.PID { return max(mmap.PID(pid), mmap.KernelPID) }

// decodeSample fills s from a sample's body. It returns the number of branch
// entries that are stored, and whether the body was long enough.
func (a *attr) decodeSample(body []byte, s *Sample) (entries int, ok bool) {
	s.Event, s.PID, s.TID, s.Time, s.IP, s.Period, s.Repeat = &a.event, mmap.AnyPID, 0, 0, 0, a.period, 1
	s.Stack, s.StackFiles, s.Branches = s.Stack[:0], s.StackFiles[:0], s.Branches[:0]
	c := cursor{data: body, order: a.order}
	if fixed := c.bytes(uint64(a.fixedSize())); !c.short {
		a.decodeFixed(fixed, s)
	}
	if a.has(sampleRead) {
		a.skipCounters(&c)
	}
	if a.has(sampleCallchain) {
		s.Stack = a.order.appendFrames(s.Stack, c.array(c.u64(), 8))
	}
	if a.has(sampleRaw) {
		c.bytes(uint64(c.u32()))
	}
	if a.has(sampleBranchStack) {
		n := c.u64()
		if a.branchType&branchHardwareIndex != 0 {
			c.u64()
		}
		s.Branches, entries = a.order.appendBranches(s.Branches, c.array(n, branchEntrySize)), int(n)
	}
	s.fillDefaults()
	return entries, !c.short
}

func (a *attr) decodeFixed(b []byte, s *Sample) {
	if a.has(samplePeriod) {
		s.Period = a.order.u64(b[len(b)-8:])
	}
	b = b[sizeOf(a.fields&sampleIdentifier):]
	if a.has(sampleIP) {
		s.IP, b = a.order.u64(b), b[8:]
	}
	if a.has(sampleTID) {
		s.PID, s.TID, b = toPID(a.order.u32(b)), TID(a.order.u32(b[4:])), b[8:]
	}
	if a.has(sampleTime) {
		s.Time = Time(a.order.u64(b))
	}
}

func (a *attr) skipCounters(c *cursor) {
	counters := uint64(1)
	if a.readFormat&readGroup != 0 {
		counters = c.u64()
	}
	c.bytes(uint64(sizeOf(a.readFormat & (readTimeEnabled | readTimeRunning))))
	c.array(counters, uint64(8+sizeOf(a.readFormat&(readID|readLost))))
}

func (o byteOrder) appendFrames(stack []uint64, words []byte) []uint64 {
	for ; len(words) >= 8; words = words[8:] {
		if addr := o.u64(words); addr < firstContext {
			stack = append(stack, addr)
		}
	}
	return stack
}

func (o byteOrder) appendBranches(branches []lbr.Branch, entries []byte) []lbr.Branch {
	branches = slices.Grow(branches, len(entries)/branchEntrySize)
	for ; len(entries) >= branchEntrySize; entries = entries[branchEntrySize:] {
		from, to := o.u64(entries), o.u64(entries[8:])
		if from|to != 0 && o.bitFields(entries[16:])&branchNotTaken == 0 {
			branches = append(branches, lbr.Branch{From: from, To: to})
		}
	}
	return branches
}
