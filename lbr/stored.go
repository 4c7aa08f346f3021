package lbr

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"math"

	"github.com/pgokit/pgokit/internal/filetype"
)

// Stored counts are a header, a body and a checksum. docs/counts-format.md specifies
// them, and what it says is promised for good.
const (
	storedMagic   = filetype.StoredCountsMagic
	storedVersion = 1

	versionOffset  = len(storedMagic)
	bodySizeOffset = versionOffset + 4
	headerSize     = bodySizeOffset + 8
	checksumSize   = 4
)

// The flags with which a body begins.
const (
	flagContexts = 1 << iota
	flagAddressesOnly
	flagFolded

	knownFlags = flagContexts | flagAddressesOnly | flagFolded
)

// sharedPerByte bounds the memory that a small file can ask for. For each of their
// bytes so far, the contexts may have taken so many callers from those before them.
const sharedPerByte = 32

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// IsStored reports whether a file that begins with head holds what [Counts.MarshalBinary]
// writes. Eight bytes are enough to tell.
func IsStored(head []byte) bool { return bytes.HasPrefix(head, []byte(storedMagic)) }

// MarshalBinary returns the counts in their compact binary form, which holds all that
// they know: contexts, bridges, folded stacks, [Counts.TakenBranches], [Origin] and [Sampling]. Equal
// counts give equal bytes, and every later release reads them. The error is always nil.
func (c *Counts) MarshalBinary() ([]byte, error) { return c.stored(), nil }

func (c *Counts) stored() []byte {
	body := encodeBody(c)
	data := []byte(storedMagic)
	data = binary.LittleEndian.AppendUint32(data, storedVersion)
	data = binary.LittleEndian.AppendUint64(data, uint64(len(body)))
	data = append(data, body...)
	return binary.LittleEndian.AppendUint32(data, checksum(data))
}

// UnmarshalBinary replaces the counts with those that [Counts.MarshalBinary] wrote. If data
// holds several results of MarshalBinary end to end, they are added up. Every error is a
// [*FormatError], and leaves the counts as they were.
func (c *Counts) UnmarshalBinary(data []byte) error {
	counts, err := readStored(bytes.NewReader(data))
	if err != nil {
		return err
	}
	*c = *counts
	return nil
}

// ReadEach reads results of [Counts.MarshalBinary] that were joined end to end, and yields
// them one by one, in order. They may be of different builds. An error is a [*FormatError],
// and ends the sequence.
func ReadEach(r io.Reader) iter.Seq2[*Counts, error] {
	return func(yield func(*Counts, error) bool) {
		in := storedReader{in: bufio.NewReader(r)}
		for !in.atEnd() {
			counts, err := in.next()
			if !yield(counts, err) || err != nil {
				return
			}
		}
	}
}

// readStored adds up the stored counts that follow one another in r.
func readStored(r io.Reader) (*Counts, error) {
	in := storedReader{in: bufio.NewReader(r)}
	var sum *Counts
	for !in.atEnd() {
		start := in.offset
		counts, err := in.next()
		if err != nil {
			return nil, err
		}
		if sum == nil {
			sum = counts
		} else if err := sum.Merge(counts); err != nil {
			return nil, &FormatError{Offset: start, Err: err}
		}
	}
	return sum, nil
}

type storedReader struct {
	in     *bufio.Reader
	offset int64
	err    error // of the last look ahead
}

// atEnd reports whether some counts have been read, and nothing follows them.
func (r *storedReader) atEnd() bool {
	_, err := r.in.Peek(1)
	if err == io.EOF {
		return r.offset > 0
	}
	r.err = err
	return false
}

func (r *storedReader) next() (*Counts, error) {
	if r.err != nil {
		return nil, &FormatError{Offset: r.offset, Err: r.err}
	}
	data, err := readEnvelope(r.in)
	if err != nil {
		return nil, &FormatError{Offset: r.offset, Err: err}
	}
	counts, fault := decodeBody(data[headerSize : len(data)-checksumSize])
	if fault != nil {
		return nil, &FormatError{Offset: r.offset + int64(fault.Offset), Err: fault.Err}
	}
	r.offset += int64(len(data))
	return counts, nil
}

// readEnvelope returns the next header, body and checksum, once they agree.
func readEnvelope(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(filetype.HeadSize)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a failed read.
		return nil, err
	}
	if err := checkHeader(head); err != nil {
		return nil, err
	}
	bodySize := binary.LittleEndian.Uint64(head[bodySizeOffset:])
	size := int64(min(bodySize, math.MaxInt64/2)) + int64(headerSize+checksumSize)
	data, err := io.ReadAll(io.LimitReader(r, size))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) < size {
		return nil, fmt.Errorf("%w: the header promises %d bytes, and there are %d", ErrTruncated, size, len(data))
	}
	end := len(data) - checksumSize
	if checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, fmt.Errorf("%w: the checksum is wrong, so they were damaged after they were written", ErrMalformed)
	}
	return data, nil
}

func checkHeader(head []byte) error {
	if !IsStored(head) && !bytes.HasPrefix([]byte(storedMagic), head) {
		kind := filetype.Identify(head)
		if kind == filetype.Unsymbolized {
			return fmt.Errorf("%w: this is %v, which names no build, and not stored counts", ErrUnsupported, kind)
		}
		if kind != filetype.Unknown {
			return fmt.Errorf("%w: this is %s", ErrUnsupported, kind.Describe())
		}
		return fmt.Errorf("%w: expected the magic number of stored counts, found %.8q", ErrMalformed, head)
	}
	if len(head) < headerSize {
		return fmt.Errorf("%w: the header has %d of its %d bytes", ErrTruncated, len(head), headerSize)
	}
	if version := binary.LittleEndian.Uint32(head[versionOffset:]); version != storedVersion {
		return fmt.Errorf("%w: version %d; this release reads version %d", ErrUnsupported, version, storedVersion)
	}
	return nil
}
