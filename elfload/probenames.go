package elfload

import (
	"math"

	"github.com/pgokit/pgokit/internal/symname"
)

// coroutinePieces end the names of pieces that may have been inlined, and so have no symbol.
var coroutinePieces = []string{".resume", ".destroy", ".cleanup"}

// readWholes returns the GUIDs of the described functions by those of their pieces. LLVM
// files the probes that were inlined into a piece under the piece's own name, for which it
// writes no description.
func (f *File) readWholes(t *probeTable) (map[uint64]uint64, error) {
	symbols, err := f.symbolTable()
	if err != nil {
		return nil, err
	}
	wholes := make(map[uint64]uint64)
	for sym, err := range symbols.in(0, math.MaxUint64) {
		if err != nil {
			return nil, err
		}
		if whole, _ := symname.AtLoad(sym.Name); whole != sym.Name {
			wholes[symname.GUID(sym.Name)] = symname.GUID(whole)
		}
	}
	for c := t.descs.Scan().At(0); c.Left() > 0; {
		guid := c.U64()
		c.Skip(8) // checksum
		name := string(c.AppendBytes(nil, c.ULEB()))
		if c.Err() != nil {
			return nil, c.Err()
		}
		for _, suffix := range coroutinePieces {
			wholes[symname.GUID(name+suffix)] = guid
		}
	}
	return wholes, nil
}
