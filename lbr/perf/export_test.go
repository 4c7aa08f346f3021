package perf

import "io"

// ChunkSize lets tests make input that spans several chunks.
const ChunkSize = chunkSize

// StoredEntries returns the number of branch entries in sample i of perf.data,
// with those that decoding leaves out.
func (b *Batch) StoredEntries(i int) int {
	entries, _ := b.items[i].attr.decodeSample(b.items[i].data, new(Sample))
	return entries
}

// NewSmallReader is NewReader with small chunks: quicker to make, and with more
// boundaries for a record to lie across.
func NewSmallReader(src io.Reader, opts *ReadOptions) (*Reader, error) {
	r := newReader(opts)
	r.pool.size = 600
	return r.opened(r.start(src))
}
