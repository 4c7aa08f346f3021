package x86

import (
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// xsaveRows has what saves and restores all vector registers at once, as the
// dynamic loader does around the binding of a symbol.
//
// What a processor writes to the area depends on hidden state: it may leave out the
// registers that it knows to be zero. So the whole area becomes unknown. But to
// restore from an area that nothing has changed always gives the registers back,
// so the machine keeps a copy of those that it saved last.
func xsaveRows() []row {
	return []row{
		{name: "fxsave fxsave64", run: saveState(legacyForm), cost: systemCost, traits: vectorState},
		{name: "xsave xsave64", run: saveState(standardForm), cost: systemCost, traits: vectorState},
		{name: "xsaveopt xsaveopt64", run: saveState(standardForm), cost: systemCost, traits: vectorState},
		{name: "xsavec xsavec64", run: saveState(compactForm), cost: systemCost, traits: vectorState},
		{name: "fxrstor fxrstor64", run: restoreState(legacyForm), cost: systemCost, traits: vectorState},
		{name: "xrstor xrstor64", run: restoreState(standardForm), cost: systemCost, traits: vectorState},
	}
}

// A savedState is a copy of the registers that an area holds.
type savedState struct {
	address, size uint64 // the size is 0 if there is no copy
	isLegacy      bool
	components    componentSet

	vectors [decode.Registers]vector
	masks   [maskRegisters]value
	mxcsr   value
	x87     x87State
}

// forgetIfTouched is called for each store of unknown bytes, which leaves no other sign in the area.
func (s *savedState) forgetIfTouched(address uint64, size uint8) {
	if address < s.address+s.size && s.address < address+uint64(size) {
		s.size = 0
	}
}

// stateOperands returns the address of the area and the components that the
// instruction asks for, or ends the burst.
func (m *Machine) stateOperands(in *inst, f form) (area uint64, components componentSet, ok bool) {
	m.burst.Spend(stateEffort)
	address := m.address(in)
	asked := known(uint64(legacyComponents))
	alignment := uint64(blockSize)
	if f != legacyForm {
		asked = m.registers[decode.RDX].shiftedLeft(32).or(m.registers[decode.RAX].low(4)).masked(uint64(m.enabled))
		alignment = maxWidth
	}
	switch {
	case f != legacyForm && len(m.processor.Components) == 0:
		m.end(in, interp.UnknownInstruction)
	case !address.isKnown(), !asked.isKnown():
		m.end(in, interp.UnknownAddress)
	case address.bits%alignment != 0:
		m.end(in, interp.Fault)
	}
	return address.bits, componentSet(asked.bits), !m.stopped
}

func saveState(f form) handler {
	return func(m *Machine, in *inst) {
		area, components, ok := m.stateOperands(in, f)
		if !ok {
			return
		}
		// The standard form leaves this field as it is, and xrstor tells the form by it.
		isMislabeled := f == standardForm && m.load(known(area+compactOffset), 8) != known(0)
		size := m.processor.areaSize(f, components)
		m.storeUnknown(in, known(area), size)
		if isMislabeled {
			return
		}
		saved := &m.saved
		saved.address = area
		saved.size = size
		saved.isLegacy = f == legacyForm
		saved.components = components
		copy(saved.vectors[:], m.vectors[:])
		copy(saved.masks[:], m.registers[decode.K0:])
		saved.mxcsr = m.mxcsr
		saved.x87 = m.x87
	}
}

// storeUnknown makes any number of bytes unknown.
func (m *Machine) storeUnknown(in *inst, address value, size uint64) {
	m.burst.MadeUnknown(in.row.name)
	m.loaded.unknown = interp.AllBytes(maxWidth)
	for done := uint64(0); done < size; done += maxWidth {
		m.burst.Spend(areaStoreEffort)
		m.storeVector(in, address.plus(done), uint8(min(size-done, maxWidth)), &m.loaded)
	}
}

// holdsSaved reports whether an area is as the last save left it, and has the components.
func (m *Machine) holdsSaved(area uint64, f form, components componentSet) bool {
	saved := &m.saved
	if saved.size == 0 || saved.address != area || saved.isLegacy != (f == legacyForm) {
		return false
	}
	for done := uint64(0); done < saved.size; done += maxWidth {
		size := min(saved.size-done, maxWidth)
		m.loadVector(known(area+done), uint8(size), &m.loaded)
		if m.loaded.unknown != interp.AllBytes(int(size)) {
			return false
		}
	}
	return components&^saved.components == 0
}

func restoreState(f form) handler {
	return func(m *Machine, in *inst) {
		area, components, ok := m.stateOperands(in, f)
		if !ok {
			return
		}
		if m.holdsSaved(area, f, components) {
			m.restoreSaved(components)
			return
		}
		hasKnownHeader := m.loadArea(f, components, func(offset uint64, size uint8) *vector {
			m.loadVector(known(area+offset), size, &m.loaded)
			return &m.loaded
		})
		if !hasKnownHeader {
			m.burst.MadeUnknown(in.row.name)
		}
	}
}

func (m *Machine) restoreSaved(components componentSet) {
	saved := &m.saved
	m.restoreControls(components, &saved.x87, saved.mxcsr)
	if components.has(maskComponent) {
		copy(m.registers[decode.K0:], saved.masks[:])
	}
	for _, part := range vectorParts {
		if !components.has(part.component) {
			continue
		}
		for i := part.firstRegister; i < part.firstRegister+registersPerPart; i++ {
			m.vectors[i].copyBytes(part.firstByte, &saved.vectors[i], part.firstByte, part.size)
		}
	}
}
