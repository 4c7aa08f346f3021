package perf

import (
	"io"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
)

// ChunkSize lets tests make input that spans several chunks.
const ChunkSize = chunk.Size

// StoredEntries returns the number of branch entries in sample i of perf.data,
// with those that decoding leaves out.
func (b *Batch) StoredEntries(i int) int {
	var raw abi.Sample
	b.items[i].attr.ParseSample(b.items[i].data, &raw)
	return len(raw.BranchStack) / abi.BranchEntrySize
}

// NewSmallReader is NewReader with small chunks: quicker to make, and with more
// boundaries for a record to lie across.
func NewSmallReader(src io.Reader, opts *ReadOptions) (*Reader, error) {
	r := newReader(opts)
	r.pool = chunk.NewPool(600)
	return r.opened(r.start(src))
}
