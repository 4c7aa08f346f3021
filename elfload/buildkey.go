package elfload

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// BuildKey returns the string by which stored counts name this build. It is the same before
// and after the binary is stripped. It is the GNU build id in lower-case hexadecimal. For a
// binary without one it is "code-" and a hash of the code, for which all of the code is
// read once.
func (f *File) BuildKey() (string, error) {
	if len(f.binary.BuildID) > 0 {
		return hex.EncodeToString(f.binary.BuildID), nil
	}
	return f.codeKey.Get(f.hashCode)
}

// hashCode is specified in docs/counts-format.md, and must never change.
func (f *File) hashCode() (string, error) {
	const chunkSize, keySize = 1 << 16, 16
	hash := sha256.New()
	var chunk []byte
	for _, s := range f.code {
		chunk = binary.LittleEndian.AppendUint64(chunk[:0], s.Start)
		chunk = binary.LittleEndian.AppendUint64(chunk, s.End)
		hash.Write(chunk)
		for c := s.data.Scan().At(0); c.Left() > 0; {
			chunk = c.AppendBytes(chunk[:0], min(c.Left(), chunkSize))
			if c.Err() != nil {
				return "", c.Err()
			}
			hash.Write(chunk)
		}
	}
	return "code-" + hex.EncodeToString(hash.Sum(nil)[:keySize]), nil
}
