package wire

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"
)

// DefaultMaxDecompressedSize is the limit of a [NameReader] that sets none.
const DefaultMaxDecompressedSize = 256 << 20

// NameSeparator divides the names in a block, so no name can hold it.
const NameSeparator = "\x01"

// maxDeflateRatio is the most that the deflate format can expand.
const maxDeflateRatio = 1032

// NameHash returns the number by which profiles refer to a name.
func NameHash(name string) uint64 {
	var room [256]byte // keeps most names off the heap
	return hashOf(append(room[:0], name...))
}

func hashOf(name []byte) uint64 {
	sum := md5.Sum(name)
	return binary.LittleEndian.Uint64(sum[:])
}

// AppendNames appends one block that holds names, or nothing if there are none.
func AppendNames(b []byte, names []string, compress bool) []byte {
	if len(names) == 0 {
		return b
	}
	plain := strings.Join(names, NameSeparator)
	b = binary.AppendUvarint(b, uint64(len(plain)))
	if !compress {
		return append(append(b, 0), plain...)
	}
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = io.WriteString(z, plain) // a bytes.Buffer never fails
	_ = z.Close()
	return append(binary.AppendUvarint(b, uint64(packed.Len())), packed.Bytes()...)
}

// A NameReader reads sections of names, a block at a time.
type NameReader struct {
	Limit int64 // on one block, and on Kept; 0 for the default
	Kept  int64 // bytes of the names returned so far
	Used  int64 // bytes of names, counted each time that a profile refers to one

	block    []byte
	inflater io.ReadCloser
}

func (r *NameReader) limit() int64 {
	if r.Limit <= 0 {
		return DefaultMaxDecompressedSize
	}
	return r.Limit
}

// CheckUsed bounds Used. A reference takes a few bytes however long its name, so
// the time to merge or write a file could otherwise be quadratic in its size.
func (r *NameReader) CheckUsed(offset int) *Error {
	const factor = 4
	if r.Used/factor > r.limit() {
		return Errorf(offset, ErrLimit, "the references to names stand for %d bytes, over %d times MaxDecompressedSize", r.Used, factor)
	}
	return nil
}

// Read reads all of c, and fills in the names whose hashes are keys of wanted.
// Only those are kept: a program repeats the name of an inline function in the
// block of every object that uses it.
func (r *NameReader) Read(c *Cursor, wanted map[uint64]string) {
	missing := len(wanted)
	for len(c.Rest) > 0 {
		for name := range bytes.SplitSeq(r.next(c), []byte(NameSeparator)) {
			if missing == 0 {
				break
			}
			if len(name) == 0 {
				continue
			}
			hash := hashOf(name)
			if known, ok := wanted[hash]; !ok || known != "" {
				continue
			}
			if r.Kept += int64(len(name)); r.Kept > r.limit() {
				c.Failf(ErrLimit, "the names take more than MaxDecompressedSize, which is %d bytes", r.limit())
				return
			}
			wanted[hash] = string(name)
			missing--
		}
		// Linkers may align each object's block.
		c.Bytes(uint64(len(c.Rest)-len(bytes.TrimLeft(c.Rest, "\x00"))), "padding")
	}
}

// next returns the content of a block, which is valid until the next call.
func (r *NameReader) next(c *Cursor) []byte {
	size, packedSize := c.Uvarint("the size of a block of names"), c.Uvarint("the compressed size of a block of names")
	if packedSize == 0 {
		return c.Bytes(size, "names")
	}
	offset := c.Offset
	packed := c.Bytes(packedSize, "compressed names")
	switch {
	case c.Err != nil:
	case size > uint64(r.limit()) || uint64(int(size)) != size:
		c.Fail(Errorf(offset, ErrLimit, "a block of names expands to %d bytes, and MaxDecompressedSize is %d", size, r.limit()))
	case size > maxDeflateRatio*packedSize:
		c.Fail(Errorf(offset, ErrMalformed, "%d bytes of compressed names cannot expand to %d", packedSize, size))
	default:
		err := r.inflate(packed, int(size))
		if err == nil {
			return r.block
		}
		c.Fail(Errorf(offset, ErrMalformed, "decompressing %d bytes of names: %v", size, err))
	}
	return nil
}

func (r *NameReader) inflate(packed []byte, size int) (err error) {
	if z, ok := r.inflater.(zlib.Resetter); ok {
		err = z.Reset(bytes.NewReader(packed), nil)
	} else {
		r.inflater, err = zlib.NewReader(bytes.NewReader(packed))
	}
	if err != nil {
		r.inflater = nil
		return err
	}
	if cap(r.block) < size {
		r.block = make([]byte, size)
	}
	r.block = r.block[:size]
	if _, err := io.ReadFull(r.inflater, r.block); err != nil {
		return err
	}
	// The checksum is verified at the end of the stream.
	extra, err := io.Copy(io.Discard, io.LimitReader(r.inflater, 1))
	if extra > 0 {
		return errors.New("there are more")
	}
	return err
}
