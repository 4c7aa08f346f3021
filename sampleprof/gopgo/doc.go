// Package gopgo makes pprof profiles, for go build -pgo and for go tool pprof. It takes the
// counts of a recording, which may hold branch stacks (the last branches before each
// sample) or only the sampled addresses.
//
// Open the binary with elfload.Open, count a recording of it, turn the counts into a
// profile, and save that as default.pgo in the directory of the main package:
//
//	counts, _, err := profgen.Count(ctx, bin, profgen.Files("perf.data"), nil)
//	if err != nil {
//		return err
//	}
//	profile, err := gopgo.Symbolize(ctx, counts, bin, nil)
//	if err != nil {
//		return err
//	}
//	return gopgo.WriteFile("default.pgo", profile, nil)
//
// A Go binary needs no DWARF and no symbols. C, C++ and Rust binaries need debug
// information, and their names are demangled.
//
// # The two sample types
//
// The Go compiler reads only calls: which function called which, from which line, and with
// what weight. People want to see where the work was done. So a profile has two sample
// types, and each sample has a value in just one of them.
//
// The compiler takes the first, samples/count. Each of its samples is one call, real or
// inlined, as two frames. Its unit is that of runtime/pprof, 100 for each second of CPU
// time, so the two kinds of profile can be merged. From branch stacks, the calls share that
// total by how often they were made. From sampled addresses, a call weighs the time spent
// in the callee's own code, as it does in runtime/pprof. If its share by an estimate of how
// often it was made is larger, it weighs that instead. See also [Options.RawWeights].
//
// The second type is the one that pprof shows. From branch stacks it is instructions/count,
// the instructions that were seen to run. From sampled addresses it is the weight of the
// samples; see [Options.Event]. Its samples have all the callers that the counts know, and
// add up to the total of the counts. A frame named "[folded calls]" stands for the callers
// that [lbr.Counts.FoldStacks] took out.
//
// # Functions without a frame
//
// Go gives a small leaf function no stack frame. A call stack that was walked by frame
// pointers therefore skips the function's caller, although that very call is worth
// inlining. This package finds the missing caller in the code, and puts it back. Where
// several calls fit, they share the weight by how much the code around each was sampled.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example makes the profile of a recording, and ExampleSymbolize lists
//     the calls that the compiler reads in it.
package gopgo
