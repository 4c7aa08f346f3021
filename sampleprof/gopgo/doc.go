// Package gopgo turns counts of branch records or sampled addresses into a
// pprof profile, for go build -pgo and for go tool pprof.
//
// Count a recording, symbolize the counts, and save the profile where the go
// command looks for it:
//
//	counts, _, err := profgen.Count(ctx, bin, profgen.Files("perf.data"), nil)
//	...
//	prof, err := gopgo.Symbolize(ctx, counts, bin, nil)
//	...
//	err = gopgo.WriteFile("default.pgo", prof, nil)
//
// A Go binary needs no DWARF and no symbols. C, C++ and Rust binaries need
// debug information, and their names are demangled.
//
// # One profile, two readers
//
// The Go compiler reads only calls: who called whom, from which line, how
// much. People want to see where the work was done. So a profile has two
// sample types, and each sample has a value in just one of them.
//
// The first, samples/count, is the one that the compiler takes. Each of its
// samples is one call, real or inlined, as two frames. Its unit is that of
// runtime/pprof, 100 for each second of CPU time, so the two kinds of profile can
// be merged. From branch records the calls share that by how often they were made.
// From sampled addresses a call has the time in the callee's own code, as it has
// from runtime/pprof, or its share by an estimate of how often it was made, if
// that is more. See also [Options.RawWeights].
//
// The second is the one that pprof shows. From branch records it is
// instructions/count, the instructions that were seen to run; from sampled
// addresses it is their weight (see [Options.Event]). Its samples have all the
// callers that the counts know, and add up to the total of the counts. A frame
// named "[folded calls]" stands for those that [lbr.Counts.FoldStacks] took out.
//
// # Functions without a frame
//
// Go gives a small leaf function no frame, so a call stack that was walked by
// frame pointers skips its caller: the very call that is worth inlining. Such a
// caller is put back from the code. Where several calls fit, they share the
// weight by how much the code around each was sampled.
package gopgo
