package arm64

import "github.com/pgokit/pgokit/lbr/record/internal/interp"

// structureClasses move a list of vector registers to or from memory.
var structureClasses = []class{
	{
		forms: []form{
			{pattern: "0 . 001100 0 ? 0 00000 ???? .. ..... .....", decode: decodeStructures},
			{pattern: "0 . 001100 1 ? 0 ..... ???? .. ..... .....", decode: decodeStructures},
		},
		common: row{traits: usesVectors},
		rows: []row{
			{name: "st1", opcode: "0 0111", run: storeList, count: 1},
			{name: "st1", opcode: "0 1010", run: storeList, count: 2},
			{name: "st1", opcode: "0 0110", run: storeList, count: 3},
			{name: "st1", opcode: "0 0010", run: storeList, count: 4},
			{name: "st2", opcode: "0 1000", run: storeStructures, count: 2, cost: 4},
			{name: "st3", opcode: "0 0100", run: storeStructures, count: 3, cost: 6},
			{name: "st4", opcode: "0 0000", run: storeStructures, count: 4, cost: 8},
			{name: "ld1", opcode: "1 0111", run: loadList, count: 1},
			{name: "ld1", opcode: "1 1010", run: loadList, count: 2},
			{name: "ld1", opcode: "1 0110", run: loadList, count: 3},
			{name: "ld1", opcode: "1 0010", run: loadList, count: 4},
			{name: "ld2", opcode: "1 1000", run: loadStructures, count: 2, cost: 4},
			{name: "ld3", opcode: "1 0100", run: loadStructures, count: 3, cost: 6},
			{name: "ld4", opcode: "1 0000", run: loadStructures, count: 4, cost: 8},
		},
	},
	{
		forms: []form{
			{pattern: "0 . 001101 0 ?? 00000 ..? . .. ..... .....", decode: decodeOneStructure},
			{pattern: "0 . 001101 1 ?? ..... ..? . .. ..... .....", decode: decodeOneStructure},
		},
		common: row{traits: usesVectors},
		rows: []row{
			{name: "st1", opcode: "00 0", run: storeStructures, count: 1},
			{name: "st2", opcode: "01 0", run: storeStructures, count: 2},
			{name: "st3", opcode: "00 1", run: storeStructures, count: 3},
			{name: "st4", opcode: "01 1", run: storeStructures, count: 4},
			{name: "ld1", opcode: "10 0", run: loadLanes, count: 1},
			{name: "ld2", opcode: "11 0", run: loadLanes, count: 2},
			{name: "ld3", opcode: "10 1", run: loadLanes, count: 3},
			{name: "ld4", opcode: "11 1", run: loadLanes, count: 4},
		},
	},
	{
		forms: []form{
			{pattern: "0 . 001101 0 1? 00000 11? 0 .. ..... .....", decode: decodeReplicated},
			{pattern: "0 . 001101 1 1? ..... 11? 0 .. ..... .....", decode: decodeReplicated},
		},
		common: row{run: loadReplicated, traits: usesVectors},
		rows: []row{
			{name: "ld1r", opcode: "0 0", count: 1},
			{name: "ld2r", opcode: "1 0", count: 2},
			{name: "ld3r", opcode: "0 1", count: 3},
			{name: "ld4r", opcode: "1 1", count: 4},
		},
	},
}

// decodeList decodes the registers, of which each takes size bytes of memory.
func decodeList(w word, in *inst, size uint8) {
	in.d = w.reg(rd)
	in.n = w.reg(rn)
	in.size = size
	if !w.bit(23) {
		return
	}
	in.indexing = postIndex
	in.m = w.regOrZero(rm)
	if in.m == zr {
		in.imm = uint64(size * in.row.count)
	}
}

func decodeStructures(w word, in *inst) bool {
	in.setLanes(w, 8<<w.field(11, 10))
	decodeList(w, in, w.vectorBits()/8)
	isInterleaved := w.field(13, 12) == 0
	return in.lanes > 1 || !isInterleaved
}

func decodeOneStructure(w word, in *inst) bool {
	// The offset of the lane in the register, in bytes.
	offset := w.small(30, 30)<<3 | w.small(12, 10)
	size := uint8(1) << w.field(15, 14)
	switch {
	case size == 8:
		return false
	case size == 4 && offset%2 == 1:
		// This is how a lane of eight bytes is encoded.
		size = 8
		offset--
	}
	in.lanes = 1
	in.dLanes = layout{first: 8 * offset, bits: 8 * size}
	decodeList(w, in, size)
	return offset%size == 0
}

func decodeReplicated(w word, in *inst) bool {
	in.setLanes(w, 8<<w.field(11, 10))
	decodeList(w, in, in.Bits/8)
	return true
}

// listed returns the i-th vector register of the list that begins with first.
func listed(first, i uint8) uint8 { return (first + i) % 32 }

func loadList(c *CPU, in *inst) {
	addr := c.address(in)
	for i := range in.row.count {
		c.loadVector(in, listed(in.d, i), addr+uint64(i*in.size), in.size)
	}
}

func storeList(c *CPU, in *inst) {
	addr := c.address(in)
	for i := range in.row.count {
		c.storeVector(in, listed(in.d, i), addr+uint64(i*in.size), in.size)
	}
}

func loadStructures(c *CPU, in *inst) {
	for i := range in.row.count {
		c.vectors[listed(in.d, i)] = vector{}
	}
	loadLanes(c, in)
}

// loadLanes deals out the elements in memory to the registers in turn.
func loadLanes(c *CPU, in *inst) {
	addr := c.address(in)
	ofAddress := c.taint
	width := in.dLanes.bits
	for i := range in.lanes {
		for member := range in.row.count {
			c.setLane(listed(in.d, member), in.dLanes.at(i), width, c.use(c.load(in, addr, width/8)))
			c.taint = ofAddress
			addr += uint64(width / 8)
		}
	}
	c.spend(in.lanes * in.row.count)
}

func storeStructures(c *CPU, in *inst) {
	var bytes [interp.MaxAccess]byte
	var unknownBytes interp.ByteMask
	size := 0
	for i := range in.lanes {
		for member := range in.row.count {
			v := &c.vectors[listed(in.d, member)]
			start := in.dLanes.at(i) / 8
			for at := start; at < start+in.dLanes.bits/8; at++ {
				bytes[size] = byte(v.get(8*at, 8))
				unknownBytes |= interp.ByteMask(v.unknown>>at&1) << size
				size++
			}
		}
	}
	c.storeBytes(in, c.address(in), bytes[:size], unknownBytes)
	c.spend(uint8(size))
}

func loadReplicated(c *CPU, in *inst) {
	addr := c.address(in)
	ofAddress := c.taint
	for i := range in.row.count {
		element := c.use(c.load(in, addr+uint64(i*in.size), in.size))
		c.fill(in, listed(in.d, i), element)
		c.taint = ofAddress
	}
}
