package dwarf

import (
	"math"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A lineTable is the header of a unit's line program.
type lineTable struct {
	format
	unit         *unit
	program, end uint64 // offsets in .debug_line

	defaultIsStatement   bool
	instSize, opcodeBase uint8
	special              [256]lineStep // for the opcodes from opcodeBase on
	operands             []byte        // how many each standard opcode has

	dirs      []value
	files     []lineFile
	sequences lazy.Value[[]interval[*sequence]]
}

// A lineStep is what a special opcode adds.
type lineStep struct {
	addr uint16
	line int16
}

type lineFile struct {
	name value
	dir  uint64
	path string
}

// noFile is the number of no file.
const noFile = math.MaxUint32

// fileName returns the path of a file, or "".
func (t *lineTable) fileName(number uint32) string {
	if uint64(number) >= uint64(len(t.files)) {
		return ""
	}
	return t.files[number].path
}

// lineTable returns the table of u, which is empty if it has none.
func (u *unit) lineTable() (*lineTable, error) {
	u = u.host
	return u.lines.Get(func() (*lineTable, error) {
		t := &lineTable{unit: u}
		if !u.root.has(atStmtList) || u.file.Line == nil {
			return t, nil
		}
		c := u.file.Line.At(u.root.number(atStmtList))
		t.readHeader(&c)
		if c.Err() != nil {
			return nil, c.Err()
		}
		return t, t.readPaths()
	})
}

func (t *lineTable) readHeader(c *section.Cursor) {
	t.end, t.offsetSize = readLength(c)
	c.Limit(t.end - c.Offset())
	t.version = c.U16()
	t.addrSize = t.unit.addrSize
	if t.version < 2 || t.version > 5 {
		c.Failf(section.ErrUnsupported, "line table version %d; versions 2 to 5 are supported", t.version)
	}
	if t.version >= 5 {
		c.U8() // the size of an address
		if size := c.U8(); size != 0 {
			c.Failf(section.ErrUnsupported, "a line table with segment selectors of %d bytes", size)
		}
	}
	length := c.Uint(t.offsetSize)
	c.Limit(length)
	t.program = c.Offset() + length
	t.instSize = c.U8()
	if t.version >= 4 {
		if n := c.U8(); n > 1 {
			c.Failf(section.ErrUnsupported, "a line table with %d operations in an instruction", n)
		}
	}
	t.defaultIsStatement = c.U8() != 0
	t.readOpcodes(c)
	if t.version < 5 {
		t.readNames(c)
		return
	}
	for _, dir := range t.readEntries(c) {
		t.dirs = append(t.dirs, dir.name)
	}
	t.files = t.readEntries(c)
}

func (t *lineTable) readOpcodes(c *section.Cursor) {
	lineBase := int(int8(c.U8()))
	lineRange := int(c.U8())
	t.opcodeBase = c.U8()
	if lineRange == 0 || t.opcodeBase == 0 {
		c.Failf(section.ErrMalformed, "a line range of %d and an opcode base of %d, want neither 0",
			lineRange, t.opcodeBase)
		return
	}
	t.operands = c.AppendBytes([]byte{0}, uint64(t.opcodeBase-1))
	special := t.special[t.opcodeBase:]
	for i := range special {
		special[i] = lineStep{uint16(i / lineRange * int(t.instSize)), int16(lineBase + i%lineRange)}
	}
}

// readNames reads the directories and files up to DWARF 4, which count from 1.
func (t *lineTable) readNames(c *section.Cursor) {
	next := func() (value, bool) {
		return value{form: formString, number: c.Offset()}, len(c.CBytes()) > 0
	}
	t.dirs, t.files = []value{{}}, []lineFile{{}}
	for name, ok := next(); ok; name, ok = next() {
		t.dirs = append(t.dirs, name)
	}
	for name, ok := next(); ok; name, ok = next() {
		t.files = append(t.files, lineFile{name: name, dir: c.ULEB()})
		c.ULEB() // time
		c.ULEB() // size
	}
}

// readEntries reads the directories or the files of DWARF 5.
func (t *lineTable) readEntries(c *section.Cursor) (entries []lineFile) {
	const contentPath, contentDir = 1, 2
	type field struct {
		content uint64
		form    form
	}
	fields := make([]field, c.U8())
	for i := range fields {
		fields[i] = field{c.ULEB(), readForm(c)}
	}
	n := c.ULEB()
	if n > c.Left() {
		c.Failf(section.ErrMalformed, "%d names in %d bytes", n, c.Left())
	}
	for ; n > 0 && c.Err() == nil; n-- {
		var e lineFile
		for _, f := range fields {
			switch v := t.readValue(c, f.form); f.content {
			case contentPath:
				e.name = v
			case contentDir:
				e.dir = v.number
			}
		}
		entries = append(entries, e)
	}
	return entries
}

// maxPath is far longer than a path. Files may share their names' bytes, so
// without a bound a small table could take any memory.
const maxPath = 4 << 10

// readPaths joins the name of each file to its directory.
func (t *lineTable) readPaths() error {
	compDir, err := t.unit.stringAttr(&t.unit.root, atCompDir)
	text := func(v value) (s string) {
		if v.form != 0 && err == nil {
			s, err = t.unit.string(v, t.unit.file.Line)
		}
		return s
	}
	for i := range t.files {
		f := &t.files[i]
		if f.name.form == 0 {
			continue
		}
		var dir string
		if f.dir < uint64(len(t.dirs)) {
			dir = text(t.dirs[f.dir])
		}
		// In DWARF 5 the first directory is the compiler's own.
		if t.version < 5 || f.dir != 0 {
			dir = joinPath(compDir, dir)
		}
		f.path = joinPath(dir, text(f.name))
		if len(f.path) > maxPath {
			f.path = strings.Clone(f.path[len(f.path)-maxPath:])
		}
	}
	return err
}

// joinPath joins as the compiler's system would have, whatever ours is, and
// cleans nothing: ".." after a symbolic link is not for us to resolve.
func joinPath(dir, name string) string {
	hasDrive := len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/')
	absolute := hasDrive || strings.HasPrefix(name, "/") || strings.HasPrefix(name, `\\`)
	switch {
	case absolute || dir == "":
		return name
	case name == "" || strings.HasSuffix(dir, "/"):
		return dir + name
	}
	return dir + "/" + name
}
