package profraw

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/pgokit/pgokit/profraw/internal/evidence"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// Sections are the __llvm_prf_* sections of a program, and what is needed to
// understand them. They are plain data. Version, Data, Counters and Names must
// be set, and so must any other section that the records point into.
type Sections struct {
	_ [0]func()

	// Version and Flags are the halves of the program's variable
	// __llvm_profile_raw_version. The compiler decides the version: see
	// [VersionOfLLVM]. [ELFSections] leaves Version 0 where the file does not tell
	// both: then set both.
	Version int
	Flags   Flags

	PointerSize int // 4 or 8; 0 means 8
	BigEndian   bool
	BinaryIDs   []BinaryID

	// These never change while the program runs.
	Data        Dump // __llvm_prf_data
	Names       Dump // __llvm_prf_names
	VTables     Dump // __llvm_prf_vtab
	VTableNames Dump // __llvm_prf_vns

	// These come from the target's memory.
	Counters        Dump // __llvm_prf_cnts
	Bitmap          Dump // __llvm_prf_bits
	UniformCounters Dump // __llvm_prf_ucnts

	// So do these, where the target records values in compiler-rt's lists.
	// They need their addresses. Without Values, every value site is empty.
	Values     Dump // __llvm_prf_vals
	ValueNodes Dump // __llvm_prf_vnds
}

// A Dump is the content of one section. It is plain data. The zero value is a
// section that the program does not have.
type Dump struct {
	_ [0]func()

	// Address is where the section begins in the target. If Data and Counters
	// both leave it 0, the addresses are worked out from the records, which
	// must then account for every byte of the sections that they point into.
	Address uint64

	// Size is how many bytes there should be, or 0 if that is not known.
	Size int64

	Bytes []byte
}

// ReadMemory fills in the Bytes of the sections that change as the program runs,
// by their Address and Size, from a snapshot of the target's memory that begins
// at the address base. After an error, s is as it was.
func (s *Sections) ReadMemory(memory io.ReaderAt, base uint64) error {
	read := *s
	for _, d := range []*Dump{&read.Counters, &read.Bitmap, &read.UniformCounters, &read.Values, &read.ValueNodes} {
		if d.Size == 0 {
			continue
		}
		if err := d.read(memory, base); err != nil {
			return err
		}
	}
	*s = read
	return nil
}

// read fills in d.Bytes from a snapshot of memory that begins at base.
func (d *Dump) read(memory io.ReaderAt, base uint64) error {
	offset := d.Address - base
	if d.Address >= base && offset <= math.MaxInt64 && d.Size > 0 {
		data, err := io.ReadAll(io.NewSectionReader(memory, int64(offset), d.Size))
		if err != nil {
			return err
		}
		if int64(len(data)) == d.Size {
			d.Bytes = data
			return nil
		}
	}
	return fmt.Errorf("%w: the snapshot that begins at %#x lacks the section of %d bytes at %#x",
		ErrTruncated, base, d.Size, d.Address)
}

// VersionOfLLVM returns the raw version that a major release of LLVM writes, or
// 0 for a release that this package does not know.
func VersionOfLLVM(major int) int {
	switch {
	case major < 13 || major > 23:
		return 0
	case major == 13:
		return 7
	case major <= 17:
		return 8
	case major == 18:
		return 9
	case major <= 22:
		return 10
	}
	return 11
}

// FromSections returns the file that compiler-rt would have written from s. It
// keeps no reference to s. Sections that do not fit together give an error that
// wraps [ErrMalformed], and so do Flags that the data records disprove: no [IR] for
// the hashes of IR instrumentation, or the wrong size of counter. It ignores
// opts.Repair.
func FromSections(s *Sections, opts *ReadOptions) (*File, error) {
	img, err := s.image()
	if err != nil {
		return nil, err
	}
	d := NewDecoder(opts)
	p, decodeErr := d.decode(img, 0)
	if decodeErr != nil {
		return nil, fmt.Errorf("%w (reading the sections as raw version %d, with %d-byte pointers)",
			decodeErr.Err, img.version, img.pointerSize)
	}
	p.BinaryIDs = slices.Clone(s.BinaryIDs)
	if len(s.Values.Bytes) > 0 {
		if err := s.followValues(img, p); err != nil {
			return nil, err
		}
		d.nameTargets(p)
	}
	if err := p.validate(img.format); err != nil {
		return nil, err
	}
	p.source = img.tidied(p)
	return &File{Profiles: []*Profile{p}}, nil
}

