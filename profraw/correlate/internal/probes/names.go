package probes

import (
	"errors"
	"fmt"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/profraw/correlate/internal/objfile"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

func namesOverLimit(maxSize int64) error {
	return fmt.Errorf("%w: the names of the functions take more than the %d bytes of Options.MaxDecompressedSize",
		wire.ErrLimit, maxSize)
}

// readNames returns the name for each of the hashes.
func readNames(f *objfile.File, section string, hashes []uint64, maxSize int64) (map[uint64]string, error) {
	if !f.Has(section) {
		return nil, fmt.Errorf("%w: it has records but no section %s with their names; "+
			"keep that section when linking and stripping", objfile.ErrUnsupported, section)
	}
	content, err := f.Read(section, maxSize)
	if err != nil {
		return nil, err
	}
	names := make(map[uint64]string, len(hashes))
	for _, hash := range hashes {
		names[hash] = ""
	}
	c := wire.SectionCursor(content, 0, f.Order, "the section")
	reader := wire.NameReader{Limit: limit.Or(maxSize, wire.DefaultNamesLimit)}
	reader.Read(&c, names)
	if !c.OK() {
		if errors.Is(c.Err(), wire.ErrLimit) {
			return nil, namesOverLimit(reader.Limit)
		}
		return nil, objfile.Malformed("section "+section, c.Err())
	}
	for _, hash := range hashes {
		if names[hash] == "" {
			return nil, fmt.Errorf("%w: no name in section %s has the hash %#x of a record",
				objfile.ErrMalformed, section, hash)
		}
	}
	return names, nil
}
