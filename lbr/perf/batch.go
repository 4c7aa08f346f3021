package perf

import (
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/lbr/perf/internal/script"
	"github.com/pgokit/pgokit/mmap"
)

// A Batch is a run of consecutive records whose samples are not decoded yet.
// It lets many goroutines share one recording: they take turns to call
// [Reader.ReadBatch], which does little more than read, and then each decodes
// its own Batch while the others use the Reader.
//
// The zero Batch is empty and ready to use. A Batch must not be copied after
// use. Len, SideBand, PID and Sample are safe for concurrent use with one
// another, and stay valid after the Reader is closed. Like a slice, a Batch
// panics on an index that is out of range.
type Batch struct {
	_     [0]func()
	items []item

	// Samples that are decoded, wholly or but for their branches, and the
	// memory that their slices point into.
	samples      []Sample
	frames       []uint64
	files        []string
	branches     []lbr.Branch
	mispredicted []int

	// userStacks are the deferred call stacks of samples of perf.data.
	userStacks [][]uint64
}

// An item is a record on its way to the caller.
type item struct {
	side   Record       // nil for a sample or a deferred call stack
	attr   *attr        // for a sample of perf.data, its layout
	data   []byte       // what is left to decode: a record's body, or the text of branch entries
	chunk  *chunk.Chunk // the memory of data, to which the item holds a reference
	time   Time
	pos    int64  // the offset or line, for errors
	period uint64 // for a sample of perf.data, what replaces its own period, or 0
	pid    mmap.PID
	// sample is an index in Batch.samples if there is no attr. Otherwise it
	// counts Batch.userStacks from 1, and is 0 for none.
	sample  int32
	size    int32 // the bytes of memory that it keeps in use while in a queue
	isStack bool  // it is a deferred call stack, which no caller gets to see
}

// Len returns the number of records.
func (b *Batch) Len() int { return len(b.items) }

// SideBand returns record i, or nil if that is a sample. The caller may keep it.
func (b *Batch) SideBand(i int) Record { return b.items[i].side }

// PID returns the process of sample i without decoding the sample.
func (b *Batch) PID(i int) mmap.PID { return b.items[i].pid }

// Sample decodes record i, which must be a sample, into s. It sets every field,
// and reuses the memory of s's slices, so it allocates nothing once they have
// grown. The result shares no memory with b.
//
// The only error is a [*FormatError] that wraps [ErrMalformed]. It concerns
// this sample alone, which is then left with no addresses: the caller can count
// it and go on.
func (b *Batch) Sample(i int, s *Sample) error {
	it := &b.items[i]
	if it.side != nil {
		panic("perf: Batch.Sample called on a side-band record")
	}
	var err error
	if it.attr != nil {
		err = b.decodeData(it, s)
	} else {
		err = b.decodeText(it, s)
	}
	if err == nil {
		return nil
	}
	s.IP = 0
	s.Stack = s.Stack[:0]
	s.StackFiles = s.StackFiles[:0]
	s.Branches = s.Branches[:0]
	s.Mispredicted = s.Mispredicted[:0]
	s.WrongPathEntries = 0
	return publicError(err)
}

func (b *Batch) decodeData(it *item, s *Sample) error {
	if ok := it.attr.decodeSample(it.data, s); !ok {
		return fault.At(it.pos, ErrMalformed,
			"a sample of %d bytes is too short for its fields", abi.HeaderSize+len(it.data))
	}
	if it.period != 0 {
		s.Period = it.period
	}
	if it.sample > 0 {
		s.Stack = append(s.Stack, b.userStacks[it.sample-1]...)
	}
	s.fillDefaults()
	return nil
}

