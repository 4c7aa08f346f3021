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
		{name: "xsave xsave64 xsaveopt xsaveopt64", run: saveState(standardForm), cost: systemCost, traits: vectorState},
		{name: "xsavec xsavec64", run: saveState(compactForm), cost: systemCost, traits: vectorState},
		{name: "fxrstor fxrstor64", run: restoreState(legacyForm), cost: systemCost, traits: vectorState},
		{name: "xrstor xrstor64", run: restoreState(standardForm), cost: systemCost, traits: vectorState},
	}
}

// A form is a layout of the area.
type form uint8

const (
	legacyForm   form = iota // of fxsave: no header, and only x87 and SSE
	standardForm             // each component has a fixed place
	compactForm              // the components that were asked for follow each other
)

// The places in the area.
const (
	x87ControlOffset = 0
	mxcsrOffset      = 24
	xmmOffset        = 160
	legacySize       = 512
	inUseOffset      = 512 // the set of components that do not have their initial values
	compactOffset    = 520 // the set of components in a compact area
	headerEnd        = 576
)

// The numbers of the components.
const (
	x87Component     = 0
	xmmComponent     = 1
	ymmComponent     = 2
	maskComponent    = 5
	zmmComponent     = 6
	highZMMComponent = 7
)

// A componentSet has a bit for each component.
type componentSet uint64

const (
	legacyComponents componentSet = 1<<x87Component | 1<<xmmComponent
	// isCompact is a bit of the set at compactOffset.
	isCompact = 63
)

func (s componentSet) has(component int) bool { return s>>component&1 != 0 }

// vectorParts says which bytes of which vector registers each component holds.
var vectorParts = [...]struct{ component, firstRegister, firstByte, size int }{
	{xmmComponent, 0, 0, 16},
	{ymmComponent, 0, 16, 16},
	{zmmComponent, 0, 32, 32},
	{highZMMComponent, 16, 0, 64},
}

const (
	registersPerPart  = 16
	maskRegisters     = 8
	initialMXCSR      = 0x1f80
	initialX87Control = 0x37f
)

// A savedState is a copy of the registers that an area holds.
type savedState struct {
	address, size uint64 // the size is 0 if there is no copy
	isLegacy      bool
	components    componentSet

	vectors           [decode.Registers]vector
	masks             [maskRegisters]value
	mxcsr, x87Control value
}

// forgetIfTouched is called for each store of unknown bytes, which leaves no other sign in the area.
func (s *savedState) forgetIfTouched(address uint64, size uint8) {
	if address < s.address+s.size && s.address < address+uint64(size) {
		s.size = 0
	}
}

// place returns the offset of a component after the header. An area in compact form has the components in compact.
func (p *Processor) place(component int, compact componentSet) uint64 {
	if !compact.has(isCompact) {
		return uint64(p.Components[component].Offset)
	}
	offset := headerEnd
	for i, c := range p.Components[:component+1] {
		if compact.has(i) && c.IsAligned {
			offset = (offset + maxWidth - 1) &^ (maxWidth - 1)
		}
		if compact.has(i) && i < component {
			offset += c.Size
		}
	}
	return uint64(offset)
}

// areaSize returns how many bytes xsave may write.
func (p *Processor) areaSize(f form, components componentSet) uint64 {
	if f == legacyForm {
		return legacySize
	}
	var compact componentSet
	if f == compactForm {
		compact = components | 1<<isCompact
	}
	size := uint64(headerEnd)
	for i, c := range p.Components {
		if components.has(i) && c.Size != 0 {
			size = max(size, p.place(i, compact)+uint64(c.Size))
		}
	}
	return size
}

// stateOperands returns the address of the area and the components that the
// instruction asks for, or ends the burst.
func (m *Machine) stateOperands(in *inst, f form) (area uint64, components componentSet, ok bool) {
	address := m.address(in)
	asked := known(uint64(legacyComponents))
	alignment := uint64(blockSize)
	if f != legacyForm {
		enabled := uint64(legacyComponents)
		for i, c := range m.processor.Components {
			enabled |= oneIf(c.Size != 0) << i
		}
		asked = m.registers[decode.RDX].shiftedLeft(32).or(m.registers[decode.RAX].low(4)).masked(enabled)
		alignment = maxWidth
	}
	switch {
	case f != legacyForm && len(m.processor.Components) == 0:
		m.end(in, interp.Unsupported)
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
		saved.x87Control = m.x87Control
	}
}

// storeUnknown makes any number of bytes unknown.
func (m *Machine) storeUnknown(in *inst, address value, size uint64) {
	m.burst.MadeUnknown(in.row.name)
	m.loaded.unknown = interp.AllBytes(maxWidth)
	for done := uint64(0); done < size; done += maxWidth {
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
		if !m.holdsSaved(area, f, components) && !m.readArea(area, f, components) {
			m.burst.MadeUnknown(in.row.name)
			m.forgetVectors()
			return
		}
		m.restore(components)
	}
}

// readArea fills m.saved from memory, and reports whether the header is known.
func (m *Machine) readArea(area uint64, f form, components componentSet) bool {
	inUse := legacyComponents
	var compact componentSet
	if f != legacyForm {
		first := m.load(known(area+inUseOffset), 8)
		second := m.load(known(area+compactOffset), 8)
		if !first.isKnown() || !second.isKnown() {
			return false
		}
		inUse = componentSet(first.bits) & components
		compact = componentSet(second.bits)
	}
	saved := &m.saved
	*saved = savedState{mxcsr: known(initialMXCSR), x87Control: known(initialX87Control)}
	if inUse.has(x87Component) {
		saved.x87Control = x87ControlFrom(m.load(known(area+x87ControlOffset), 2))
	}
	if inUse.has(xmmComponent) || !compact.has(isCompact) {
		saved.mxcsr = m.load(known(area+mxcsrOffset), 4)
	}
	if inUse.has(maskComponent) {
		start := area + m.processor.place(maskComponent, compact)
		for i := range saved.masks {
			saved.masks[i] = m.load(known(start+8*uint64(i)), 8)
		}
	}
	for _, part := range vectorParts {
		if !inUse.has(part.component) {
			continue
		}
		start := area + xmmOffset
		if part.component != xmmComponent {
			start = area + m.processor.place(part.component, compact)
		}
		for i := range registersPerPart {
			m.loadVector(known(start+uint64(i*part.size)), uint8(part.size), &m.loaded)
			saved.vectors[part.firstRegister+i].copyBytes(part.firstByte, &m.loaded, 0, part.size)
		}
	}
	return true
}

// restore copies some components from m.saved.
func (m *Machine) restore(components componentSet) {
	saved := &m.saved
	if components.has(x87Component) {
		m.x87Control = saved.x87Control
	}
	if components.has(xmmComponent) {
		m.mxcsr = saved.mxcsr
	} else if components.has(ymmComponent) {
		// Whether it belongs to this component too depends on the form and the processor.
		m.mxcsr = unknown
	}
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
