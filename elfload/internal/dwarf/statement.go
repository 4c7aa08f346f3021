package dwarf

import (
	"sort"

	"github.com/pgokit/pgokit/elfload/internal/source"
)

// Statements calls visit with each row of the function at vaddr that begins a statement, span by
// span. Unlike [Data.Frames] it sees all rows of an address, and it keeps nothing.
func (d *Data) Statements(vaddr uint64, visit func(source.Statement)) error {
	p, b, _, err := d.scopeAt(vaddr)
	if b == nil {
		return err
	}
	for _, span := range p.fn.spans {
		if err := b.lines.statements(span, visit); err != nil {
			return err
		}
	}
	return nil
}

// statements visits the statements of a span, in the sequence that holds its start.
func (t *lineTable) statements(span source.Span, visit func(source.Statement)) error {
	sequences, err := t.sequences.Get(t.readSequences)
	i := sort.Search(len(sequences), func(i int) bool { return sequences[i].End > span.Start })
	if err != nil || i == len(sequences) {
		return err
	}
	// The rows of the first address may begin before the last state that has it.
	states := sequences[i].value.states
	first := sort.Search(len(states), func(i int) bool { return states[i].addr >= span.Start })
	m := t.machine(t.unit.file.Line, states[max(first-1, 0)])
	for more := true; more && !m.ended && m.addr < span.End; more = m.step() {
		if m.isStatement && m.addr >= span.Start && m.line != 0 {
			visit(source.Statement{
				Addr: m.addr, File: t.fileName(m.file), Line: int(m.line), Column: int(m.column),
				Discriminator: m.discriminator,
			})
		}
	}
	return m.c.Err()
}
