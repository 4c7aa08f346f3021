// Package profgen makes sample profiles, as llvm-profgen does. It takes a program's binary
// and recordings of that program, and makes the profile that clang -fprofile-sample-use,
// rustc -Z profile-sample-use or gcc -fauto-profile reads.
//
// [Generate] does it all in one call:
//
//	bin, err := elfload.Open("app", nil)
//	if err != nil {
//		return err
//	}
//	defer bin.Close()
//	profile, report, err := profgen.Generate(ctx, bin, profgen.Files("perf.data"), nil)
//	if err != nil {
//		return err
//	}
//	fmt.Print(report)
//	return profile.WriteFile("app.prof", nil)
//
// The [Report] accounts for every sample. If no sample can be used, the result is an error
// that names the likely cause, and never an empty profile.
//
// # Kinds of profile
//
// What the samples hold decides the kind of profile:
//
//   - Branch stacks, which list the last branches before each sample, give a flat profile.
//     It has one entry for each function.
//   - Branch stacks with call stacks give a context-sensitive profile, which counts a
//     function separately for each chain of callers. It is also pre-inlined: profgen
//     decides which calls the compiler should inline.
//   - Without branch stacks, profgen estimates from the sampled addresses how often the
//     code ran.
//
// The profile counts by pseudo probes if the binary was built with
// -fpseudo-probe-for-profiling, and otherwise by source lines. For GCC, set
// [ProfileOptions.GCC].
//
// # Step by step
//
// Generate has two steps, which can run on different machines. [Count] tells how often each
// address ran, as [lbr.Counts] that can be added up, and needs no debug information.
// [Symbolize] turns counts from any profiler into a profile. In between,
// [lbr.Counts.MarshalBinary] stores counts in full. [WriteUnsymbolized] stores them in
// llvm-profgen's text format, and [Unsymbolized] reads them back.
//
// [Refine] pre-inlines or trims a profile that already exists. [List] tells what recordings
// hold, [GenerateAll] makes the profiles of many binaries in one pass, and [GenerateKernel]
// makes that of Linux and its modules.
//
// A profiler delivers its own records through a [Source], and a JIT compiler its own
// symbols through a [Symbolizer]. An agent that profiles a machine for days uses a
// [Collector].
//
// # Cost
//
// Recordings are streamed, and counted on all cores. Memory depends on the number of
// distinct branches and contexts, and not on the length of the recordings. Only the code
// and debug information of the functions that were sampled are read.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example makes the profile of a recording, ExampleCount counts on
//     several hosts and symbolizes on one, and ExampleReport finds out why samples were
//     dropped.
//   - kernel_example_test.go: ExampleGenerateKernel.
//
// The root package of the module has Examples of a Source, a Symbolizer and a Collector.
package profgen
