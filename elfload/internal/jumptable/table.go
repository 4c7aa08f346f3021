package jumptable

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/internal/cfg"
)

// pointerSize is the size of an entry that is an address by itself.
const pointerSize = 8

// A table is the entries that a jump goes by.
type table struct {
	form
	count bound
}

// tableOf returns the table of an indirect jump. Its kind is entry if there is one.
func tableOf(jump *arch.Effect, s *state) table {
	if jump.Op != arch.Branch {
		return table{}
	}
	v := s.evaluate(jump.Operand, 0)
	return table{v.form, v.count}
}

// isInDoubt reports whether paths that cannot be taken may have hidden the table, or its length.
func (t table) isInDoubt() bool { return t.kind == ambiguous || t.kind == entry && !t.count.compared }

// target returns where an entry leads.
func (t table) target(number uint64) uint64 {
	if t.signed {
		unused := 64 - 8*t.size
		number = uint64(int64(number<<unused) >> unused)
	}
	return t.base + number<<t.shift
}

// A reader reads the tables of a function. Its work is to tell where each ends.
type reader struct {
	*function
	tableStarts map[uint64]bool
	// dataStarts has every address that the code computes. A table of offsets
	// needs these, since what follows it can pass for more of its entries.
	dataStarts    map[uint64]bool
	knowsNextCode bool // whether they include those of the code after the function
}

func newReader(fn *function) *reader {
	r := &reader{function: fn, tableStarts: make(map[uint64]bool), dataStarts: make(map[uint64]bool)}
	var s state
	for i, inst := range fn.insts {
		r.noteStarts(inst, &fn.effects[i], &s)
	}
	return r
}

// noteStarts is called for instructions in the order of their addresses. It
// ignores the flow of control, which seldom parts the halves of an address.
func (r *reader) noteStarts(inst cfg.Inst, e *arch.Effect, s *state) {
	if inst.Kind == arch.IndirectJump {
		if t := tableOf(e, s); t.kind == entry {
			r.noteTable(t)
		}
	}
	// The address of a page is only the first half of one. Any other sum may have
	// taken its parts from two paths.
	const pageSize = 1 << 12
	base := s.regs[e.Operand.Base]
	isWhole := e.Operand.IsAddress || base.kind == address && base.addr%pageSize == 0
	s.step(e, 0)
	v := s.regs[e.Reg]
	if e.Op == arch.Move && isWhole && v.kind == address && v.addr%pageSize != 0 {
		r.dataStarts[v.addr] = true
	}
}

// noteTable records where a table starts, unless only one entry of it is known.
func (r *reader) noteTable(t table) {
	if t.stride != 0 {
		r.tableStarts[t.addr] = true
	}
}

// noteNextCode looks at the code after the function, whose tables follow the function's.
func (r *reader) noteNextCode() {
	if r.knowsNextCode {
		return
	}
	r.knowsNextCode = true
	const reach = 4 << 10
	end := r.spans[0].End
	var s state
	for inst := range r.bin.Insts(cfg.Span{Start: end, End: end + reach}) {
		r.noteStarts(inst, new(r.bin.Effect(inst.Addr)), &s)
	}
}

// targets returns where the entries of a table lead, sorted and distinct. It
// returns nil for a table of other functions.
func (r *reader) targets(t table) []uint64 {
	// A table of labels has a null pointer for each index that is not used.
	const maxNulls = 256
	needsDataStarts := t.base != 0 && !t.count.compared
	if needsDataStarts {
		r.noteNextCode()
	}
	var targets []uint64
	hasLabel := false
	nulls := 0
	count := uint64(cmp.Or(t.count.n, maxEntries))
	for i := uint64(0); i < count && nulls < maxNulls && r.work > 0; i++ {
		r.work--
		vaddr := t.addr + i*uint64(t.stride)
		if i > 0 && (r.tableStarts[vaddr] || needsDataStarts && r.dataStarts[vaddr]) {
			break
		}
		number, ok := r.bin.Number(vaddr, t.size)
		if !ok {
			break
		}
		target := t.target(number)
		if target == 0 {
			nulls++
			continue
		}
		nulls = 0
		_, isInside := r.indexOf(target)
		if !isInside && r.ends[target] {
			continue // A case that cannot happen has no code, and is put last.
		}
		// Where the length is known, an entry may lead into a part that was not given.
		isTarget := isInside || t.count.compared && r.bin.IsInstruction(target)
		if !isTarget {
			break
		}
		targets = append(targets, target)
		hasLabel = hasLabel || isInside && target != r.spans[0].Start
	}
	if !hasLabel {
		return nil
	}
	slices.Sort(targets)
	return slices.Clip(slices.Compact(targets))
}
