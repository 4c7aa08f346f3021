package profraw

import (
	"encoding/hex"
	"fmt"
	"math/bits"
	"strings"
)

// The raw versions that this package reads and writes. MaxVersion may grow.
const (
	MinVersion     = 7
	MaxVersion     = 11
	DefaultVersion = 10 // of LLVM 19 to 22
)

// MaxCounter is the largest count that a program can have reached by running.
// A larger counter was overwritten, or torn while it was copied.
const MaxCounter uint64 = 1 << 56

// A File is the content of a .profraw file. It is plain data: any number of
// goroutines may read or write it out while none changes it. The zero value
// holds no profile, and cannot be written.
type File struct {
	_ [0]func()

	// Profiles has one element for each instrumented executable or shared
	// library that wrote to the file, in the file's order.
	Profiles []*Profile

	// Repaired lists what [ReadOptions.Repair] mended. Writing ignores it.
	Repaired []Fault
}

// A Profile is the counts of one executable or shared library. It is plain
// data, like a [File]. The zero value is an empty front-end profile of
// [DefaultVersion], for a 64-bit little-endian target.
type Profile struct {
	_ [0]func()

	Version     int // 0 means DefaultVersion
	Flags       Flags
	PointerSize int // 4 or 8; 0 means 8
	BigEndian   bool

	BinaryIDs []BinaryID
	Functions []Function
	VTables   []VTable // from version 10

	// Uncorrelated is set in a counters-only profile, which has no Functions:
	// a program built with -profile-correlate leaves their records in the
	// binary. Its Counters, Bitmap and UniformCounters are the whole sections,
	// timestamps included, and its other fields are not used.
	Uncorrelated *Function

	source *image // the bytes that it was read from, if any
}

// A Function is the counts of one instrumented function. It is plain data. To
// be written, it needs a name and at least one counter.
type Function struct {
	_ [0]func()

	// Name is the symbol's name. For a local symbol it follows the source
	// file's name and ";", or ":" before LLVM 18. It cannot hold the byte 1.
	Name string

	// Hash is the compiler's digest of the function's control flow.
	Hash uint64

	// Address is where the function lay at run time. It is 0 unless the
	// function can be called indirectly.
	Address uint64

	// Counters are in the compiler's order. With [ByteCoverage], each is 1 if
	// its block ran and 0 if not.
	Counters []uint64

	// Timestamp ranks the function by its first call, in a [Temporal] profile.
	// 0 and the largest uint64 both mean that it was never called.
	Timestamp uint64

	// Bitmap has a bit for each MC/DC test vector, from version 9. Version 10
	// numbers the vectors another way, so converting across it loses them.
	Bitmap []byte

	// UniformCounters and WaveSize come from GPU code, from version 11. There
	// are no uniform counters, or one for each counter.
	UniformCounters []uint64
	WaveSize        uint16

	Sites Sites
}

// A VTable is a C++ virtual table that value sites may point into. It is plain
// data. To be written, it needs a name.
type VTable struct {
	_ struct{}

	Name    string
	Address uint64
	Size    uint32
}

// A BinaryID holds the bytes of a build id. It is comparable.
type BinaryID string

// String returns the id in hexadecimal.
func (id BinaryID) String() string { return hex.EncodeToString([]byte(id)) }

// Flags say how a program was instrumented. They are the upper half of the
// header's version word, where 0 means by the front end
// (-fprofile-instr-generate). More may be added; unknown bits are kept, and
// [Flags.Check] tells of them. Nothing that depends on what the counters mean is
// done to a profile that has one: it is not repaired, converted or merged.
type Flags uint64

// The flags, each with the option of clang that sets it.
const (
	LoopEntries      Flags = 1 << 55 // -mllvm -pgo-instrument-loop-entries
	IR               Flags = 1 << 56 // -fprofile-generate
	ContextSensitive Flags = 1 << 57 // -fcs-profile-generate
	EntryFirst       Flags = 1 << 58 // -mllvm -pgo-instrument-entry
	DebugCorrelate   Flags = 1 << 59 // -mllvm -profile-correlate=debug-info
	ByteCoverage     Flags = 1 << 60 // -mllvm -pgo-block-coverage: counters of one byte
	EntryOnly        Flags = 1 << 61 // -mllvm -pgo-function-entry-coverage
	MemProf          Flags = 1 << 62 // -fmemory-profile, only in indexed profiles
	Temporal         Flags = 1 << 63 // -ftemporal-profile
)

// Check returns an [ErrUnsupported] that names the unknown bits of f, if it has any.
func (f Flags) Check() error {
	unknown := f & (LoopEntries - 1) // flags are given out from the highest bit down
	if unknown == 0 {
		return nil
	}
	return fmt.Errorf("%w: the version word has the unknown flag %#x (bit %d), which may change what the counters mean",
		ErrUnsupported, uint64(unknown), bits.Len64(uint64(unknown))-1)
}

// String returns the flags' names, such as "IR, temporal".
func (f Flags) String() string {
	if f == 0 {
		return "front-end"
	}
	var names []string
	for i, name := range []string{
		"loop entries", "IR", "context-sensitive", "entry first", "debug-info correlation",
		"single-byte coverage", "function entries only", "memory profile", "temporal",
	} {
		if bit := LoopEntries << i; f&bit != 0 {
			names = append(names, name)
			f &^= bit
		}
	}
	if f != 0 {
		names = append(names, fmt.Sprintf("%#x", uint64(f)))
	}
	return strings.Join(names, ", ")
}
