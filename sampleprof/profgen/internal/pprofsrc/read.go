// Package pprofsrc reads a pprof profile as if it were a recording.
package pprofsrc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/lbr/perf"
)

// defaultMaxSize limits a profile's bytes. Unlike the other recordings it is read
// whole, and takes many times its size in memory.
const defaultMaxSize = 128 << 20

var gzipMagic = []byte{0x1f, 0x8b}

// Detect reports whether head begins a pprof profile. The format has no magic
// number, so this looks for a row of its fields that cannot be text.
func Detect(head []byte) bool {
	const bytesToCheck, minFields = 512, 2
	if bytes.HasPrefix(head, gzipMagic) {
		z, err := gzip.NewReader(bytes.NewReader(head))
		if err != nil {
			return false
		}
		head, _ = io.ReadAll(io.LimitReader(z, bytesToCheck)) // The head ends inside the stream.
	}
	head = head[:min(len(head), bytesToCheck)]
	isControl := func(b byte) bool { return b < '\t' }
	if !slices.ContainsFunc(head, isControl) {
		return false
	}
	fields := 0
	for len(head) > binary.MaxVarintLen64 {
		size, ok := fieldSize(head)
		if !ok {
			return false
		}
		head = head[size:]
		fields++
	}
	return fields >= minFields
}

// fieldSize returns how much of data its first field takes, if that can be a field
// of pprof's Profile message.
func fieldSize(data []byte) (int, bool) {
	const (
		varint, lengthDelimited = 0, 2 // protobuf's wire types
		stringTable, periodType = 6, 11
		lastField               = 15
	)
	field := data[0] >> 3
	wireType := data[0] & 7
	value, valueSize := binary.Uvarint(data[1:])
	if valueSize <= 0 || field == 0 || field > lastField {
		return 0, false
	}
	size := 1 + valueSize
	hasLength := field <= stringTable || field == periodType
	switch {
	case wireType == lengthDelimited:
		return size + int(min(value, uint64(len(data)-size))), true
	case wireType == varint && !hasLength:
		return size, true
	}
	return 0, false
}

// parse reads a whole profile, compressed or not. An error of the reader is
// returned as it is.
func parse(in io.Reader, maxSize int64) (*profile.Profile, error) {
	maxSize = limit.Or(maxSize, defaultMaxSize)
	data, err := readAtMost(in, maxSize)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, gzipMagic) {
		data, err = decompress(data, maxSize)
		if err != nil {
			return nil, err
		}
	}
	prof, err := profile.ParseUncompressed(data)
	if err == nil {
		err = prof.CheckValid()
	}
	if err != nil {
		return nil, malformed(err)
	}
	return prof, nil
}

func decompress(data []byte, maxSize int64) ([]byte, error) {
	z, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = readAtMost(z, maxSize)
	}
	switch {
	case err == nil || errors.Is(err, perf.ErrLimit):
		return data, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: the pprof profile ends inside its gzip stream", perf.ErrTruncated)
	}
	return nil, malformed(err)
}

func readAtMost(in io.Reader, maxSize int64) ([]byte, error) {
	oneTooMany := max(maxSize, maxSize+1) // maxSize itself if the sum overflows
	data, err := io.ReadAll(io.LimitReader(in, oneTooMany))
	if int64(len(data)) > maxSize {
		return nil, fmt.Errorf("%w: the pprof profile has over %d bytes; raise ReadOptions.MaxDecompressedSize",
			perf.ErrLimit, maxSize)
	}
	return data, err
}

func malformed(cause error) error {
	return fmt.Errorf("%w: reading it as a pprof profile: %w", perf.ErrMalformed, cause)
}
