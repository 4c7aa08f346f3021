package x86

import "github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"

// A form is a layout of the area in which xsave and fxsave store the extended state.
type form uint8

const (
	legacyForm   form = iota // of fxsave: no header, and only x87 and SSE
	standardForm             // each component has a fixed place
	compactForm              // the components that were asked for follow each other
)

// The places in the area.
const (
	mxcsrOffset   = 24
	xmmOffset     = 160
	legacySize    = 512
	inUseOffset   = 512 // the set of components that do not have their initial values
	compactOffset = 520 // the set of components in a compact area
	headerEnd     = 576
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
	// usedComponents are all that a machine keeps.
	usedComponents componentSet = 1<<(highZMMComponent+1) - 1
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
	registersPerPart = 16
	maskRegisters    = 8
	initialMXCSR     = 0x1f80
)

// StateSize returns how many bytes of [Thread.ExtendedState] are of use.
func (p *Processor) StateSize() int { return int(p.areaSize(p.threadForm(), usedComponents)) }

func (p *Processor) threadForm() form {
	if len(p.Components) == 0 {
		return legacyForm
	}
	return standardForm
}

func (p *Processor) enabledComponents() componentSet {
	enabled := legacyComponents
	for i, c := range p.Components {
		enabled |= componentSet(oneIf(c.Size != 0)) << i
	}
	return enabled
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

// An areaReader returns some bytes of an area, as the start of a vector.
type areaReader func(offset uint64, size uint8) *vector

// fetchVectors gets the thread's extended state.
func (m *Machine) fetchVectors() {
	m.hasVectors = true
	area := m.thread.ExtendedState()
	if len(area) < m.stateSize {
		m.forgetVectors()
		return
	}
	m.loaded.unknown = 0
	m.loadArea(m.processor.threadForm(), usedComponents, func(offset uint64, size uint8) *vector {
		copy(m.loaded.bytes[:size], area[offset:])
		return &m.loaded
	})
}

// loadArea sets some components from an area, and reports whether its header is known.
// A component that is not in use has its initial value, whatever its bytes are.
func (m *Machine) loadArea(f form, components componentSet, read areaReader) bool {
	readInteger := func(offset uint64, size uint8) value { return read(offset, size).get(0, size) }
	inUse := legacyComponents
	var compact componentSet
	if f != legacyForm {
		first := readInteger(inUseOffset, 8)
		second := readInteger(compactOffset, 8)
		if !first.isKnown() || !second.isKnown() {
			m.forgetVectors()
			return false
		}
		inUse = componentSet(first.bits) & components & m.enabled
		compact = componentSet(second.bits)
	}
	x87 := initialX87()
	if inUse.has(x87Component) {
		x87 = x87FromArea(read)
	}
	mxcsr := known(initialMXCSR)
	if inUse.has(xmmComponent) || !compact.has(isCompact) {
		mxcsr = readInteger(mxcsrOffset, 4)
	}
	m.restoreControls(components, &x87, mxcsr)

	masks := m.registers[decode.K0:]
	if inUse.has(maskComponent) {
		start := m.processor.place(maskComponent, compact)
		for i := range masks {
			masks[i] = readInteger(start+8*uint64(i), 8)
		}
	} else if components.has(maskComponent) {
		clear(masks)
	}
	for _, part := range vectorParts {
		if !components.has(part.component) {
			continue
		}
		start := uint64(xmmOffset)
		if part.component != xmmComponent && inUse.has(part.component) {
			start = m.processor.place(part.component, compact)
		}
		source := &m.vectors[zeroVector]
		for i := range registersPerPart {
			if inUse.has(part.component) {
				source = read(start+uint64(i*part.size), uint8(part.size))
			}
			m.vectors[part.firstRegister+i].copyBytes(part.firstByte, source, 0, part.size)
		}
	}
	return true
}

// restoreControls sets the x87 unit and MXCSR, if they belong to the components.
func (m *Machine) restoreControls(components componentSet, x87 *x87State, mxcsr value) {
	if components.has(x87Component) {
		m.x87 = *x87
	}
	if components.has(xmmComponent) {
		m.mxcsr = mxcsr
	} else if components.has(ymmComponent) {
		// Whether it belongs to this component too depends on the form and the processor.
		m.mxcsr = unknown
	}
}
