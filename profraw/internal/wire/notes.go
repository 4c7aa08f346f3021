package wire

import "github.com/pgokit/pgokit/internal/byteorder"

// BuildIDs returns the build ids in a section of ELF notes, as far as it is sound.
func BuildIDs[ID ~string](notes []byte, order byteorder.Order) (ids []ID) {
	const gnuBuildID = 3
	c := SectionCursor(notes, 0, order, "a note section")
	for c.Len() > 0 {
		nameSize := c.Uint(4, "a note")
		size := c.Uint(4, "a note")
		kind := c.Uint(4, "a note")
		name := c.Bytes(nameSize+notePadding(nameSize), "a note")
		id := c.Bytes(size, "a note")
		if kind == gnuBuildID && string(name) == "GNU\x00" && len(id) > 0 {
			ids = append(ids, ID(id))
		}
		c.Bytes(notePadding(size), "a note")
	}
	return ids
}

// notePadding returns how many bytes bring size to a multiple of 4.
func notePadding(size uint64) uint64 { return -size & 3 }
