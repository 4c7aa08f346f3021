// Package bolt writes profiles for BOLT, LLVM's optimizer of linked binaries.
//
// [Write] turns a binary's counts into the pre-aggregated text that llvm-bolt and
// perf2bolt read when they are given --pa:
//
//	counts, _, err := profgen.Count(ctx, bin, profgen.Files("perf.data"), nil)
//	if err != nil {
//		return err
//	}
//	return bolt.Write(ctx, w, counts, bin, nil)
//
// The counts may be of branch stacks or of time samples, fresh or stored. The binary
// needs its symbols and relocations, and no debug information.
//
// The text has a line for each thing that was counted, with the binary's virtual
// addresses in hexadecimal. X:0 is any address outside the binary.
//
//	T from to end count             a taken branch, and then straight code up to end
//	B from to count mispredicted    a taken branch alone
//	F start end count               straight code alone
//	f start end count               the same, after a branch from another function
package bolt
