// Package propeller turns counts into the two files with which clang and lld lay a program's code
// out anew: the order of the basic blocks in each function, and the order of the functions.
//
// Build with -fbasic-block-address-map, record, and then:
//
//	counts, _, err := profgen.Count(ctx, bin, profgen.Files("perf.data"), nil)
//	...
//	prof, err := propeller.Layout(ctx, counts, bin, nil)
//	...
//	err = prof.WriteDir("profiles")
//
// Rebuild the same source with the same compiler and flags, and these:
//
//	-ffunction-sections -fbasic-block-sections=list=profiles/cc_profile.txt
//	-fuse-ld=lld -Wl,--symbol-ordering-file=profiles/ld_profile.txt
//
// # What is laid out
//
// The blocks of each function that ran are ordered by the extended-TSP score, which rewards
// fall-throughs and short jumps. Functions are ordered by call-chain clustering, which puts each
// soon after its most frequent caller.
//
// A block may have run although no sample shows it. So it is split off as cold only if each way to
// it leads through a landing pad, or over a branch that was often seen and never went that way. Time
// samples see no branch, so from those a way must also be long enough to have taken samples if it
// were common. Where the counts say little, the blocks stay in the order that they have.
//
// # Names
//
// The compiler finds a function by its name. Static functions that share one are told apart by
// their compile units, which takes -g in both builds. Those that cannot be told apart keep their
// blocks as they are, and [Options.Note] names them. With -funique-internal-linkage-names they have
// different names to begin with. Either way, the compiler must be given a different path for each
// source file.
//
// Of functions that the linker has folded, only the one that the debug information describes has
// its blocks laid out. Without debug information none has, and nor has a function with an alias,
// other than a constructor's or a destructor's own. It is needed for nothing else.
package propeller
