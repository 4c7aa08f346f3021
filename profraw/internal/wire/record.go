package wire

import "github.com/pgokit/pgokit/internal/byteorder"

// The first raw version with each feature of a data record.
const (
	RelativeVersion = 8
	BitmapVersion   = 9
	VTableVersion   = 10
	UniformVersion  = 11
)

// A Record is a function's data record, as it lies in a program or a raw profile.
type Record struct {
	NameHash, Hash            uint64
	Counters, Uniform, Bitmap uint64 // pointers, which are 0 if the version lacks them
	Address, Values           uint64
	NumCounters, BitmapSize   uint32
	NumSites                  [NumKinds]uint16
	WaveSize                  uint16
}

// A RecordFormat is all that decides how a [Record] is encoded.
type RecordFormat struct {
	Version     int
	PointerSize int
	Order       byteorder.Order
}

// SitesOffset is where a record's numbers of value sites begin: after its two
// hashes, its pointers and its number of counters.
func (f RecordFormat) SitesOffset() int {
	pointers := 3 // to the counters, the function and its values
	if f.Version >= BitmapVersion {
		pointers++
	}
	if f.Version >= UniformVersion {
		pointers++
	}
	return 16 + pointers*f.PointerSize + 4
}

// Size returns the size of a record with its padding.
func (f RecordFormat) Size() int {
	size := f.SitesOffset() + 4 // two numbers of sites
	if f.Version >= VTableVersion {
		size += 4 // a third, and the wave size or alignment in its place
	}
	if f.Version >= BitmapVersion {
		size += 4 // the size of the bitmap
	}
	return size + Padding(size)
}

// Pointer decodes the pointer that begins b.
func (f RecordFormat) Pointer(b []byte) uint64 {
	if f.PointerSize == 4 {
		return uint64(f.Order.Uint32(b))
	}
	return f.Order.Uint64(b)
}

// Decode fills the zero record r from the start of b, which must hold all of it.
func (f RecordFormat) Decode(r *Record, b []byte) {
	word := f.PointerSize
	r.NameHash = f.Order.Uint64(b)
	r.Hash = f.Order.Uint64(b[8:])
	r.Counters = f.Pointer(b[16:])
	b = b[16+word:]
	if f.Version >= UniformVersion {
		r.Uniform = f.Pointer(b)
		b = b[word:]
	}
	if f.Version >= BitmapVersion {
		r.Bitmap = f.Pointer(b)
		b = b[word:]
	}
	r.Address = f.Pointer(b)
	r.Values = f.Pointer(b[word:])
	b = b[2*word:]
	r.NumCounters = f.Order.Uint32(b)
	r.NumSites[0] = f.Order.Uint16(b[4:])
	r.NumSites[1] = f.Order.Uint16(b[6:])
	b = b[8:]
	if f.Version >= UniformVersion {
		r.WaveSize = f.Order.Uint16(b[2:])
	}
	if f.Version >= VTableVersion {
		r.NumSites[2] = f.Order.Uint16(b)
		b = b[4:] // also the wave size, or alignment in its place
	}
	if f.Version >= BitmapVersion {
		r.BitmapSize = f.Order.Uint32(b)
	}
}
