package perf

import (
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
)

// A Record is one thing that a recording says: a [*Sample], or one of the
// side-band records [*Mmap], [*Fork], [*Exit], [*Comm], [*Lost] and [*FileID].
// More kinds may be added, so a type switch should ignore those it does not
// know.
//
// Records are plain values, safe for concurrent reading. In a zero record every
// field is zero or absent.
type Record interface{ record() }

func (*Sample) record() {}
func (*Mmap) record()   {}
func (*Fork) record()   {}
func (*Exit) record()   {}
func (*Comm) record()   {}
func (*Lost) record()   {}
func (*FileID) record() {}

// A TID identifies a thread. The first thread of a process has the process's
// id. It is 0 where a recording names no thread.
type TID int32

// A Time is a reading of the recording's clock, in nanoseconds from an
// arbitrary start. It is 0 where a recording has none.
type Time uint64

// A Sample says where one thread was when an event's counter overflowed.
// All of its addresses are runtime addresses, except as noted for Stack.
type Sample struct {
	_ [0]func()

	// Event is what was counted. A [Reader] never leaves it nil.
	Event *Event
	// PID is the process, or [mmap.AnyPID] if the recording does not tell.
	PID  mmap.PID
	TID  TID
	Time Time
	// IP is the address of the sampled instruction, which need not be where
	// Stack begins. Where the recording has only a call stack, as text mostly
	// does, it is a frame of Stack or else [UnknownKernelIP]; see
	// [Event.IPDoubts]. Where it has neither, it is 0.
	IP uint64
	// Period is the number of events that the sample stands for: its own
	// period, else the event's fixed one, else 1. Where samples hold the values
	// of counters, as with perf record's modifier S, it is how far the counter
	// of Event has advanced, and each counter that has makes a Sample.
	Period uint64
	// Repeat is how many times this same sample was taken. It is 1, except in
	// text with repeat counts.
	Repeat uint64
	// Stack is the call stack: the leaf's address, then return addresses. It
	// includes any deferred frames. In text they are as printed, and some
	// versions of perf, such as 6.1, print offsets into the frames' files instead.
	Stack []uint64
	// StackFiles holds the file name that text has beside each frame of Stack,
	// or "" for a frame with none. It is empty if no frame has one.
	StackFiles []string
	// Branches is the branch stack, newest first, without the entries that are
	// all zero, marked as not taken, or on a wrong path.
	Branches []lbr.Branch
	// Mispredicted has, in rising order, the indexes in Branches of the entries that the
	// recording marks as mispredicted. Not every processor marks them.
	Mispredicted []int
	// WrongPathEntries is the number of entries that were left out of Branches because the
	// processor only speculated them, and they never ran. AMD's processors record such
	// entries.
	WrongPathEntries int
}

// UnknownKernelIP is the [Sample.IP] of a sample that was taken in the kernel, if the text
// of perf script does not show its address. It is in the kernel's half of the address
// space, and no machine has code there.
const UnknownKernelIP uint64 = 1 << 63

// An Mmap says that a process mapped a file, or changed a mapping.
//
// The kernel and its modules have [mmap.KernelPID]. The kernel's own mapping
// has perf's name for it, such as "[kernel.kallsyms]_text", and as its Offset
// the runtime address of the symbol that ends that name.
type Mmap struct {
	_    [0]func()
	PID  mmap.PID
	TID  TID
	Time Time
	// Mapping has a BuildID if the record or the recording's table gives one.
	Mapping mmap.Mapping
}

// A Fork says that a process began or, if PID equals Parent, a thread.
type Fork struct {
	_              [0]func()
	PID, Parent    mmap.PID
	TID, ParentTID TID
	Time           Time
	// Synthesized is set for a task that was already running when perf began.
	// Such a process does not inherit its parent's mappings: its own follow.
	Synthesized bool
}

// An Exit says that a thread ended. A process ends with its last thread, which
// need not be its first.
type Exit struct {
	_    [0]func()
	PID  mmap.PID
	TID  TID
	Time Time
}

// A Comm says that a thread took a name.
type Comm struct {
	_    [0]func()
	PID  mmap.PID
	TID  TID
	Time Time
	Name string
	// Exec is set if the process began another program, which ends all of its
	// mappings. Linux marks this from version 3.16 on.
	Exec bool
}

// A Lost says that the kernel dropped samples, mostly because perf did not
// keep up. Side-band records may be among them.
type Lost struct {
	_       [0]func()
	Time    Time
	Samples uint64
}

// A FileID gives the build id of a file after mappings of it were delivered
// without one. That happens only in perf.data that cannot seek, where the table
// of build ids comes last, and in pipe mode.
type FileID struct {
	_ [0]func()
	// Path is spelled as in those mappings.
	Path    string
	BuildID mmap.BuildID
}
