// Package propeller makes profiles for Propeller, which has clang and lld rearrange a
// program's code. A profile is two files: the order of the basic blocks in each function,
// and the order of the functions.
//
// Build the program with -fbasic-block-address-map, record it, open it as bin with
// elfload.Open, and then:
//
//	opts := &profgen.CountOptions{FlatBranches: true} // The layout has no use for call stacks.
//	counts, _, err := profgen.Count(ctx, bin, profgen.Files("perf.data"), opts)
//	if err != nil {
//		return err
//	}
//	profile, err := propeller.Layout(ctx, counts, bin, nil)
//	if err != nil {
//		return err
//	}
//	return profile.WriteDir("profiles")
//
// Rebuild the same source with the same compiler and flags, and add these:
//
//	-ffunction-sections -fbasic-block-sections=list=profiles/cc_profile.txt
//	-fuse-ld=lld -Wl,--symbol-ordering-file=profiles/ld_profile.txt
//
// # What is laid out
//
// The blocks of each function that ran are ordered by the extended-TSP score, which rewards
// fall-throughs and short jumps. Functions are ordered by call-chain clustering, which puts
// each soon after its most frequent caller.
//
// Cold blocks are split off from their function. But a block may have run although no
// sample shows it. So it counts as cold only if every path to it leads through an
// exception's landing pad, or over a branch that was often seen and never went that way. A
// recording of sampled addresses shows no branches, so there the path must also be long
// enough to have been sampled if it were common. Where the counts say little, the blocks
// keep their order.
//
// # Names
//
// The compiler finds a function's layout by its name. Static functions that share a name
// are told apart by their compile units, which needs -g in both builds. Those that cannot
// be told apart keep their blocks as they are, and [Options.Note] names them. With
// -funique-internal-linkage-names they have different names to begin with. Either way, the
// compiler must be given a different path for each source file.
//
// A linker may fold identical functions into one copy. Of those, only the one that the
// debug information describes has its blocks laid out. Without debug information none of
// them has, and neither has a function with an alias, other than the second name of a
// constructor or destructor. Debug information is needed for nothing else.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example lays out a C++ program, and prints both files.
package propeller
