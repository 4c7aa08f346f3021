package elfload

import (
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
)

// maxSlotInsts is the most instructions that a branch through a slot of the
// global offset table takes, with those that compilers put between them.
const maxSlotInsts = 8

// stubSlot returns the slot through which the stub at vaddr jumps.
func (f *File) stubSlot(vaddr uint64) (slot uint64, ok bool) {
	spec := f.binary.Arch
	c := f.binary.Memory(vaddr).At(0)
	code := c.AppendBytes(nil, min(c.Left(), uint64(maxSlotInsts*spec.MaxInstSize)))
	if !f.ok(c.Err()) {
		return 0, false
	}
	var effects []arch.Effect
	for range maxSlotInsts {
		i := spec.Decode(code)
		if i.Size == 0 || i.Kind != arch.Plain && i.Kind != arch.IndirectJump {
			break
		}
		effects = append(effects, spec.Effect(code[:i.Size], vaddr))
		if i.Kind == arch.IndirectJump {
			slot, _, ok = slotOf(effects)
			return slot, ok
		}
		code = code[i.Size:]
		vaddr += uint64(i.Size)
	}
	return 0, false
}

// branchSlot returns the slot through which the indirect call or jump at vaddr
// goes, and the first of the instructions that load it. It assumes that these
// are not jumped into.
func (f *File) branchSlot(vaddr uint64) (slot, first uint64, ok bool) {
	var addrs [maxSlotInsts]uint64
	var effects [maxSlotInsts]arch.Effect
	n := maxSlotInsts - 1
	addrs[n] = vaddr
	effects[n] = f.effectAt(vaddr)
	for n > 0 && !effects[maxSlotInsts-1].Operand.InMemory {
		previous, mark := f.markBefore(addrs[n])
		if mark == 0 || mark.Kind() != arch.Plain {
			break
		}
		n--
		addrs[n] = previous
		effects[n] = f.effectAt(previous)
	}
	slot, used, ok := slotOf(effects[n:])
	return slot, addrs[n+used], ok
}

// slotOf returns the fixed address from which the last of some instructions, a
// branch, has its target. It also returns the index of the first that has a part in that.
func slotOf(effects []arch.Effect) (slot uint64, first int, ok bool) {
	first = len(effects) - 1
	if effects[first].Op != arch.Branch {
		return 0, 0, false
	}
	o := effects[first].Operand
	if !o.InMemory {
		o, first = sourceOf(o.Index, effects[:first])
	}
	if !o.InMemory || o.Index != arch.NoReg {
		return 0, 0, false
	}
	if o.Base == arch.NoReg {
		return o.Offset, first, o.IsAddress
	}
	page, first := sourceOf(o.Base, effects[:first])
	return page.Offset + o.Offset, first, page.IsAddress && !page.InMemory
}

// sourceOf returns what was last moved into a register, and the index of that
// move. The operand is zero if the register was set otherwise, or not at all.
func sourceOf(r arch.Reg, effects []arch.Effect) (arch.Operand, int) {
	for i, e := range slices.Backward(effects) {
		if e.Op == arch.Move && e.Reg == r {
			return e.Operand, i
		}
		if e.Writes.Has(r) {
			break
		}
	}
	return arch.Operand{}, 0
}
