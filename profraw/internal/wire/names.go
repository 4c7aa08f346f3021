package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/internal/symname"
)

// DefaultNamesLimit is the limit of a [NameReader] that sets none.
const DefaultNamesLimit = 256 << 20

// usedFactor is how many times the limit the references to names may stand for.
const usedFactor = 4

// NameSeparator divides the names in a block, so no name can hold it.
const NameSeparator = "\x01"

// maxDeflateRatio is the most that the deflate format can expand.
const maxDeflateRatio = 1032

// AppendNames appends one block that holds names, or nothing if there are none.
func AppendNames(b []byte, names []string, compress bool) []byte {
	if len(names) == 0 {
		return b
	}
	plain := strings.Join(names, NameSeparator)
	b = binary.AppendUvarint(b, uint64(len(plain)))
	if !compress {
		b = binary.AppendUvarint(b, 0) // the compressed size
		return append(b, plain...)
	}
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = io.WriteString(z, plain) // a bytes.Buffer never fails
	_ = z.Close()
	b = binary.AppendUvarint(b, uint64(packed.Len()))
	return append(b, packed.Bytes()...)
}

// A NameTally adds up the names of a file that is to be written.
type NameTally struct{ stored, used int64 }

// Store counts a name that lies in a block of names.
func (t *NameTally) Store(name string) { t.stored += int64(len(name) + len(NameSeparator)) }

// Use counts a reference to a name.
func (t *NameTally) Use(name string) { t.used += int64(len(name)) }

// Check returns an error if a [NameReader] with the given limit might refuse the file.
func (t *NameTally) Check(readerLimit int64) error {
	readerLimit = limit.Or(readerLimit, DefaultNamesLimit)
	if needed := max(t.stored, t.used/usedFactor); needed > readerLimit {
		return fmt.Errorf("%w: the names need a limit of %d bytes, and a reader's is %d; "+
			"raise WriteOptions.MaxDecompressedSize, and read the file with the same limit",
			ErrLimit, needed, readerLimit)
	}
	return nil
}

// A NameReader reads sections of names, a block at a time.
type NameReader struct {
	Limit int64 // on one block, and on Kept; 0 for the default
	Kept  int64 // bytes of the names returned so far
	Used  int64 // bytes of names, counted each time that a profile refers to one

	block    []byte
	inflater io.ReadCloser
}

func (r *NameReader) limit() int64 { return limit.Or(r.Limit, DefaultNamesLimit) }

// CheckUsed bounds Used. A reference takes a few bytes however long its name, so
// the time to merge or write a file could otherwise be quadratic in its size.
func (r *NameReader) CheckUsed(offset int) *cursor.Error {
	if r.Used/usedFactor > r.limit() {
		return cursor.Errorf(offset, ErrLimit,
			"the references to names stand for %d bytes, over %d times ReadOptions.MaxDecompressedSize",
			r.Used, usedFactor)
	}
	return nil
}

// Read reads all of c, and fills in the names whose hashes are keys of wanted.
// Only those are kept: a program repeats the name of an inline function in the
// block of every object that uses it.
func (r *NameReader) Read(c *cursor.Cursor, wanted map[uint64]string) {
	missing := len(wanted)
	for c.Len() > 0 {
		for name := range bytes.SplitSeq(r.next(c), []byte(NameSeparator)) {
			if missing == 0 {
				break
			}
			if len(name) == 0 {
				continue
			}
			hash := symname.GUIDOfBytes(name)
			if known, ok := wanted[hash]; !ok || known != "" {
				continue
			}
			r.Kept += int64(len(name))
			if r.Kept > r.limit() {
				c.Failf(ErrLimit, "the names take more than the %d bytes of ReadOptions.MaxDecompressedSize", r.limit())
				return
			}
			wanted[hash] = string(name)
			missing--
		}
		// Linkers may align each object's block.
		c.Bytes(uint64(cursor.LeadingZeros(c.Rest())), "padding")
	}
}

// next returns the content of a block, which is valid until the next call.
func (r *NameReader) next(c *cursor.Cursor) []byte {
	size := c.Uvarint("the size of a block of names")
	packedSize := c.Uvarint("the compressed size of a block of names")
	if packedSize == 0 {
		return c.Bytes(size, "names")
	}
	offset := c.Offset()
	packed := c.Bytes(packedSize, "compressed names")
	switch {
	case !c.OK():
	case size > uint64(r.limit()) || size > math.MaxInt:
		c.Fail(cursor.Errorf(offset, ErrLimit,
			"a block of names expands to %d bytes, and ReadOptions.MaxDecompressedSize is %d", size, r.limit()))
	case size > maxDeflateRatio*packedSize:
		c.Fail(cursor.Errorf(offset, ErrMalformed,
			"%d bytes of compressed names cannot expand to %d", packedSize, size))
	default:
		err := r.inflate(packed, int(size))
		if err == nil {
			return r.block
		}
		c.Fail(cursor.Errorf(offset, ErrMalformed, "decompressing %d bytes of names: %v", size, err))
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
