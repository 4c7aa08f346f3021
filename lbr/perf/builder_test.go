package perf_test

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// A shape is one way to store records as perf.data. It shares no code with the
// package's Writer, and makes the forms that no one version of perf does.
type shape struct {
	bigEndian, pipe, killed bool
	compressed              uint32 // the type of the compressed records
	extraFields, readFormat uint64
	branchType              uint64 // added to "any"
	plainID                 bool   // ID in place of IDENTIFIER, with a second event
	tracking                bool   // side-band records come from an event with other fields
	untimed                 bool   // no sample_id_all
	grown                   bool   // attributes and records are longer than known
	features                map[int][]byte
}

// Bits of sample_type.
const (
	fieldAddr, fieldRead, fieldStack, fieldID  = 1 << 3, 1 << 4, 1 << 5, 1 << 6
	fieldCPU, fieldStream, fieldRaw, fieldSize = 1 << 7, 1 << 9, 1 << 10, 1 << 23
	fieldWeight, fieldDataSource, fieldPhys    = 1 << 14, 1 << 15, 1 << 19
	fieldIdentifier                            = 1 << 16
)

func (s shape) order() binary.AppendByteOrder {
	if s.bigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

func (s shape) words(values ...uint64) (b []byte) {
	for _, v := range values {
		b = s.order().AppendUint64(b, v)
	}
	return b
}

func (s shape) ints(values ...int32) (b []byte) {
	for _, v := range values {
		b = s.order().AppendUint32(b, uint32(v))
	}
	return b
}

func (s shape) bitFields(v uint64) uint64 {
	if s.bigEndian {
		return bits.Reverse64(v)
	}
	return v
}

func padded(text string, size int) []byte {
	return append([]byte(text), make([]byte, size-len(text))...)
}
func name(text string) []byte { return padded(text, len(text)/8*8+8) }

func (s shape) record(kind uint32, misc uint16, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	head := s.order().AppendUint16(s.order().AppendUint32(nil, kind), misc)
	return append(s.order().AppendUint16(head, uint16(8+len(body))), body...)
}

func (s shape) round() []byte { return s.record(68, 0) }

// when returns b if the samples have a field.
func (s shape) when(field uint64, b []byte) []byte {
	if s.fields()&field == 0 {
		return nil
	}
	return b
}

func (s shape) fields() uint64 {
	const ipTIDTimePeriodBranches = 1 | 2 | 4 | 1<<8 | 1<<11
	if s.plainID {
		return ipTIDTimePeriodBranches | fieldID | s.extraFields
	}
	return ipTIDTimePeriodBranches | fieldIdentifier | s.extraFields
}

func (s shape) attrs() [][]byte {
	size := int32(128)
	flags := uint64(1<<8 | 1<<9 | 1<<13 | 1<<18 | 1<<23)
	if s.grown {
		size = 200
	}
	if s.untimed {
		flags &^= 1 << 18
	}
	attr := func(kind int32, config, fields uint64) []byte {
		b := slices.Concat(s.ints(kind, size),
			s.words(config, 5000, fields, s.readFormat, s.bitFields(flags), 0, 0, 0, 8|s.branchType))
		return padded(string(b), int(size))
	}
	attrs := [][]byte{attr(0, 0, s.fields())}
	if s.tracking {
		attrs = append(attrs, attr(1, 9, 1|2|4|fieldCPU|fieldIdentifier))
	} else if s.plainID {
		attrs = append(attrs, attr(0, 1, s.fields()))
	}
	return attrs
}

// counters returns values that never advance, so that samples keep their own periods.
func (s shape) counters() []byte {
	times, each := bits.OnesCount64(s.readFormat&3), 1+bits.OnesCount64(s.readFormat&(4|16))
	values := func(n int) []byte { return s.words(slices.Repeat([]uint64{0}, n)...) }
	if s.readFormat&8 != 0 {
		return slices.Concat(s.words(2), values(times+2*each))
	}
	return values(times + each)
}

func (s shape) sample(r *perf.Sample) []byte {
	var stack, entries []byte
	misc := uint16(2)
	if r.IP >= 1<<63 {
		misc = 1
	}
	for _, addr := range r.Stack {
		marker := uint64(1<<64 - 512)
		if addr >= 1<<63 {
			marker = 1<<64 - 128
		}
		stack = append(stack, s.words(marker, addr)...)
	}
	entries = s.words(uint64(len(r.Branches) + 1))
	if s.branchType&(1<<17) != 0 {
		entries = append(entries, s.words(31)...)
	}
	for _, b := range r.Branches {
		entries = append(entries, s.words(b.From, b.To, s.bitFields(2|b.From&0xff<<4))...)
	}
	entries = append(entries, s.words(0, 0, 0)...)
	if s.branchType&(1<<19) != 0 {
		entries = append(entries, make([]byte, 8*len(r.Branches)+8)...)
	}
	return s.record(9, misc,
		s.when(fieldIdentifier, s.words(11)),
		s.words(r.IP),
		s.ints(int32(r.PID), int32(r.TID)),
		s.words(uint64(r.Time)),
		s.when(fieldAddr, s.words(0xadd4)),
		s.when(fieldID, s.words(11)),
		s.when(fieldStream, s.words(11)),
		s.when(fieldCPU, s.ints(3, 0)),
		s.words(r.Period),
		s.when(fieldRead, s.counters()),
		s.when(fieldStack, slices.Concat(s.words(2*uint64(len(r.Stack))), stack)),
		s.when(fieldRaw, slices.Concat(s.ints(12), make([]byte, 12))),
		entries,
		s.when(fieldWeight, s.words(77)),
		s.when(fieldDataSource, s.words(0x42)),
		s.when(fieldPhys, s.words(0xabc000)),
		s.when(fieldSize, s.words(4096)))
}

func (s shape) sideBand(kind uint32, misc uint16, time perf.Time, parts ...[]byte) []byte {
	if s.grown {
		parts = append(parts, s.words(1<<64-1, 1<<64-1))
	}
	switch stamp := slices.Concat(s.ints(100, 100), s.words(uint64(time))); {
	case s.untimed:
	case s.tracking:
		parts = append(parts, stamp, s.ints(3, 0), s.words(12))
	default:
		parts = append(parts, stamp, s.when(fieldID, s.words(11)), s.when(fieldStream, s.words(11)),
			s.when(fieldCPU, s.ints(3, 0)), s.when(fieldIdentifier, s.words(11)))
	}
	return s.record(kind, misc, parts...)
}

func flag(set bool, bit int) uint16 {
	if set {
		return 1 << bit
	}
	return 0
}

func (s shape) encode(records ...perf.Record) (data []byte) {
	for _, r := range records {
		var b []byte
		switch r := r.(type) {
		case *perf.Sample:
			b = s.sample(r)
		case *perf.Mmap:
			m := r.Mapping
			b = s.sideBand(10, 2|flag(m.BuildID != "", 14), r.Time, s.ints(int32(r.PID), int32(r.TID)),
				s.words(uint64(m.Start), m.Size, uint64(m.Offset)),
				[]byte{byte(len(m.BuildID)), 0, 0, 0}, padded(string(m.BuildID), 20), s.ints(int32(m.Perm), 2),
				name(m.Path))
		case *perf.Comm:
			b = s.sideBand(3, 2|flag(r.Exec, 13), r.Time, s.ints(int32(r.PID), int32(r.TID)), name(r.Name))
		case *perf.Fork:
			b = s.sideBand(7, flag(r.Synthesized, 13), r.Time,
				s.ints(int32(r.PID), int32(r.Parent), int32(r.TID), int32(r.ParentTID)), s.words(uint64(r.Time)))
		case *perf.Exit:
			b = s.sideBand(4, 0, r.Time, s.ints(int32(r.PID), 1, int32(r.TID), 1), s.words(uint64(r.Time)))
		case *perf.Lost:
			b = s.sideBand(2, 0, r.Time, s.words(11, r.Samples))
		}
		data = append(data, b...)
	}
	return data
}

// oldMmap returns a PERF_RECORD_MMAP of one page.
func (s shape) oldMmap(misc uint16, pid mmap.PID, path string) []byte {
	return s.sideBand(1, misc, 0, s.ints(int32(pid), 0), s.words(0x1000, 0x1000, 0x7000), name(path))
}

// buildID returns an entry of the table, with its size if misc says so.
func (s shape) buildID(misc uint16, path, id string) []byte {
	return s.record(67, misc, s.ints(-1), padded(id, 20), []byte{byte(len(id)), 0, 0, 0}, padded(path, 68))
}

// compress feeds each part to one frame that never ends, and ends a round after
// it. Blocks and compressed records end anywhere in a record, and in each other.
func (s shape) compress(parts ...[]byte) (data []byte) {
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16)) // the options are valid
	for _, part := range parts {
		for piece := range slices.Chunk(part, 10001) {
			_, _ = w.Write(piece) // to memory
			_ = w.Flush()
		}
		for piece := range slices.Chunk(out.Bytes(), 1003) {
			if s.compressed == 83 {
				piece = slices.Concat(s.words(uint64(len(piece))), piece, make([]byte, -len(piece)&7))
			}
			data = append(data, s.record(s.compressed, 0, piece)...)
		}
		data = append(data, s.round()...)
		out.Reset()
	}
	return data
}

