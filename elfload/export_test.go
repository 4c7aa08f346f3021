package elfload

import (
	"bytes"
	"errors"
)

// UnwindStarts returns the start of each function in a binary's .eh_frame.
func UnwindStarts(data []byte) ([]uint64, error) {
	f, err := NewFile(bytes.NewReader(data), int64(len(data)), nil)
	if err != nil {
		return nil, err
	}
	starts, err := f.binary.UnwindStarts()
	return starts, errors.Join(err, f.Close())
}