// decodeText copies a sample that was read from text or appended, and adds the
// branch entries that are still text.
func (b *Batch) decodeText(it *item, s *Sample) error {
	stack, files := s.Stack[:0], s.StackFiles[:0]
	entries := abi.Entries{Branches: s.Branches[:0], Mispredicted: s.Mispredicted[:0]}
	*s = b.samples[it.sample]
	stack = append(stack, s.Stack...)
	files = append(files, s.StackFiles...)
	entries.Branches = append(entries.Branches, s.Branches...)
	entries.Mispredicted = append(entries.Mispredicted, s.Mispredicted...)
	entries.WrongPath = s.WrongPathEntries
	bad := script.AppendEntries(&entries, it.data)
	s.Stack = stack
	s.StackFiles = files
	s.setEntries(entries)
	if len(bad) > 0 {
		return fault.OnLine(it.pos, ErrMalformed,
			"want a branch entry such as 0x4005c8/0x4005dc/P/-/-/0, got %.40q", bad)
	}
	return nil
}

// Reset empties b and keeps its memory.
func (b *Batch) Reset() {
	// Neighbours mostly share a chunk, and one atomic operation releases them all.
	for items := b.items; len(items) > 0; {
		c := items[0].chunk
		n := 1
		for n < len(items) && items[n].chunk == c {
			n++
		}
		c.Release(n)
		items = items[n:]
	}
	clear(b.items)
	b.items = b.items[:0]
	b.samples = b.samples[:0]
	b.frames = b.frames[:0]
	b.files = b.files[:0]
	b.branches = b.branches[:0]
	b.mispredicted = b.mispredicted[:0]
	clear(b.userStacks)
	b.userStacks = b.userStacks[:0]
}

// Append adds a copy of r, so that a source other than a [Reader] can fill a
// Batch. In a sample, a Period or Repeat of 0 becomes 1, and an IP of 0 becomes
// the leaf of its Stack. Its Event is shared, not copied; nil stands for the
// zero Event. A nil r adds nothing.
func (b *Batch) Append(r Record) {
	switch r := r.(type) {
	case *Sample:
		b.addSample(r, item{})
	case *Mmap:
		b.addSideBand(new(*r))
	case *Fork:
		b.addSideBand(new(*r))
	case *Exit:
		b.addSideBand(new(*r))
	case *Comm:
		b.addSideBand(new(*r))
	case *Lost:
		b.addSideBand(new(*r))
	case *FileID:
		b.addSideBand(new(*r))
	}
}

// noEvent is the event of appended samples that name none.
var noEvent Event

func (b *Batch) addSideBand(r Record) { b.items = append(b.items, item{side: r, pid: mmap.AnyPID}) }

// addData adds an item of perf.data, with the frames that its call stack goes on with.
func (b *Batch) addData(it item, userStack []uint64) {
	if len(userStack) > 0 {
		b.userStacks = append(b.userStacks, userStack)
		it.sample = int32(len(b.userStacks))
	}
	b.items = append(b.items, it)
}

// addSample adds a copy of s, to which decoding adds the branches in it.data.
func (b *Batch) addSample(s *Sample, it item) {
	it.pid = s.PID
	it.sample = int32(len(b.samples))
	b.items = append(b.items, it)
	b.samples = append(b.samples, *s)
	s = &b.samples[it.sample]
	s.Stack = keep(&b.frames, s.Stack)
	s.StackFiles = keep(&b.files, s.StackFiles)
	s.Branches = keep(&b.branches, s.Branches)
	s.Mispredicted = keep(&b.mispredicted, s.Mispredicted)
	if s.Event == nil {
		s.Event = &noEvent
	}
	s.fillDefaults()
}

// keep returns a copy of values at the end of arena.
func keep[T any](arena *[]T, values []T) []T {
	start := len(*arena)
	*arena = append(*arena, values...)
	return (*arena)[start:]
}

// fillDefaults gives the fields that a recording left out their stated values.
func (s *Sample) fillDefaults() {
	s.Period = max(s.Period, 1)
	s.Repeat = max(s.Repeat, 1)
	if s.IP == 0 && len(s.Stack) > 0 {
		s.IP = s.Stack[0]
	}
}
