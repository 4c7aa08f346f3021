package cursor_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/cursor"
)

var (
	errMalformed = errors.New("malformed")
	errTruncated = errors.New("truncated")
)

// over returns a cursor over data that lies at offset 100.
func over(data string) *cursor.Cursor {
	return new(cursor.New([]byte(data), 100, "the file", &cursor.Sentinels{
		Malformed: errMalformed,
		Truncated: errTruncated,
	}))
}

func TestReads(t *testing.T) {
	c := over("\x01\x02" + "\x81\x01" + "name\x00" + "\x00\x00\x00\x03" + "\x00\x00\x00\x00\x00\x00\x01\x00" + "rest")
	if got := c.Uint(2, ""); got != 0x201 {
		t.Errorf("Uint(2) = %#x, want 0x201", got)
	}
	if got := c.Uvarint(""); got != 129 {
		t.Errorf("Uvarint = %d, want 129", got)
	}
	if got := c.CString(""); got != "name" {
		t.Errorf("CString = %q, want name", got)
	}
	c.Order = byteorder.BigEndian
	sub := c.Sub(12, "a part")
	if got := sub.Uint(4, ""); got != 3 || sub.Offset() != 113 {
		t.Errorf("Uint(4) of the part = %d, ending at %d; want 3 at 113", got, sub.Offset())
	}
	if got := sub.Uint(8, ""); got != 256 || sub.Len() != 0 {
		t.Errorf("Uint(8) of the part = %d with %d bytes left; want 256 and none", got, sub.Len())
	}
	if got := c.Array(1, 2, ""); string(got) != "re" || cap(got) != 2 {
		t.Errorf("Array(1, 2) = %q with capacity %d; want re, with no room to overwrite the input", got, cap(got))
	}
	if string(c.Rest()) != "st" || c.Offset() != 123 || !c.OK() {
		t.Errorf("%q is left at %d, error %v; want st at 123", c.Rest(), c.Offset(), c.Err())
	}
}

func TestErrors(t *testing.T) {
	for _, tt := range []struct {
		name string
		data string
		read func(*cursor.Cursor)
		want error
		text string
	}{
		{
			"one byte short", "abc", func(c *cursor.Cursor) { c.Bytes(4, "ids") },
			errTruncated, "expected 4 bytes of ids, but only 3 remain in the file",
		},
		{
			"a size that overflows to 0", "abc", func(c *cursor.Cursor) { c.Array(1<<61, 8, "ids") },
			errTruncated, "2305843009213693952 times 8 bytes",
		},
		{"a cut number", "\x80", func(c *cursor.Cursor) { c.Uvarint("a size") }, errTruncated, "ends within a size"},
		{"a cut string", "abc", func(c *cursor.Cursor) { c.CString("a name") }, errTruncated, "ends within a name"},
		{
			"an endless number", strings.Repeat("\xff", 11), func(c *cursor.Cursor) { c.Uvarint("a size") },
			errMalformed, "a size in the file has more than 64 bits",
		},
		{
			"past the end of a part", "abcdef",
			func(c *cursor.Cursor) {
				part := c.Sub(2, "a part")
				part.Uint(4, "an id")
				c.Fail(part.Err())
			},
			errMalformed, "only 2 remain in a part",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := over("_" + tt.data)
			c.Bytes(1, "")
			tt.read(c)
			err := c.Err()
			if c.OK() || !errors.Is(err, tt.want) || err.Offset != 101 || !strings.Contains(err.Error(), tt.text) {
				t.Fatalf("error = %v; want %v at offset 101, with %q", err, tt.want, tt.text)
			}
			c.Fail(cursor.Errorf(0, errMalformed, "a later error"))
			part := c.Sub(0, "")
			if c.Len() != 0 || c.Uvarint("") != 0 || c.Bytes(0, "") != nil || c.Err() != err || part.Err() != err {
				t.Errorf("a failed cursor reads on, or lost its first error: %v", c.Err())
			}
		})
	}
}
