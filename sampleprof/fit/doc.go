// Package fit tells how much of a profile still applies after a program's source has
// changed. Compilers silently ignore the parts of a profile that no longer match. This
// package compares the profile with a binary built from today's source, so it needs no new
// recording. Here profile comes from sampleprof.ReadFile, and bin from elfload.Open:
//
//	report, err := fit.Check(ctx, profile, []*elfload.File{bin}, nil)
//	if err != nil {
//		return err
//	}
//	if report.Share < 0.8 {
//		return fmt.Errorf("it is time for a new profile:\n%v", report)
//	}
//
// [Check] takes a sample profile for LLVM or GCC, whether it counts by source lines or by
// pseudo probes. [CheckGo] takes a pprof profile for go build -pgo. [CheckReader] reads a
// file of either kind.
//
// The binary may have been built with the profile or without it. Each function of the
// profile is compared with all of its copies in the binary, so it does not matter what was
// inlined where. A line that has no code in the binary does not count as lost, since the
// compiler applies a profile before it optimizes lines away. Samples count as lost only for
// one of the causes that [Reason] lists.
//
// The file docs/staleness.md describes the method, its limits and measured scores.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example checks the profile of a recording before and after an edit
//     of the program, and ExampleCheckReader checks a profile in LLVM's text format.
package fit