func (s *Sections) image() (*image, error) {
	if s.Version == 0 {
		return nil, invalidf("Sections.Version is not set: an image without the symbol %s, "+
			"which --gc-sections, LTO and strip remove, may not tell how it was instrumented; "+
			"%s, or set both Sections.Version (see VersionOfLLVM) and Sections.Flags",
			versionSymbol, keepVersionSymbol)
	}
	f, err := newFormat(s.Version, s.Flags, s.PointerSize, s.BigEndian)
	if err != nil {
		return nil, err
	}
	img := &image{format: f, lastKind: uint64(f.valueKinds() - 1)}
	if err := s.checkFlags(f); err != nil {
		return nil, err
	}
	dumps := [numSections]Dump{
		DataSection:            s.Data,
		CountersSection:        s.Counters,
		BitmapSection:          s.Bitmap,
		UniformCountersSection: s.UniformCounters,
		NamesSection:           s.Names,
		VTablesSection:         s.VTables,
		VTableNamesSection:     s.VTableNames,
	}
	for section := range numSections {
		dump := dumps[section]
		size := len(dump.Bytes)
		switch {
		case dump.Size != 0 && dump.Size != int64(size):
			return nil, invalidf("the %v have %d bytes; dump the %d at address %#x",
				section, size, dump.Size, dump.Address)
		case size == 0 && section == CountersSection:
			return nil, invalidf("there are no counters")
		case size > 0 && !f.has(section):
			return nil, invalidf("raw version %d has no %v", f.version, section)
		case size%f.unit(section) != 0:
			return nil, invalidf("the %v have %d bytes, but in raw version %d with %d-byte pointers each takes %d",
				section, size, f.version, f.pointerSize, f.unit(section))
		}
		img.parts[section].data = slices.Clone(dump.Bytes)
	}
	if err := s.checkComplete(f); err != nil {
		return nil, err
	}
	if img.numRecords() == 0 {
		return img, nil // counters only
	}
	img.delta[NamesSection] = s.Names.Address
	for section := CountersSection; section <= UniformCountersSection; section++ {
		switch {
		case len(dumps[section].Bytes) == 0:
		case s.Data.Address == 0 && s.Counters.Address == 0:
			err = cmp.Or(err, img.inferDelta(section))
		case f.version < relativeVersion:
			img.delta[section] = dumps[section].Address
		default:
			img.delta[section] = f.wrap(dumps[section].Address - s.Data.Address)
		}
	}
	return img, err
}

// checkFlags refuses flags that the data records disprove. Hashes and spacings that
// prove nothing, as made-up ones do, pass with any flags.
func (s *Sections) checkFlags(f format) error {
	if len(s.Data.Bytes)%f.recordSize() != 0 {
		return nil // the version is wrong, which is reported later
	}
	records := recordSection{Dump: s.Data}.evidence(f, s.Counters)
	size := evidence.CounterSize(records, cmp.Or(s.Counters.Size, int64(len(s.Counters.Bytes))))
	const remedy = "correct that, or " + keepVersionSymbol
	switch {
	case s.Flags&IR == 0 && evidence.AreIR(records):
		return invalidf("the data records have the hashes of IR instrumentation (-fprofile-generate), "+
			"but Sections.Flags lacks IR; %s", remedy)
	case size == 1 && s.Flags&ByteCoverage == 0:
		return invalidf("the data records have single-byte counters, but Sections.Flags lacks ByteCoverage; %s", remedy)
	case size == evidence.WideCounter && s.Flags&ByteCoverage != 0:
		return invalidf("the data records have counters of 8 bytes, but Sections.Flags has ByteCoverage; %s", remedy)
	}
	return nil
}

