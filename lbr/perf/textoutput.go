package perf

import (
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/deferred"
	"github.com/pgokit/pgokit/lbr/perf/internal/script"
	"github.com/pgokit/pgokit/mmap"
)

// A textOutput takes the records of text. They go straight into a Batch until a
// call stack is deferred, and through the joiner from then on.
type textOutput struct {
	batch   *Batch
	joiner  *joiner
	joining bool
	offset  int64 // of the end of the last sample in the text
}

func (o *textOutput) addSideBand(r Record) {
	if !o.joining {
		o.batch.addSideBand(r)
		return
	}
	o.joiner.holdSideBand(item{side: r, pid: mmap.AnyPID})
}

// addSample adds a copy of a sample whose text ends at an offset.
func (o *textOutput) addSample(s *textSample, it item, offset int64) {
	it.size = int32(min(offset-o.offset, chunk.Size))
	o.offset = offset
	if s.cookie != 0 {
		o.joining = true
	}
	if !o.joining {
		o.batch.addSample(&s.Sample, it)
		return
	}
	o.joiner.holdText(s, it)
}

// addStack adds a copy of a deferred call stack.
func (o *textOutput) addStack(key deferred.Key, stack *script.Stack) {
	o.joining = true
	o.joiner.addStack(key, stack.Frames, stack.Files)
}
