package perf

// ChunkSize lets tests make input that spans several chunks.
const ChunkSize = chunkSize

// StoredEntries returns the number of branch entries in sample i of perf.data,
// with those that decoding leaves out.
func (b *Batch) StoredEntries(i int) int {
	entries, _ := b.items[i].attr.decodeSample(b.items[i].data, new(Sample))
	return entries
}
