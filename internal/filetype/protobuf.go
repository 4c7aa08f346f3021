package filetype

import (
	"encoding/binary"
	"slices"
)

// Protocol buffers have no magic number, so their kinds are known by a row of
// fields that cannot be text.

// The wire types of fields.
const (
	varint          = 0
	lengthDelimited = 2
)

// A field is one of a message, whose number is below 16.
type field struct {
	number, wireType byte
	content          []byte // of a length-delimited one, as far as it is there
}

// leadingFields returns the fields that data begins with, or nil if it is no
// message of small field numbers. The last few bytes may be of a field that is cut.
func leadingFields(data []byte) (fields []field) {
	const lastNumber = 15
	for len(data) > binary.MaxVarintLen64 {
		f := field{number: data[0] >> 3, wireType: data[0] & 7}
		value, size := binary.Uvarint(data[1:])
		if size <= 0 || f.number == 0 || f.number > lastNumber {
			return nil
		}
		data = data[1+size:]
		switch f.wireType {
		case varint:
		case lengthDelimited:
			f.content = data[:min(value, uint64(len(data)))]
			data = data[len(f.content):]
		default:
			return nil
		}
		fields = append(fields, f)
	}
	return fields
}

// hasControl reports whether head has a byte that is below the tab.
func hasControl(head []byte) bool {
	return slices.ContainsFunc(head, func(c byte) bool { return c < '\t' })
}

// isPprof looks for the fields of pprof's Profile message.
func isPprof(head []byte) bool {
	const stringTable, periodType, minFields = 6, 11, 2
	lacksLength := func(f field) bool {
		return (f.number <= stringTable || f.number == periodType) && f.wireType != lengthDelimited
	}
	fields := leadingFields(head)
	return hasControl(head) && len(fields) >= minFields && !slices.ContainsFunc(fields, lacksLength)
}

// isPerfetto looks for a row of packets, which are all field 1. In a pprof profile
// that field is a sample type, which begins with its own field 1 or 2.
func isPerfetto(head []byte) bool {
	const lastOfSampleType = 2
	isOther := func(f field) bool { return f.number != 1 || f.wireType != lengthDelimited }
	packets := leadingFields(head)
	if !LooksBinary(head) || len(packets) == 0 || slices.ContainsFunc(packets, isOther) {
		return false
	}
	tag, size := binary.Uvarint(packets[0].content)
	return size > 0 && tag>>3 > lastOfSampleType
}
