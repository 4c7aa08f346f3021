package section

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func plainBlame(_ uint64, err error) error { return err }

// stores returns data in each kind of store.
func stores(t *testing.T, data []byte) map[string]*Section {
	t.Helper()
	size := uint64(len(data))
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, err := w.Write(data)
	encoder, err2 := zstd.NewWriter(nil)
	file := New(bytes.NewReader(append([]byte("headhead"), data...)), 4, size+4, plainBlame)
	slice, err3 := file.Slice(4, size)
	if err := errors.Join(err, w.Close(), err2, err3); err != nil {
		t.Fatal(err)
	}
	frames := encoder.EncodeAll(data[size/2:], encoder.EncodeAll(data[:size/2], nil))
	return map[string]*Section{
		"memory": FromBytes(data, plainBlame), "cached": slice, "scanned": slice.Scan(),
		"zlib": FromBytes(deflated.Bytes(), plainBlame).Inflate(Zlib, size),
		"zstd": FromBytes(frames, plainBlame).Inflate(Zstd, size),
	}
}

// Values read the same wherever they lie across windows, in any order.
func TestCursor(t *testing.T) {
	type record struct {
		offset, number uint64
		text           string
	}
	r := rand.New(rand.NewPCG(1, 2))
	var data []byte
	var records []record
	for i := range 20_000 {
		rec := record{uint64(len(data)), r.Uint64() >> r.IntN(64), strings.Repeat("x", r.IntN(9))}
		if i == 5000 {
			rec.text = strings.Repeat("long", blockSize)
		}
		data = binary.LittleEndian.AppendUint64(binary.AppendUvarint(data, rec.number), rec.number)
		data = append(append(data, rec.text...), 0)
		records = append(records, rec)
	}
	for name, s := range stores(t, data) {
		c := s.At(0)
		check := func(want record) {
			offset := c.Offset()
			uleb := c.ULEB()
			low := c.Uint(3)
			high := c.Uint(5)
			got := record{offset, high<<24 | low, c.CString()}
			if got != want || uleb != want.number || c.Err() != nil {
				t.Fatalf("%s: got %.50v and %d, %v, want %.50v", name, got, uleb, c.Err(), want)
			}
		}
		for _, rec := range records {
			check(rec)
		}
		for _, i := range r.Perm(len(records)) {
			c.Seek(records[i].offset)
			check(records[i])
		}
	}
}

func TestCursorFails(t *testing.T) {
	for name, read := range map[string]func(*Cursor){
		"a number past the end": func(c *Cursor) {
			c.Skip(26)
			c.U64()
		},
		"a number past the limit": func(c *Cursor) {
			c.U8()
			c.Limit(3)
			c.U32()
		},
		"a limit past the end": func(c *Cursor) { c.Limit(31) },
		"a skip that overflows": func(c *Cursor) {
			c.U8()
			c.Skip(math.MaxUint64)
		},
		"a seek past the end": func(c *Cursor) { c.Seek(math.MaxUint64) },
		"bytes past the end":  func(c *Cursor) { c.AppendBytes(nil, 1<<60) },
		"an endless string":   func(c *Cursor) { c.CString() },
		"an endless number":   func(c *Cursor) { c.SLEB() },
	} {
		for store, s := range stores(t, bytes.Repeat([]byte{0x80}, 30)) {
			c := s.At(0)
			read(&c)
			c.Seek(0)
			if !errors.Is(c.Err(), ErrMalformed) || c.Left() != 0 || c.U8() != 0 {
				t.Errorf("%s, %s: Err() = %v, with %d bytes left", name, store, c.Err(), c.Left())
			}
		}
	}
}

func TestSLEB(t *testing.T) {
	for text, want := range map[string]int64{
		"\x3f": 63, "\x40": -64, "\x80\x7f": -128, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x00": math.MaxInt64,
	} {
		c := FromBytes([]byte(text), plainBlame).At(0)
		if got := c.SLEB(); got != want {
			t.Errorf("SLEB(%x) = %d, want %d", text, got, want)
		}
	}
}

func TestCacheIsBounded(t *testing.T) {
	data := make([]byte, (cachePages+1)*pageSize)
	data[0], data[cachePages*pageSize] = 1, 2
	s := New(bytes.NewReader(data), 0, uint64(len(data)), plainBlame)
	// These two pages take turns in one slot.
	for _, offset := range []uint64{0, cachePages * pageSize, 0} {
		if c := s.At(offset); c.U8() != data[offset] {
			t.Errorf("the byte at %d is not %d", offset, data[offset])
		}
	}
}

// A flakyReader fails one read.
type flakyReader struct {
	io.ReaderAt
	reads, failAt int
}

var errDisk = errors.New("disk failure")

func (r *flakyReader) ReadAt(p []byte, offset int64) (int, error) {
	r.reads++
	if r.reads == r.failAt {
		return 0, errDisk
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// A failed read is reported at once, and never after that.
func TestInflateRecovers(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	data := make([]byte, 6*blockSize)
	for i := range data {
		data[i] = byte(r.IntN(16))
	}
	for _, name := range []string{"zlib", "zstd"} {
		z := stores(t, data)[name].store.(*inflated)
		compressed := z.compressed.store.(memory)
		for n := 1; ; n++ {
			file := &flakyReader{ReaderAt: bytes.NewReader(compressed), failAt: n}
			s := New(file, 0, uint64(len(compressed)), plainBlame).Inflate(z.codec, z.size)
			for offset := uint64(0); offset < z.size; {
				readsBefore := file.reads
				c := s.At(offset)
				got := c.AppendBytes(nil, blockSize)
				if readsBefore < n && n <= file.reads {
					if !errors.Is(c.Err(), errDisk) || errors.Is(c.Err(), ErrMalformed) {
						t.Fatalf("%s: read %d failed, but the error is %v", name, n, c.Err())
					}
					continue
				}
				if c.Err() != nil || !bytes.Equal(got, data[offset:][:blockSize]) {
					t.Fatalf("%s: with read %d failing, the block at %d is wrong (error %v)", name, n, offset, c.Err())
				}
				offset += blockSize
			}
			if file.reads < n {
				break
			}
		}
	}
}
