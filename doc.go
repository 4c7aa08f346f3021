// Package pgokit is the overview of a library for profile-guided optimisation. The library
// records running programs, and turns those recordings, perf's recordings and
// instrumentation counters into the profiles that clang, GCC, rustc, Go, BOLT and Propeller
// read. It is pure Go, and never runs perf or an LLVM tool. This package itself holds only
// the errors that the others share, and [WriteFile].
//
// Most programs start with [github.com/pgokit/pgokit/sampleprof/profgen]. This makes
// a profile for clang from a binary and a recording of it:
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
// # Packages
//
// Package profgen joins the others in these steps:
//
//	recording -perf-> events -mmap-> virtual addresses -lbr-> counts -elfload-> frames -sampleprof-> file
//
// Five packages import none of one another, and each is useful alone:
//
//   - [github.com/pgokit/pgokit/mmap] translates the addresses of a running process
//     to those of its binaries.
//   - [github.com/pgokit/pgokit/elfload] tells which instruction, function and
//     source line are at an address of a binary.
//   - [github.com/pgokit/pgokit/lbr] turns branch stacks, which list the last
//     branches before a sample, into counts of how often the code ran.
//   - [github.com/pgokit/pgokit/sampleprof] reads, writes, merges and compares the
//     sample profiles of LLVM and GCC.
//   - [github.com/pgokit/pgokit/profraw] reads, writes, checks and builds the raw
//     profiles of instrumented programs.
//
// The rest build on those five:
//
//   - [github.com/pgokit/pgokit/lbr/perf] reads perf.data and the text of perf
//     script, and writes perf.data.
//   - [github.com/pgokit/pgokit/lbr/perf/ring] samples a running process through
//     perf_event_open.
//   - [github.com/pgokit/pgokit/lbr/record] records the branches of running
//     programs, on any Linux machine.
//   - [github.com/pgokit/pgokit/sampleprof/gopgo] writes pprof profiles, for go
//     build -pgo and go tool pprof.
//   - [github.com/pgokit/pgokit/sampleprof/bolt] writes profiles for BOLT.
//   - [github.com/pgokit/pgokit/sampleprof/propeller] chooses an order of blocks and
//     functions, for clang and lld.
//   - [github.com/pgokit/pgokit/sampleprof/fit] tells how much of a profile still
//     fits a binary.
//   - [github.com/pgokit/pgokit/sampleprof/view] shows a sample profile as one
//     screen of text, or as a flame graph.
//   - [github.com/pgokit/pgokit/profraw/profdata] merges instrumentation profiles,
//     as llvm-profdata does.
//   - [github.com/pgokit/pgokit/profraw/correlate] finds the functions of a profile
//     that holds only counters, in the binary that wrote it.
//
// # What all packages promise
//
// No package has global state, writes to a log, or panics on any input. Options are a
// struct whose nil pointer and zero value mean the defaults. Output is the same byte for
// byte on every host and with any number of cores, and a file is replaced whole or not at
// all.
//
// A package reports bad input as its own *FormatError, which wraps one of its ErrMalformed,
// ErrTruncated, ErrUnsupported and ErrLimit. Those also match this package's errors of the
// same names, so one errors.Is with [ErrMalformed] covers every package. An error's
// identity is part of the API, and its wording is not.
//
// # Examples
//
// The go doc command prints no Examples. Each package's comment names their files, which
// are in the directory that "go list -f '{{.Dir}}' PACKAGE" prints. The Examples of this
// package combine several of the others:
//
//   - embedding_example_test.go: Example_ownProfiler counts a profiler's own samples, and
//     Example_symbolizeElsewhere makes the profile on another machine. Example_jit profiles
//     generated code. Example_ownSource and Example_ownRecords give a profiler's records to
//     package profgen, and Example_savePerfData saves them.
//   - agent_example_linux_test.go: Example_perfEventAgent samples a process, and stores its
//     counts every minute.
//   - recorder_example_linux_test.go: Example_recorderAgent does the same with the branches
//     of a command.
//   - writefile_test.go: ExampleWriteFile.
package pgokit