// file returns a recording that holds the given bytes as its records.
func (s shape) file(parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	if s.compressed != 0 {
		data = s.compress(parts...)
	}
	magic := s.words(0x32454c4946524550)
	attrs := s.attrs()
	var table, index, sections []byte
	if s.pipe {
		for i, attr := range attrs {
			table = append(table, s.record(64, 0, attr, s.words(11+uint64(i)))...)
		}
		return slices.Concat(magic, s.words(16), table, data)
	}
	for i, attr := range attrs {
		table = slices.Concat(table, attr, s.words(104+8*uint64(i), 8))
	}
	start, size := uint64(120+len(table)), uint64(len(data))
	var bitmap [4]uint64
	for id := range 256 {
		if feature, ok := s.features[id]; ok {
			bitmap[id/64] |= 1 << (id % 64)
			index = append(index, s.words(start+size+uint64(16*len(s.features)+len(sections)), uint64(len(feature)))...)
			sections = append(sections, feature...)
		}
	}
	if s.killed {
		size, index, sections = 0, nil, nil
	}
	head := s.words(104, uint64(len(attrs[0])+16), 120, uint64(len(table)), start, size, 0, 0)
	return slices.Concat(magic, head, s.words(bitmap[:]...), s.words(11, 12), table, data, index, sections)
}
