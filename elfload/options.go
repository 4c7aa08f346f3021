package elfload

import (
	"fmt"
	"io"
	"math"

	"github.com/pgokit/pgokit/internal/limit"
)

// Options say where a binary's debug information is, and bound what a damaged
// file can cost. A nil or zero Options means the defaults.
type Options struct {
	_ [0]func()

	// Name is, for [NewFile], the path that the reader stands for. Errors
	// name it, and debug files are looked for beside it. [Open] ignores it.
	Name string

	// DebugFile is the path of the file that has the binary's DWARF and
	// symbols. By default that is the binary if its DWARF is whole, and
	// otherwise the file that its build id or debug link leads to.
	DebugFile string

	// DWP is the path of the package of the binary's split DWARF units. By
	// default it is the binary's or the debug file's path plus ".dwp". A unit
	// that no package has is looked for in its .dwo file.
	DWP string

	// DebugDirs are the directories in which debug files are looked for,
	// besides the binary's own and debuginfod's caches. Nil means /usr/lib/debug.
	DebugDirs []string

	// Resolver, if set, replaces every search: no file is opened but the
	// binary, DebugFile, DWP and those that it returns.
	Resolver Resolver

	// Descriptors, if set, manages the file descriptors of all files that are opened by
	// path. Otherwise the binary, its debug file, its DWARF packages and its supplementary
	// file each keep a descriptor open until [File.Close].
	Descriptors *DescriptorPool

	// MaxDepth bounds the nesting of inlined calls and of the entries that
	// describe a function. 0 means 10,000.
	MaxDepth int

	// MaxDecompressedSize bounds the bytes that the needed sections of one
	// file decompress to. 0 means 256 MiB or 32 times the size of that file,
	// whichever is more.
	MaxDecompressedSize int64
}

func (o *Options) maxDepth() int { return limit.Or(o.MaxDepth, limit.Depth) }

func (o *Options) maxDecompressedSize(fileSize int64) uint64 {
	const leastSize, ratio = 256 << 20, 32
	byDefault := max(leastSize, ratio*min(fileSize, math.MaxInt64/ratio))
	return uint64(limit.Or(o.MaxDecompressedSize, byDefault))
}

// A Resolver finds a file that a binary refers to. If there is none it returns
// an error that wraps [io/fs.ErrNotExist], or the zero Source. What it returns
// is still checked to be of the binary's build.
//
// It is called when the file is first needed, which may be long after [Open]
// and on several goroutines at once. It must not use the [File] that calls it.
// After any other error it is called again whenever the file is needed, so a
// Resolver that is slow to fail should remember its failure for a while.
type Resolver func(Request) (Source, error)

// A Request describes a file to a [Resolver].
type Request struct {
	_ [0]func()
	// Kind says what the file is for.
	Kind RequestKind
	// Binary is the name of the binary.
	Binary string
	// Path is the file as the binary names it: the debug link, if it has one;
	// the .dwo or supplementary file's path when it was built; or the
	// binary's name plus ".dwp". It comes from the binary, so trust it no more.
	Path string
	// BuildID is the binary's build id, or a supplementary file's own. It may be empty.
	BuildID []byte
	// UnitID is the id of the split unit that a .dwo file is wanted for.
	UnitID uint64
}

// A RequestKind is the part that a file plays. Values may be added; a
// [Resolver] should find nothing for those that it does not know.
type RequestKind int

// The kinds of file that a [Resolver] is asked for.
const (
	RequestDebugFile  RequestKind = iota // the DWARF and symbols of a stripped binary
	RequestDWP                           // a package of split units
	RequestDWO                           // one split unit
	RequestSupplement                    // the DWARF that dwz moved out of several debug files
)

// String returns what such a file is called.
func (k RequestKind) String() string {
	return enumString(k, "RequestKind", "debug file", ".dwp file", ".dwo file", "supplementary debug file")
}

// A Source is a file that a [Resolver] found.
type Source struct {
	_ [0]func()
	// Name is what errors and [File.FilesRead] call the file. Without a
	// Reader it is also the path that is opened.
	Name string
	// Reader holds the file's Size bytes. If it is an [io.Closer] it is
	// closed when it is no longer needed, by [File.Close] at the latest.
	Reader io.ReaderAt
	Size   int64
}

func enumString[T ~int](v T, typeName string, names ...string) string {
	if v >= 0 && int(v) < len(names) {
		return names[v]
	}
	return fmt.Sprintf("%s(%d)", typeName, int(v))
}
