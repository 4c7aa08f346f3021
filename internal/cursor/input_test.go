package cursor_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/errtest"
)

var ends = &cursor.Sentinels{Malformed: errors.New("malformed"), Truncated: errors.New("truncated")}

func open(r io.Reader) (*cursor.Input, *cursor.Cursor) {
	in := new(cursor.Input)
	in.Reset(r)
	return in, new(in.Cursor("the file", ends))
}

func TestFieldsSpanReads(t *testing.T) {
	const record, count = "\x81\x01" + "name\x00" + "\x07\x00\x00\x00", 50_000
	_, c := open(errtest.Repeat([]byte(record), int64(len(record))*count))
	first := c.Peek(len(record))
	n := 0
	for ; c.Len() > 0; n++ {
		if a, b, c := c.Uvarint("a"), c.CString("b"), c.Uint(4, "c"); a != 129 || b != "name" || c != 7 {
			t.Fatalf("record %d is %d, %q, %d; want 129, name, 7", n, a, b, c)
		}
	}
	if n != count || !c.OK() || string(first) != record {
		t.Errorf("read %d records, with the error %v, and the first is now %q", n, c.Err(), first)
	}
}

func TestWhatCannotBeThereIsNotRead(t *testing.T) {
	for _, tt := range []struct {
		name string
		size int64
		ask  uint64
	}{
		{"beyond a file", errtest.Huge, errtest.Huge + 1},
		{"beyond memory", cursor.UnknownSize, 1 << 60},
	} {
		s := errtest.Tailed(nil, errtest.Zeros)
		_, c := open(cursor.Sized{Reader: s, Size: tt.size})
		c.Bytes(tt.ask, "things")
		if c.OK() || !errors.Is(c.Err(), ends.Truncated) || s.Consumed > 1<<20 {
			t.Errorf("%s: the error is %v after %d bytes, want Truncated at once", tt.name, c.Err(), s.Consumed)
		}
	}
}

func TestStream(t *testing.T) {
	const size = 1 << 20
	for _, tt := range []struct {
		name        string
		stated, ask uint64
		want        error
	}{
		{"within", size / 2, size / 2, nil},
		{"past the stated end", size / 2, size/2 + 1, ends.Malformed},
		{"past the input's end", 2 * size, size + 1, ends.Truncated},
	} {
		s := errtest.Join(errtest.Repeat([]byte{1}, size))
		_, c := open(s)
		part := c.Stream(tt.stated, "a part")
		if s.Consumed > size/4 || part.Len() != int(tt.stated) || c.Offset() != int(tt.stated) {
			t.Errorf("%s: Stream read %d bytes, has %d, and moved to %d", tt.name, s.Consumed, part.Len(), c.Offset())
		}
		part.Bytes(tt.ask, "things")
		if part.OK() != (tt.want == nil) || !part.OK() && !errors.Is(part.Err(), tt.want) {
			t.Errorf("%s: the error is %v, want %v", tt.name, part.Err(), tt.want)
		}
	}
}

func TestSkipZerosKeepsEarlierBytes(t *testing.T) {
	for _, zeros := range []int64{0, 1, 5000, 1 << 16, 1 << 22} {
		in, c := open(errtest.Join(strings.NewReader("head"), errtest.Repeat(errtest.Zeros, zeros), strings.NewReader("tail")))
		head := c.Bytes(4, "the head")
		in.Advance(4)
		skipped := in.SkipZeros()
		tail := new(in.Cursor("the file", ends)).Peek(5)
		if skipped != zeros || in.Origin() != 4+zeros || string(head) != "head" || string(tail) != "tail" {
			t.Errorf("%d zeros: skipped %d to offset %d, between %q and %q", zeros, skipped, in.Origin(), head, tail)
		}
	}
}

func TestResetReusesMemory(t *testing.T) {
	data := make([]byte, 1<<20)
	in := new(cursor.Input)
	read := func() {
		in.Reset(bytes.NewReader(data))
		new(in.Cursor("the file", ends)).Bytes(uint64(len(data)), "all")
	}
	read()
	if n := errtest.Allocated(read); n > 1<<14 || in.Arrived() != len(data) {
		t.Errorf("the second input took %d bytes of new memory for %d", n, in.Arrived())
	}
}

func TestSizeOfAFile(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	_, writeErr := f.WriteString("0123456789")
	_, seekErr := f.Seek(3, io.SeekStart)
	if err := errors.Join(writeErr, seekErr); err != nil {
		t.Fatal(err)
	}
	if got := cursor.SizeOf(f); got != 7 {
		t.Errorf("SizeOf = %d, want the 7 bytes that are left", got)
	}
	if got := cursor.SizeOf(struct{ *os.File }{f}); got != cursor.UnknownSize {
		t.Errorf("SizeOf a reader that embeds the file = %d, want UnknownSize", got)
	}
}
