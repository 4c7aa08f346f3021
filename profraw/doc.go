// Package profraw reads, writes, checks and builds the raw profiles (.profraw)
// that programs instrumented by clang or rustc leave behind. It knows raw
// versions 7 to 11, which are LLVM 13 to 23, for 32- and 64-bit targets of
// either byte order, and needs none of LLVM's tools.
//
// A [File] holds one [Profile] for each instrumented module of a process, and
// a profile holds the counters of each [Function]. All are plain values: read
// them with [Read], or fill them in yourself, change them, and call
// [File.Write]. A file that was not changed is written back byte for byte, and
// any other is laid out as compiler-rt would. [WriteOptions] converts between
// versions.
//
// To merge raw profiles into the form that compilers read, see package
// [github.com/pgokit/pgokit/profraw/profdata]. A profile that holds only
// counters gets its functions from package
// [github.com/pgokit/pgokit/profraw/correlate].
//
// # Targets with no runtime
//
// Kernels, hypervisors and firmware cannot link compiler-rt. They need no
// writer of their own: dump the counters from the target's memory, take the
// rest from the linked image with [ELFSections], and call [FromSections].
//
// For those that have one, [Check] shows where each section of a file lies and
// names each [Fault], and [ReadOptions.Repair] mends the usual mistakes in
// padding.
//
// # Concurrency
//
// Every type but [Decoder] is plain data: any number of goroutines may use a
// value while none changes it. Unless its comment says otherwise, the zero value
// of a struct is an empty one.
package profraw
