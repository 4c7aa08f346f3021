package wire

// ReadIDs reads all of c as binary ids. LLVM 13 does not pad them.
func ReadIDs[ID ~string](c *Cursor, padded bool) []ID {
	var ids []ID
	for len(c.Rest) > 0 {
		size := c.Uint(8, "a binary id's length")
		if size == 0 {
			c.Failf(ErrMalformed, "a binary id is empty")
		}
		id := c.Bytes(size, "a binary id")
		if padded {
			c.Align(len(id))
		}
		ids = append(ids, ID(id))
	}
	return ids
}

// AppendIDs is the inverse of [ReadIDs].
func AppendIDs[ID ~string](b []byte, order Order, ids []ID, padded bool) []byte {
	for _, id := range ids {
		b = append(order.AppendUint64s(b, uint64(len(id))), id...)
		if padded {
			b = AppendPadding(b, len(id))
		}
	}
	return b
}
