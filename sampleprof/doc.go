// Package sampleprof reads, writes, merges and compares LLVM's sample profiles:
// the files that clang takes with -fprofile-sample-use. It does the same for those
// of gcc -fauto-profile. To make one from a perf recording, see its subpackage profgen.
//
// A [Profile] is a set of functions. A [Function] says how often each of its
// lines ran, which functions each line called, and the same of each function
// that was inlined into it. A line is known by its [Location], which counts from
// the start of the function, so that edits elsewhere in the file do not move it.
// In the text format:
//
//	main:980:1          the function, its total and the calls of it
//	 2: 500 parse:500   two lines below its start: 500 samples, 500 calls of parse
//	 3: hash:480        hash was inlined three lines below
//	  1: 480            and has lines of its own
//
// All counts saturate: they stop at the largest uint64 and never wrap.
//
// # Kinds
//
// [Flags] tell the kinds of profile apart. In a [ProbeBased] profile, locations
// are pseudo probes, and a checksum ties each function's samples to one version of
// its code. In a [ContextSensitive] profile, a function has separate samples for
// each chain of calls that led to it. [Profile.TrimContexts] thins those out,
// [Profile.Nest] turns them into inlinees, and [Profile.Flatten] adds them up.
// A profile with a [Profile.GCCRelease] is for that compiler, and has the format [GCC].
//
// # In a build
//
// [ReadFile] reads any [Format]. [Merge] adds up the files of many runs, and
// [Profile.Merge] profiles in memory; neither mixes kinds or versions of a
// function. Merge also blends: it gives inputs of any unit the shares that the
// caller wants, and decays old ones. [Profile.Fit32Bits] scales a sum to what
// compilers keep, and [Profile.TrimToSize] cuts it to a number of bytes.
//
// [Profile.Summary] says what the compiler will take to be hot,
// [Profile.Density] whether there are enough samples, and [Profile.Overlap]
// whether two profiles tell the same. [Profile.WriteFile] replaces a file completely
// or not at all. The subpackage view shows a profile to people.
package sampleprof