// checkComplete names a section that the others need, and that a linker may have
// dropped or made part of another.
func (s *Sections) checkComplete(f format) error {
	hasData := len(s.Data.Bytes) > 0
	hasNames := len(s.Names.Bytes) > 0
	hasBitmap := len(s.Bitmap.Bytes) > 0
	usesBitmap := f.usesBitmap(s.Data.Bytes)
	switch {
	case hasData && !hasNames:
		return invalidf("the program has data records but no names; %s", keepSection("names"))
	case hasNames && !hasData && s.Flags&DebugCorrelate == 0:
		return invalidf("the program has names but no data records; %s", keepSection("data"))
	case usesBitmap && !hasBitmap:
		return invalidf("the data records of raw version %d use bytes of the bitmap, and the program has none; %s",
			f.version, keepSection("bits"))
	case hasBitmap && !usesBitmap && f.twin().usesBitmap(s.Data.Bytes):
		return invalidf("the data records are of raw version %d, but Sections.Version gives %d, "+
			"which would lose the bitmap", f.twin().version, f.version)
	}
	return nil
}

// twin returns the format that differs from f only in where a record has the size of
// its bitmap, or f if there is none.
func (f format) twin() format {
	switch f.version {
	case bitmapVersion:
		f.version = vtableVersion
	case vtableVersion:
		f.version = bitmapVersion
	}
	return f
}

// inferDelta sets s's delta so that the lowest pointer into it is to its start.
func (img *image) inferDelta(s Section) error {
	// low and high are measured from origin, the first pointer.
	var origin, low, high int64
	found := false
	for _, r := range img.records() {
		l, size := img.extent(&r, s)
		if size == 0 {
			continue
		}
		if !found {
			origin = int64(l.offset)
			found = true
		}
		offset := int64(l.offset) - origin
		low = min(low, offset)
		high = max(high, offset+size)
	}
	if size := len(img.parts[s].data); high-low != int64(size) {
		return invalidf("the data records cover %d bytes of %v, and the dump has %d: "+
			"check the version (%d), or give the sections' addresses", high-low, s, size, img.version)
	}
	img.delta[s] = img.wrap(uint64(origin + low))
	return nil
}

// extent returns r's link into s, and how many bytes it has there.
func (f format) extent(r *record, s Section) (l link, size int64) {
	counterBytes := int64(r.numCounters) * int64(f.counterSize())
	switch {
	case s == CountersSection:
		return r.counters, counterBytes
	case s == BitmapSection:
		return r.bitmap, int64(r.bitmapSize)
	case r.uniform.null:
		return r.uniform, 0
	}
	return r.uniform, 8 * (counterBytes - int64(f.timestampSize())) / int64(f.counterSize())
}

// at returns the size bytes at an address, or nil if they are not all in d.
func (d *Dump) at(address uint64, size int) []byte {
	if offset := address - d.Address; offset <= uint64(len(d.Bytes)) && size <= len(d.Bytes[offset:]) {
		return d.Bytes[offset:][:size]
	}
	return nil
}

// followValues fills p's sites. A record points to one list head for each of
// its sites, and a list's nodes hold a value, a count and the next node.
func (s *Sections) followValues(img *image, p *Profile) error {
	nodeSize := 16 + img.pointerSize
	nodesLeft := len(s.ValueNodes.Bytes) / nodeSize
	for i, r := range img.records() {
		fn := &p.Functions[i]
		if r.values == 0 {
			continue
		}
		heads := s.Values.at(r.values, r.totalSites()*img.pointerSize)
		if heads == nil {
			return invalidf("the value sites of %q are at %#x, outside the dump of __llvm_prf_vals", fn.Name, r.values)
		}
		for _, sites := range fn.Sites.byKind() {
			for j := range sites {
				next := img.pointer(heads)
				for next != 0 && len(sites[j]) < wire.MaxValues {
					node := s.ValueNodes.at(next, nodeSize)
					if node == nil || nodesLeft == 0 {
						return invalidf("a value list of %q loops, or leaves the dump of __llvm_prf_vnds, at %#x",
							fn.Name, next)
					}
					nodesLeft--
					sites[j] = append(sites[j], Value{Value: img.order.Uint64(node), Count: img.order.Uint64(node[8:])})
					next = img.pointer(node[16:])
				}
				heads = heads[img.pointerSize:]
			}
		}
	}
	return nil
}
