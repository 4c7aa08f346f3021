// Package sampleprof reads, writes, merges and compares sample profiles: the files that
// clang takes with -fprofile-sample-use, and gcc with -fauto-profile. To make one from a
// recording, use its subpackage profgen.
//
// This adds up the profiles of two runs:
//
//	inputs := []sampleprof.Input{{Path: "monday.prof"}, {Path: "tuesday.prof"}}
//	profile, _, err := sampleprof.Merge(ctx, inputs, nil)
//	if err != nil {
//		return err
//	}
//	profile.Fit32Bits() // Compilers keep only 32 bits of a count.
//	return profile.WriteFile("app.prof", nil)
//
// A [Profile] is a set of functions. A [Function] says how often each of its lines ran and
// which functions each line called. It says the same of each inlinee, which is a function
// that was inlined into it. A line is known by its [Location], which counts from the start
// of the function, so that edits elsewhere in the file do not move it. In the text format:
//
//	main:980:1          the function, its total count and how often it was called
//	 2: 500 parse:500   two lines below its start: 500 samples, 500 calls of parse
//	 3: hash:480        hash was inlined three lines below
//	  1: 480            and has lines of its own
//
// All counts saturate: they stop at the largest uint64 and never wrap.
//
// # Kinds of profile
//
// [Flags] tell the kinds of profile apart. In a [ProbeBased] profile the locations are not
// lines but pseudo probes, the numbered marks that clang puts on blocks and calls. A
// checksum then ties each function's samples to one version of its code.
//
// In a [ContextSensitive] profile, a function has separate samples for each context, which
// is a chain of calls that led to it. [Profile.TrimContexts] thins the contexts out,
// [Profile.Nest] turns them into inlinees, and [Profile.Flatten] adds them up.
//
// A profile with a [Profile.GCCRelease] is for that release of GCC, and is written in the
// format [GCC].
//
// # In a build
//
// [ReadFile] reads any [Format], and [Profile.WriteFile] replaces a file whole or not at
// all. [Merge] adds up the files of many runs, and [Profile.Merge] adds up profiles in
// memory. Neither mixes kinds of profile, or versions of a function. Merge can also blend:
// it gives each input the share that the caller wants, whatever its unit, and lowers the
// weight of old inputs. [Profile.Fit32Bits] scales a profile down to the counts that
// compilers can keep, and [Profile.TrimToSize] cuts it to a number of bytes.
//
// [Profile.Summary] says what the compiler will take to be hot, [Profile.Density] whether
// there are enough samples, and [Profile.Overlap] how far two profiles agree. The
// subpackage view shows a profile to people.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example builds a profile from your own counts, ExampleReadFile lists
//     the hot lines of a file, and ExampleMerge adds up the profiles of many hosts. There
//     are also ExampleProfile_Merge, ExampleProfile_Overlap, ExampleProfile_Nest and
//     ExampleGUID.
//   - blend_test.go: ExampleMerge_blend gives each input a share.
//   - gcc_example_test.go: ExampleProfile_AdaptToGCC prepares a profile for GCC.
package sampleprof
