package arm64

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// table has every instruction. A word is the first entry that matches and decodes it.
var table = slices.Concat(
	integerClasses, branchClasses, authenticationClasses, systemClasses,
	loadStoreClasses, atomicClasses, structureClasses,
	floatClasses, neonMoveClasses, neonIntegerClasses, neonShiftClasses, neonFloatClasses, cryptoClasses,
	scalableClasses, unsupportedClasses,
)

// A class is a set of instructions that are encoded alike. Each row exists in each form.
type class struct {
	forms []form
	// common has what the rows leave out. Its traits are added to theirs.
	common row
	rows   []row
}

// A form is one way to encode the operands of a class.
type form struct {
	// pattern has 32 characters, from bit 31 down, and any spaces. A bit is
	// '0' or '1', or '.' in an operand, or '?' in a row's opcode.
	pattern string
	// decode fills in the operands. It reports false if they are reserved, or
	// if the architecture does not say what they do. It may be nil.
	decode func(word, *inst) bool
	// scalar marks the form of a NEON class that works on one lane. Only the
	// rows with scalar sizes have it.
	scalar bool
}

// A row is an instruction.
type row struct {
	name string
	// opcode has the characters that take the places of the '?' in a pattern.
	opcode string
	run    func(*CPU, *inst)
	// plain is a faster run, or nil, for when no register is modified and no base moves.
	plain  func(*CPU, *inst)
	op     lane.Op // for a run that serves many rows
	traits traits
	cost   uint8 // for [interp.Burst.Retire]; 0 stands for 1
	count  uint8 // of the registers in a list
	// sizes and scalar are the sizes of lanes that a NEON instruction has in its
	// two forms. If lanes differ in size, these are the narrower.
	sizes, scalar sizeSet
}

// The costs of slow instructions.
const (
	multiplyCost = 2
	floatCost    = 3
	divideCost   = 20
	atomicCost   = 20
)

// traits are a set of an instruction's properties.
type traits uint16

const (
	usesVectors traits = 1 << iota // it needs the vector registers or FPCR
	scalable                       // it needs the length of SVE's vectors
	opaque                         // what it writes is unknown
	floating                       // its result depends on FPCR
	signed                         // it extends its operands with their signs
	cancels                        // it gives zero if both sources are one register
	accumulates                    // it reads the lanes that it writes
	long                           // its result has lanes twice as wide as the sources'
	wide                           // so has its first source
	narrow                         // its sources have lanes twice as wide as the result's
)

// has reports whether t has any of some traits.
func (t traits) has(some traits) bool { return t&some != 0 }

// An entry is a row in one form.
type entry struct {
	mask, bits word
	row        *row
	decode     func(word, *inst) bool
}

func newEntry(f form, r *row) entry {
	e := entry{row: r, decode: f.decode}
	pattern := f.pattern
	for _, char := range strings.ReplaceAll(r.opcode, " ", "") {
		pattern = strings.Replace(pattern, "?", string(char), 1)
	}
	for _, char := range strings.ReplaceAll(pattern, " ", "") {
		e.mask <<= 1
		e.bits <<= 1
		if char != '.' {
			e.mask |= 1
		}
		if char == '1' {
			e.bits |= 1
		}
	}
	return e
}

func (c *class) entries() []entry {
	var entries []entry
	for _, r := range c.rows {
		if r.run == nil {
			r.run = c.common.run
		}
		if r.op == nil {
			r.op = c.common.op
		}
		r.traits |= c.common.traits
		r.cost = cmp.Or(r.cost, c.common.cost, 1)
		r.sizes = cmp.Or(r.sizes, c.common.sizes)
		for _, f := range c.forms {
			if !f.scalar || r.scalar != 0 {
				entries = append(entries, newEntry(f, &r))
			}
		}
	}
	return entries
}

// tryDecode reports whether w, which has this entry's bits, is one of its instructions.
func (e *entry) tryDecode(w word, in *inst) bool {
	r := e.row
	*in = inst{run: r.run, row: r, traits: r.traits, cost: r.cost, d: zr, n: zr, m: zr, a: zr}
	in.Signed = r.traits.has(signed)
	ok := e.decode == nil || e.decode(w, in)
	if in.has(needsPreparation) {
		in.run = prepareAndRun
	} else if r.plain != nil && in.modifier.kind == unmodified && in.indexing == offsetOnly {
		in.run = r.plain
	}
	return ok
}

// An index lists the entries that a word may match, by its bits from indexShift up.
type index [1 << (32 - indexShift)][]*entry

const indexShift = 21

var sharedIndex = sync.OnceValue(func() *index {
	x := new(index)
	for _, c := range table {
		for _, e := range c.entries() {
			for top := range x {
				if (word(top)^e.bits>>indexShift)&(e.mask>>indexShift) == 0 {
					x[top] = append(x[top], &e)
				}
			}
		}
	}
	return x
})

// find decodes w, and returns its entry. That is nil if the table has none.
func (x *index) find(w word, in *inst) *entry {
	for _, e := range x[w>>indexShift] {
		if w&e.mask == e.bits && e.tryDecode(w, in) {
			return e
		}
	}
	return nil
}

// decode fills in an instruction. One that the table lacks is named by its bytes, and ends a burst.
func (x *index) decode(w word, in *inst) {
	if x.find(w, in) == nil {
		name := hex.EncodeToString(binary.LittleEndian.AppendUint32(nil, uint32(w)))
		*in = inst{run: unsupported, row: &row{name: name}, cost: 1}
	}
}

func unsupported(c *CPU, in *inst) { c.end(interp.UnknownInstruction, in) }

// unsupportedClasses name what programs run but the interpreter does not. The
// names of SVE's instructions are for those with which its loops begin.
var unsupportedClasses = []class{{
	forms:  []form{{pattern: strings.Repeat("?", 32)}},
	common: row{run: unsupported},
	rows: []row{
		{name: "cnt (sve)", opcode: "00000100 ..10.... 111000.. ........"},
		{name: "addvl (sve)", opcode: "00000100 001..... 01010... ........"},
		{name: "while (sve)", opcode: "00100101 ..1..... 000..... ........"},
		{name: "ptrue (sve)", opcode: "00100101 ..01100. 111000.. ...0...."},
		{name: "load (sve)", opcode: "1010010. ........ ........ ........"},
		{name: "store (sve)", opcode: "1110010. ........ ........ ........"},
		{name: "sve", opcode: "...0010. ........ ........ ........"},
		{name: "sme", opcode: "1..0000. ........ ........ ........"},
		{name: "smstart", opcode: "11010101 00000011 01000..1 01111111"},
		{name: "smstop", opcode: "11010101 00000011 01000..0 01111111"},
		{name: "set (mops)", opcode: "00011.01 110..... ......01 ........"},
		{name: "cpy (mops)", opcode: "00011.01 ..0..... ......01 ........"},
		{name: "load or store (mte)", opcode: "11011001 ..1..... ........ ........"},
		{name: "irg (mte)", opcode: "10011010 110..... 000100.. ........"},
	},
}}
