package x86

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// A row of the table says how to run the instructions of some mnemonics, in all their forms.
type row struct {
	// name lists the mnemonics, with spaces between. The table has a copy of the row for each.
	name string
	run  handler
	// cost is a rough time on a real processor. Zero stands for 1.
	cost uint8
	// lane is the size in bytes of a lane of the result. Zero stands for 8.
	lane uint8
	// from is the size of a lane of the sources, where that differs.
	from   uint8
	traits trait
	// shortcuts is nil if the row has none.
	shortcuts *shortcuts
}

// A handler runs an instruction.
type handler func(*Machine, *inst)

// asOperand, as the size of a lane, is the size of the whole operand.
const asOperand = 0xff

// A trait is something that decoding must know about a row.
type trait uint16

const (
	// cancels says that if both sources are the same register, its value does not matter.
	cancels trait = 1 << iota
	// no16Bit says that the form with operands of 16 bits is not supported.
	no16Bit
	// scalar says that the result has one lane.
	scalar
	// aligned says that a vector in memory must be aligned to its size. Without a
	// vector prefix that is the rule, and unaligned says that it need not be.
	aligned
	unaligned
	// horizontal says that the two inputs of a lane are neighbours in one source.
	horizontal
	// hasSelector says that the last operand is a third source.
	hasSelector
	// vectorState says that the instruction uses the extended state, though no operand shows it.
	vectorState
)

// The costs of what is slower than a simple instruction.
const (
	multiplyCost = 2
	floatCost    = 3
	complexCost  = 10
	divideCost   = 25
	atomicCost   = 25
	systemCost   = 100
)

// table has the row of each mnemonic.
var table = sync.OnceValue(func() map[string]*row {
	byName := make(map[string]*row)
	for _, shared := range allRows() {
		for name := range strings.FieldsSeq(shared.name) {
			own := shared
			own.name = name
			byName[name] = &own
		}
	}
	return byName
})

func allRows() []row {
	return slices.Concat(
		controlRows(), moveRows(), arithmeticRows(), shiftRows(), bitRows(), stringRows(),
		vectorMoveRows(), laneRows(), shuffleRows(),
		floatRows(), fusedRows(), estimateRows(), exponentRows(), convertRows(),
		cryptoRows(), galoisRows(), systemRows(), x87Rows(), xsaveRows(),
		maskRows(), gatherRows(), textRows(), acrossRows(),
	)
}

// An inst is an instruction that is ready to run.
type inst struct {
	run handler
	// dst is the first operand, b the last, and a the one before the last. So the
	// two forms "add dst, b" and "vaddps dst, a, b" both compute dst from a and b.
	// The immediate of a vector instruction does not count as an operand.
	dst, a, b decode.Operand
	// selector is the operand after b, in a row that has that trait.
	selector decode.Operand

	traits       trait // as in the row
	operands     uint8 // how many there are, with the immediate
	cost         uint8
	usesVectors  bool
	hasImmediate bool
	lane, from   uint8 // as in the row, but never zero or asOperand
	lanes        uint8 // how many the result has
	misalignment uint8 // the bits that must be clear in the address of a vector

	decode.Details
	row *row
}

// compile makes the inst for the start of code, and returns its size, or 0 if it is no instruction.
func compile(code []byte, in *inst) (size int) {
	decoded, ok := decode.Decode(code)
	if !ok {
		const shownBytes = 6
		in.refuse(hex.EncodeToString(code[:min(len(code), shownBytes)]))
		return 0
	}
	in.Details = decoded.Details
	in.row = table()[decoded.Name]
	operands := decoded.Operands[:decoded.Count]
	if in.row != nil {
		in.traits = in.row.traits
	}
	if in.row == nil || in.has(no16Bit) && in.Is16Bit || hasKind(operands, decode.Other) {
		in.refuse(decoded.Name)
		return int(in.Size)
	}
	in.run = in.row.run
	in.cost = max(in.row.cost, 1)
	if in.Lock {
		in.cost = atomicCost
	}
	in.usesVectors = in.has(vectorState) || in.X87Opcode != [2]byte{} ||
		hasKind(operands, decode.Vector) || hasKind(operands, decode.Mask)
	in.setOperands(operands)
	if in.usesVectors {
		in.setLanes(operands)
	}
	return int(in.Size)
}

func (in *inst) refuse(name string) {
	in.row = &row{name: name}
	in.run = unsupported
}

func unsupported(m *Machine, in *inst) { m.end(in, interp.UnknownInstruction) }

func (in *inst) has(t trait) bool { return in.traits&t != 0 }

func hasKind(operands []decode.Operand, kind decode.Kind) bool {
	return slices.ContainsFunc(operands, func(operand decode.Operand) bool { return operand.Kind == kind })
}

func (in *inst) setOperands(operands []decode.Operand) {
	if len(operands) == 0 {
		return
	}
	in.operands = uint8(len(operands))
	last := len(operands) - 1
	in.hasImmediate = operands[last].Kind == decode.Immediate
	if in.has(hasSelector) {
		in.selector = operands[last]
		last--
	} else if in.usesVectors && in.hasImmediate {
		last--
	}
	in.dst = operands[0]
	in.a = operands[max(last-1, 0)]
	in.b = operands[last]
	if in.b.Kind == decode.Immediate {
		in.b.Size = in.dst.Size
	}
	if in.has(cancels) && in.a == in.b {
		in.a.Register = decode.Zero
		if in.a.Kind == decode.Vector {
			in.a.Register = zeroVector
		}
		in.b = in.a
	}
}

func (in *inst) setLanes(operands []decode.Operand) {
	in.lane = cmp.Or(in.row.lane, 8)
	if in.lane == asOperand {
		in.lane = in.dst.Size
	}
	in.from = cmp.Or(in.row.from, in.lane)
	if in.from == asOperand {
		in.from = in.b.Size
	}
	in.lanes = in.Width / max(in.lane, in.from)
	switch {
	case in.has(scalar):
		in.lanes = 1
	case in.dst.Kind == decode.Vector, in.dst.Kind == decode.Memory:
		in.lanes = min(in.lanes, in.dst.Size/in.lane)
	}
	for _, operand := range operands {
		alignedByDefault := in.Encoding == decode.Legacy && operand.Size == 16 && !in.has(unaligned)
		if operand.Kind == decode.Memory && (alignedByDefault || in.has(aligned)) {
			in.misalignment = operand.Size - 1
		}
	}
}
