package perf

import (
	"slices"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/deferred"
)

// A joiner holds records on their way into a Batch, for as long as a sample among
// them lacks its deferred call stack. Package deferred has the rules.
type joiner struct {
	queue *deferred.Queue[heldRecord]
	info  *Info

	// The memory that held samples and stacks are copied to; see keepInSlab.
	samples []textSample
	frames  []uint64
	files   []string

	joined deferred.Stack // a call stack that is being put together
}

// A heldRecord is an item that is in no Batch.
type heldRecord struct {
	item
	text *textSample // for a sample of text
}

// A textSample is a sample of text, but for its branch entries.
type textSample struct {
	Sample
	// cookie stands for the rest of the call stack, unless it is 0. If
	// mayBeFrame is set, it is just the last frame should no stack come for it.
	cookie     uint64
	mayBeFrame bool
}

// heldOverhead is about what holding a record takes besides [item.size].
const heldOverhead = 256

func newJoiner(maxSize int64, info *Info) *joiner {
	return &joiner{queue: deferred.NewQueue[heldRecord](maxSize), info: info}
}

// keepInSlab returns a copy of values that is never overwritten. Many copies share
// one allocation, which the garbage collector frees after the last of them.
func keepInSlab[T any](slab *[]T, values ...T) []T {
	const slabLength = 1024
	if cap(*slab)-len(*slab) < len(values) {
		*slab = make([]T, 0, max(slabLength, len(values)))
	}
	return slices.Clip(keep(slab, values))
}

// holdSideBand adds a side-band record.
func (j *joiner) holdSideBand(it item) {
	if exit, ok := it.side.(*Exit); ok {
		j.queue.MovedOn(int32(exit.TID))
	}
	j.queue.Add(heldRecord{item: it}, int(it.size)+heldOverhead)
}

// holdData takes all items out of a batch of perf.data. It matches stacks by
// thread, besides their cookie, only if byThread says that all records name one.
func (j *joiner) holdData(b *Batch, byThread bool) {
	keyOf := func(tid int32, cookie uint64) deferred.Key {
		if !byThread {
			tid = 0
		}
		return deferred.Key{TID: tid, Cookie: cookie}
	}
	for _, it := range b.items {
		switch {
		case it.side != nil:
			j.holdSideBand(it)
		case it.isStack:
			stack, _ := it.attr.ParseDeferredStack(it.data) // it was whole when it was queued
			j.joined.Frames = abi.AppendFrames(j.joined.Frames[:0], stack.Callchain, it.attr.Order)
			j.addStack(keyOf(stack.TID, stack.Cookie), j.joined.Frames, nil)
			it.chunk.Release(1)
		default:
			var raw abi.Sample
			it.attr.ParseSample(it.data, &raw) // decoding reports one that is too short
			size := int(it.size) + heldOverhead
			if _, cookie, ok := abi.CutCookie(raw.Callchain, it.attr.Order); ok {
				j.queue.AddDeferred(heldRecord{item: it}, size, keyOf(raw.TID, cookie))
			} else {
				j.queue.Add(heldRecord{item: it}, size)
			}
		}
	}
	clear(b.items)
	b.items = b.items[:0]
}

// holdText adds a copy of a sample of text, whose branch entries are in it.
func (j *joiner) holdText(s *textSample, it item) {
	held := heldRecord{item: it, text: &keepInSlab(&j.samples, *s)[0]}
	held.text.Stack = keepInSlab(&j.frames, s.Stack...)
	held.text.StackFiles = keepInSlab(&j.files, s.StackFiles...)
	size := int(it.size) + heldOverhead
	if s.cookie == 0 {
		j.queue.Add(held, size)
		return
	}
	j.queue.AddDeferred(held, size, deferred.Key{TID: int32(s.TID), Cookie: s.cookie})
}

// addStack takes in a copy of a deferred call stack.
func (j *joiner) addStack(key deferred.Key, frames []uint64, files []string) {
	j.queue.AddStack(key, deferred.Stack{
		Frames: keepInSlab(&j.frames, frames...),
		Files:  keepInSlab(&j.files, files...),
	})
}

// release moves the next records that need not wait any longer to b.
func (j *joiner) release(b *Batch) {
	for size := 0; size < maxBatchSize && j.queue.HasReady(); {
		e := j.queue.Pop()
		it := e.Record.item
		missing := e.Deferred && !e.Joined
		size += int(it.size) + abi.WordSize*len(e.Stack.Frames)
		if s := e.Record.text; s != nil {
			if missing && s.mayBeFrame {
				missing = false
				e.Stack.Frames = []uint64{s.cookie}
			}
			j.extendStack(&s.Sample, e.Stack)
			b.addSample(&s.Sample, it)
		} else {
			b.addData(it, e.Stack.Frames)
		}
		if missing {
			j.info.MissingStacks++
		}
	}
}

// extendStack gives s its frames and then the given ones, in memory that the next
// call reuses.
func (j *joiner) extendStack(s *Sample, rest deferred.Stack) {
	j.joined.Frames = j.joined.Frames[:0]
	j.joined.Files = j.joined.Files[:0]
	hasFiles := len(s.StackFiles)+len(rest.Files) > 0
	for _, part := range [...]deferred.Stack{{Frames: s.Stack, Files: s.StackFiles}, rest} {
		j.joined.Frames = append(j.joined.Frames, part.Frames...)
		j.joined.Files = append(j.joined.Files, part.Files...)
		for hasFiles && len(j.joined.Files) < len(j.joined.Frames) {
			j.joined.Files = append(j.joined.Files, "")
		}
	}
	s.Stack = j.joined.Frames
	s.StackFiles = j.joined.Files
}
