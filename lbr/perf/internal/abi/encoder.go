package abi

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// An Encoder builds little-endian records. The zero Encoder is empty.
type Encoder []byte

// Words adds 8 bytes for each value.
func (e *Encoder) Words(values ...uint64) {
	for _, v := range values {
		*e = binary.LittleEndian.AppendUint64(*e, v)
	}
}

// Uint32 adds a field of 4 bytes.
func (e *Encoder) Uint32(v uint32) { *e = binary.LittleEndian.AppendUint32(*e, v) }

// SetWord replaces the word at an offset.
func (e *Encoder) SetWord(offset int, v uint64) { binary.LittleEndian.PutUint64((*e)[offset:], v) }

// Pair returns the word that holds two 32-bit fields.
func Pair[A, B ~int32 | ~uint32](first A, second B) uint64 {
	return uint64(uint32(first)) | uint64(uint32(second))<<32
}

// Padded adds s and then NULs, size bytes in all.
func (e *Encoder) Padded(s string, size int) {
	*e = append(*e, s...)
	*e = append(*e, make([]byte, size-len(s))...)
}

// Name adds s with the NULs that end it and fill its last word.
func (e *Encoder) Name(s string) { e.Padded(s, NameSize(s)) }

// NameSize returns the number of bytes that [Encoder.Name] adds.
func NameSize(s string) int { return (len(s)/WordSize + 1) * WordSize }

// Begin adds a record's header, and returns its offset for [Encoder.End].
func (e *Encoder) Begin(kind RecordType, misc Misc) (start int) {
	start = len(*e)
	e.Words(Pair(kind, uint32(misc)))
	return start
}

// End fills in the size of the record at start, or removes it if it is too long.
func (e *Encoder) End(start int) error {
	size := len(*e) - start
	if size > MaxRecordSize {
		*e = (*e)[:start]
		return fault.Errorf(fault.ErrLimit,
			"a record of %d bytes is over the %d that perf.data can hold", size, MaxRecordSize)
	}
	const sizeOffset = 6
	binary.LittleEndian.PutUint16((*e)[start+sizeOffset:], uint16(size))
	return nil
}
