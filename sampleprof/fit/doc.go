// Package fit tells whether a profile still fits a program. It holds the profile
// against a binary that was built from today's source, and needs no new recording:
//
//	report, err := fit.Check(ctx, prof, []*elfload.File{bin}, nil)
//	...
//	if report.Share < 0.8 {
//		fmt.Print(report)
//	}
//
// [Check] takes a sample profile for LLVM or GCC, by lines or by probes, and [CheckGo] a
// pprof profile for go build -pgo. [CheckReader] reads either.
//
// The binary may have been built with the profile or without it. A function is held
// against all of its copies, inlined or not, so it does not matter what was inlined
// where. A line that has no code is not counted as lost, since the compiler applies a
// profile before it optimizes lines away. Weight is lost only for a [Reason].
//
// docs/staleness.md has the method, its limits and measured scores.
package fit
