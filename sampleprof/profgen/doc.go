// Package profgen makes sample profiles, as llvm-profgen does: from recordings
// of a program, and the program's binary, to what clang -fprofile-sample-use
// and rustc -Z profile-sample-use read.
//
// [Generate] is the one call that does it all:
//
//	profile, report, err := profgen.Generate(ctx, bin, profgen.Files("perf.data"), nil)
//
// What the recordings hold decides what profile that is. Branch stacks give a
// flat one; with call stacks too it is context-sensitive, and pre-inlined; and
// with no branch stacks it is estimated from the sampled addresses. It goes by
// pseudo probes if the binary has them, and otherwise by source lines.
//
// The [Report] accounts for every sample. A run that can use none is an error
// that names the likely cause, and never an empty profile.
//
// # Step by step
//
// [Count] needs no debug information, and gives plain [lbr.Counts] that add up;
// [WriteUnsymbolized] stores them, and [Unsymbolized] reads them back.
// [Symbolize] turns counts from any profiler into a profile, and [Refine]
// pre-inlines or trims a profile that already exists. [List] tells what
// recordings hold, and [GenerateAll] serves many binaries in one pass.
//
// A profiler's own records come in through a [Source], and a JIT's own symbols
// through a [Symbolizer]. An agent that runs for days keeps a [Collector].
//
// # Cost
//
// Recordings are streamed, and counted on all cores. Memory follows the number
// of distinct branches and contexts, and not the length of the recordings. Only
// the code and debug information of functions that were hit are read.
package profgen
