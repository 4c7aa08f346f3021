package wire

import (
	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/internal/cursor"
)

// ReadIDs reads all of c as binary ids. LLVM 13 does not pad them.
func ReadIDs[ID ~string](c *cursor.Cursor, padded bool) []ID {
	var ids []ID
	for c.Len() > 0 {
		ids = append(ids, ReadID[ID](c, padded))
	}
	return ids
}

// ReadID reads one binary id.
func ReadID[ID ~string](c *cursor.Cursor, padded bool) ID {
	size := c.Uint(8, "a binary id's length")
	if size == 0 {
		c.Failf(ErrMalformed, "a binary id is empty")
	}
	id := c.Bytes(size, "a binary id")
	if padded {
		SkipPadding(c, len(id))
	}
	return ID(id)
}

// AppendIDs is the inverse of [ReadIDs].
func AppendIDs[ID ~string](b []byte, order byteorder.Order, ids []ID, padded bool) []byte {
	for _, id := range ids {
		b = order.AppendUint64s(b, uint64(len(id)))
		b = append(b, id...)
		if padded {
			b = AppendPadding(b, len(id))
		}
	}
	return b
}
