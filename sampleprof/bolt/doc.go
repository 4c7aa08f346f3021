// Package bolt writes profiles for BOLT, LLVM's optimizer of linked binaries.
//
// Open the binary with elfload.Open, and count a recording of it with package profgen.
// [Write] then turns the counts into the "pre-aggregated" text that llvm-bolt and perf2bolt
// read when they are given --pa:
//
//	opts := &profgen.CountOptions{FlatBranches: true} // BOLT has no use for call stacks.
//	counts, _, err := profgen.Count(ctx, bin, profgen.Files("perf.data"), opts)
//	if err != nil {
//		return err
//	}
//	return pgokit.WriteFile(ctx, "app.preagg", func(w io.Writer) error {
//		return bolt.Write(ctx, w, counts, bin, nil)
//	})
//
// The recording may hold branch stacks, which list the last branches before each sample, or
// only the sampled addresses. The counts may also have been stored and read back. The
// binary needs its symbols and its relocations, so link it with --emit-relocs. It needs no
// debug information. [Check] tells beforehand whether a binary will do.
//
// # The format
//
// The text has a line for each thing that was counted, with the binary's virtual addresses
// in hexadecimal. X:0 stands for any address outside the binary.
//
//	T from to end count             a taken branch, and then straight code up to end
//	B from to count mispredicted    a taken branch alone
//	F start end count               straight code alone
//	f start end count               the same, after a branch from another function
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example writes the profile of a recording, and ExampleCheck finds
//     that a binary must be linked again.
package bolt
