// Package symname knows what compilers do to the names of functions: the
// suffixes that they add, and the hash by which LLVM refers to a name.
package symname

import (
	"crypto/md5"
	"encoding/binary"
	"strings"
)

// GUID returns the number by which LLVM knows a name: the first 8 bytes of its
// MD5 sum, little-endian.
func GUID(name string) uint64 {
	var room [256]byte // keeps most names off the heap
	return GUIDOfBytes(append(room[:0], name...))
}

// GUIDOfBytes is [GUID] for a name that is held in a slice.
func GUIDOfBytes(name []byte) uint64 {
	sum := md5.Sum(name)
	return binary.LittleEndian.Uint64(sum[:])
}

// A question is one of the three reasons to remove a suffix.
type question uint8

const (
	origin    question = 1 << iota // Which function of the source was this code made from?
	whole                          // Which function of the binary is this code a part of?
	canonical                      // Under which name does the compiler look this up in a profile?
)

// suffixes says which suffix is removed for which question. The answers differ:
//
//   - A copy that the compiler specialised, or a piece that it outlined, has the
//     origin of its function. But it is called, and has a frame of its own, so in
//     the binary it is a whole function.
//   - A part that was only placed elsewhere is reached by jumps, and shares the
//     frame of its function. It is no whole.
//   - The canonical name is not ours to choose. It must be what LLVM computes
//     when it loads a profile, and LLVM removes only two suffixes.
//
// No question removes ".__uniq.N", which tells static functions apart. Suffixes
// are removed in the order of the table.
var suffixes = []struct {
	text      string
	removedBy question
}{
	{".cleanup", origin},           // a piece of a coroutine
	{".destroy", origin},           // the same
	{".resume", origin},            // the same
	{".noalloc", origin},           // a coroutine's start, in a frame that the caller provides
	{".specialized.", origin},      // LLVM's copy for constant arguments
	{".memprof.", origin},          // LLVM's copy for allocations of one temperature
	{".cfi", origin},               // a function whose own name went to a jump table
	{".cold", origin | whole},      // the rarely run blocks of a function
	{".warm", origin | whole},      // the blocks that BOLT places between hot and cold
	{".__part.", whole},            // a basic block section
	{".llvm.", origin | canonical}, // a static function that ThinLTO made global
	{".part.", origin | canonical}, // what partial inlining left to be called
	{".isra.", origin},             // GCC's copy that takes an aggregate as scalars
	{".constprop.", origin},        // GCC's copy for constant arguments
	{".lto_priv.", origin},         // a static function that GCC's LTO made global
}

// landingPads ends the name of the basic block section that has a function's
// exception handlers. It is too short to be looked for anywhere but at the end.
const landingPads = ".eh"

var (
	originSuffixes    = suffixesOf(origin)
	wholeSuffixes     = suffixesOf(whole)
	canonicalSuffixes = suffixesOf(canonical)
)

func suffixesOf(q question) []string {
	var texts []string
	for _, suffix := range suffixes {
		if suffix.removedBy&q != 0 {
			texts = append(texts, suffix.text)
		}
	}
	return texts
}

// Origin returns the name of the function that a symbol was made from.
func Origin(name string) string { return cutAt(name, originSuffixes) }

// Whole returns the name of the function that a symbol is, or is a separately
// placed part of.
func Whole(name string) string {
	return strings.TrimSuffix(cutAt(name, wholeSuffixes), landingPads)
}

// cutAt removes each of the suffixes from name, with all that follows it.
func cutAt(name string, suffixes []string) string {
	for _, suffix := range suffixes {
		name, _, _ = strings.Cut(name, suffix)
	}
	return name
}

// Canonical returns the name under which LLVM looks a symbol up in a profile.
// It removes a final ".llvm.N", and then a final ".part.N".
func Canonical(name string) string {
	for _, suffix := range canonicalSuffixes {
		throughLastDot := name[:strings.LastIndexByte(name, '.')+1]
		if stem, ok := strings.CutSuffix(throughLastDot, suffix); ok {
			name = stem
		}
	}
	return name
}
