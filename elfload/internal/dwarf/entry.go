package dwarf

import "github.com/pgokit/pgokit/elfload/internal/section"

// An attr numbers the attributes that matter, so that they fit an array.
type attr uint8

const (
	atIgnored attr = iota
	atName
	atLinkageName
	atDeclFile
	atDeclLine
	atOrigin
	atSpecification
	atLowPC
	atHighPC
	atRanges
	atCallFile
	atCallLine
	atDiscriminator
	atStmtList
	atCompDir
	atAddrBase
	atStrOffsetsBase
	atRngListsBase
	atRangesBase
	atSplitName
	atSplitID
	atLanguage
	atDeclaration
	atProducer
	numAttrs
)

// standardAttrs is indexed by the DW_AT numbers of the standard.
var standardAttrs = [...]attr{
	0x03: atName, 0x10: atStmtList, 0x11: atLowPC, 0x12: atHighPC, 0x1b: atCompDir, 0x31: atOrigin,
	0x3a: atDeclFile, 0x3b: atDeclLine, 0x47: atSpecification, 0x55: atRanges, 0x58: atCallFile,
	0x59: atCallLine, 0x6e: atLinkageName, 0x72: atStrOffsetsBase, 0x73: atAddrBase,
	0x74: atRngListsBase, 0x76: atSplitName, 0x13: atLanguage, 0x3c: atDeclaration, 0x25: atProducer,
}

func attrOf(name uint64) attr {
	switch name {
	case 0x2007: // DW_AT_MIPS_linkage_name
		return atLinkageName
	case 0x2130: // DW_AT_GNU_dwo_name
		return atSplitName
	case 0x2131: // DW_AT_GNU_dwo_id
		return atSplitID
	case 0x2132: // DW_AT_GNU_ranges_base
		return atRangesBase
	case 0x2133: // DW_AT_GNU_addr_base
		return atAddrBase
	case 0x2136: // DW_AT_GNU_discriminator
		return atDiscriminator
	}
	if name < uint64(len(standardAttrs)) {
		return standardAttrs[name]
	}
	return atIgnored
}

// An entry holds the attributes of a debugging information entry.
type entry struct {
	present uint32 // a bit for each attr
	values  [numAttrs]value
}

func (e *entry) has(a attr) bool { return e.present&(1<<a) != 0 }

// number returns a constant or an offset, or 0 if it is absent.
func (e *entry) number(a attr) uint64 {
	if !e.has(a) {
		return 0
	}
	return e.values[a].number
}

func (u *unit) readEntry(c *section.Cursor, a *abbrev, e *entry) {
	e.present = 0
	for _, spec := range a.attrs {
		v := u.readValue(c, spec.form)
		if spec.form == formImplicitConst {
			v.number = uint64(spec.constant)
		}
		e.values[spec.attr] = v
		e.present |= 1 << spec.attr
	}
}

// indexed returns an element of the table of size-byte numbers at base.
func indexed(s *section.Section, base, index uint64, size uint8) (uint64, error) {
	c := s.At(base)
	c.Skip(min(index, s.Size()) * uint64(size))
	n := c.Uint(size)
	return n, c.Err()
}

// need returns an error if s, which the unit refers to, is missing.
func (u *unit) need(s *section.Section, name string) error {
	if s == nil {
		return u.file.Info.Errorf(u.offset, section.ErrMalformed, "the unit refers to %s, which is missing", name)
	}
	return nil
}

func (u *unit) address(v value) (uint64, error) {
	if v.form == formAddr || !v.isAddress() {
		return v.number, nil
	}
	addr, err := u.indexedAddress(v.number)
	return addr + uint64(v.addend), err
}

func (u *unit) indexedAddress(index uint64) (uint64, error) {
	h := u.host
	if err := h.need(h.file.Addr, ".debug_addr"); err != nil {
		return 0, err
	}
	return indexed(h.file.Addr, h.addrBase, index, h.addrSize)
}

// stringAttr returns a string attribute, or "" if it is absent.
func (u *unit) stringAttr(e *entry, a attr) (string, error) {
	if !e.has(a) {
		return "", nil
	}
	return u.string(e.values[a], u.file.Info)
}

// string returns the string of a value that was read from the section in.
func (u *unit) string(v value, in *section.Section) (_ string, err error) {
	switch v.form {
	case formString:
	case formStrp:
		in = u.file.Str
	case formLineStrp:
		in = u.file.LineStr
	case formStrpSup, formGNUStrpAlt:
		supplement, err := u.file.data.supplementFile()
		if err != nil {
			return "", err
		}
		in = supplement.Str
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		if err := u.need(u.file.StrOffsets, ".debug_str_offsets"); err != nil {
			return "", err
		}
		v.number, err = indexed(u.file.StrOffsets, u.strOffsetsBase, v.number, u.offsetSize)
		if err != nil {
			return "", err
		}
		in = u.file.Str
	default:
		return "", in.Errorf(u.offset, section.ErrMalformed,
			"a name has form %#x, which is no string's", uint16(v.form))
	}
	if err := u.need(in, "a string section"); err != nil {
		return "", err
	}
	return in.String(v.number)
}

// follow returns the unit and the offset of the entry that a value refers to.
// The unit is nil for a type's signature, which is never a function's.
func (u *unit) follow(v value) (_ *unit, offset uint64, err error) {
	f := u.file
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return u, u.offset + v.number, nil
	case formRefAddr:
		if u.first <= v.number && v.number < u.end {
			return u, v.number, nil
		}
	case formRefSup4, formRefSup8, formGNURefAlt:
		f, err = f.data.supplementFile()
		if err != nil {
			return nil, 0, err
		}
	default:
		return nil, 0, nil
	}
	target, err := f.unitAround(v.number)
	return target, v.number, err
}
