package dwarf

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A place is a position in the source.
type place struct{ file, line, discriminator uint32 }

// nowhere is the place of code that the line table leaves out.
var nowhere = place{file: noFile}

// A row gives the place of the code from an offset in a span on.
type row struct {
	offset uint32
	place
}

// placeAt returns the place of the code at offset in a span.
func placeAt(rows []row, offset uint32) place {
	i := sort.Search(len(rows), func(i int) bool { return rows[i].offset > offset })
	if i == 0 {
		return nowhere
	}
	return rows[i-1].place
}

// A sequence is a run of rows with rising addresses. Rather than the rows it
// keeps a few states, from which those of one function are decoded again.
type sequence struct{ states []lineState }

// rowsPerState weighs the memory of states against decoding twice.
const rowsPerState = 32

// A lineState is the machine's state just after it has made a row.
type lineState struct {
	addr uint64
	next uint64 // the offset of the next opcode
	place
	column      uint16 // its low bits
	isStatement bool
}

// A lineMachine runs a line program.
type lineMachine struct {
	lineState
	c     section.Cursor
	table *lineTable
	ended bool // the row ends a sequence
}

func (t *lineTable) machine(line *section.Section, state lineState) lineMachine {
	m := lineMachine{lineState: state, c: line.At(state.next), table: t}
	m.c.Limit(t.end - state.next)
	return m
}

// The opcodes of a line program that matter.
const (
	opExtended       = 0
	opCopy           = 1
	opAdvancePC      = 2
	opAdvanceLine    = 3
	opSetFile        = 4
	opSetColumn      = 5
	opNegateStmt     = 6
	opConstAddPC     = 8
	opFixedAdvancePC = 9

	opEndSequence      = 1
	opSetAddress       = 2
	opSetDiscriminator = 4
)

// initialState returns the state in which a sequence starts, at the offset of its first opcode.
func (t *lineTable) initialState(next uint64) lineState {
	return lineState{next: next, place: place{file: 1, line: 1}, isStatement: t.defaultIsStatement}
}

// step runs to the next row, and reports whether there is one.
func (m *lineMachine) step() bool {
	if m.ended {
		m.lineState = m.table.initialState(m.next)
		m.ended = false
	}
	m.discriminator = 0
	c, t := &m.c, m.table
	for c.Left() > 0 {
		op := m.nextOpcode()
		if op >= t.opcodeBase {
			m.addr += uint64(t.special[op].addr)
			m.line += uint32(t.special[op].line)
			return true
		}
		switch op {
		case opExtended:
			m.extended()
			if m.ended {
				return true
			}
		case opCopy:
			return true
		case opAdvancePC:
			m.addr += c.ULEB() * uint64(t.instSize)
		case opAdvanceLine:
			m.line += uint32(c.SLEB())
		case opSetFile:
			m.file = uint32(c.ULEB())
		case opSetColumn:
			m.column = uint16(c.ULEB())
		case opNegateStmt:
			m.isStatement = !m.isStatement
		case opConstAddPC:
			m.addr += uint64(t.special[255].addr)
		case opFixedAdvancePC:
			m.addr += c.Uint(2)
		default:
			for range t.operands[op] {
				c.ULEB()
			}
		}
	}
	return false
}

// nextOpcode takes a short cut through columns and statement flags, which are half of a program.
func (m *lineMachine) nextOpcode() uint8 {
	data := m.c.Buffered()
	for i := 0; i+1 < len(data); i++ {
		op := data[i]
		isStandard := op < m.table.opcodeBase
		switch {
		case op == opSetColumn && isStandard && data[i+1] < 0x80: // with an operand of one byte
			i++
			m.column = uint16(data[i])
		case op == opNegateStmt && isStandard:
			m.isStatement = !m.isStatement
		default:
			m.c.Advance(i + 1)
			return op
		}
	}
	return m.c.U8()
}

// extended runs an extended opcode, which states its own size.
func (m *lineMachine) extended() {
	c := &m.c
	size := c.ULEB()
	if size > c.Left() {
		c.Skip(size) // fails
	}
	if size == 0 || c.Err() != nil {
		return
	}
	end := c.Offset() + size
	switch c.U8() {
	case opEndSequence:
		m.ended = true
	case opSetAddress:
		m.addr = c.Uint(uint8(min(size-1, 8)))
	case opSetDiscriminator:
		m.discriminator = uint32(c.ULEB())
	}
	c.Seek(end)
}

// readSequences runs the whole program, and returns the sequences that are
// code, sorted by their ends.
func (t *lineTable) readSequences() ([]interval[*sequence], error) {
	if t.end == 0 {
		return nil, nil
	}
	var (
		sequences []interval[*sequence]
		states    []lineState
		rows      int
	)
	f := t.unit.file
	m := t.machine(f.Line.Scan(), t.initialState(t.program))
	for m.step() {
		if !m.ended {
			if rows%rowsPerState == 0 {
				m.next = m.c.Offset()
				states = append(states, m.lineState)
			}
			rows++
			continue
		}
		if rows > 0 {
			s := source.Span{Start: states[0].addr, End: m.addr}
			if s.Start < s.End && f.data.config.IsCode(s) {
				sequences = append(sequences, interval[*sequence]{s, &sequence{slices.Clone(states)}})
			}
		}
		states = states[:0]
		rows = 0
	}
	slices.SortStableFunc(sequences, func(a, b interval[*sequence]) int { return cmp.Compare(a.End, b.End) })
	return sequences, m.c.Err()
}

// rows returns the rows of a span, which it collects in the scratch list.
func (t *lineTable) rows(span source.Span, rows *rowList) ([]row, error) {
	sequences, err := t.sequences.Get(t.readSequences)
	if err != nil {
		return nil, err
	}
	rows.span = span
	rows.rows = rows.rows[:0]
	// An address belongs to the first sequence that ends after it.
	i, _ := slices.BinarySearchFunc(sequences, span.Start+1, func(s interval[*sequence], end uint64) int {
		return cmp.Compare(s.End, end)
	})
	for from := span.Start; i < len(sequences) && from < span.End; i++ {
		s := sequences[i]
		part := source.Span{Start: max(from, s.Start), End: min(s.End, span.End)}
		if part.Start < part.End {
			if err := t.decode(s.value, part, rows); err != nil {
				return nil, err
			}
		}
		from = s.End
	}
	return slices.Clone(rows.rows), nil
}

// decode adds the rows of a part of a sequence.
func (t *lineTable) decode(s *sequence, part source.Span, rows *rowList) error {
	i, _ := slices.BinarySearchFunc(s.states, part.Start+1, func(state lineState, addr uint64) int {
		return cmp.Compare(state.addr, addr)
	})
	m := t.machine(t.unit.file.Line, s.states[max(i-1, 0)])
	for more := true; more && !m.ended && m.addr < part.End; more = m.step() {
		rows.add(max(m.addr, part.Start), m.place)
	}
	rows.add(part.End, nowhere)
	return m.c.Err()
}

// A rowList keeps only the rows that change an answer.
type rowList struct {
	span source.Span
	rows []row
}

func (l *rowList) add(addr uint64, at place) {
	offset := uint32(addr - l.span.Start)
	// Of the rows of one address the last counts.
	if n := len(l.rows); n > 0 && l.rows[n-1].offset == offset {
		l.rows = l.rows[:n-1]
	}
	isChange := len(l.rows) == 0 || l.rows[len(l.rows)-1].place != at
	if addr < l.span.End && isChange {
		l.rows = append(l.rows, row{offset, at})
	}
}
