// Package pgokit is the map of a library for profile-guided optimisation. It
// turns what a running program leaves behind into profiles that optimizers read,
// in pure Go, and never runs perf or an LLVM tool.
//
// To make a sample profile from perf recordings, start with
// [github.com/pgokit/pgokit/sampleprof/profgen], which composes the rest:
//
//	recording -perf-> events -mmap-> virtual addresses -lbr-> counts -elfload-> frames -sampleprof-> file
//
// Five packages import none of one another, and each is of use alone:
//
//   - [github.com/pgokit/pgokit/mmap] translates runtime addresses to a binary's own.
//   - [github.com/pgokit/pgokit/elfload] tells what is at an address:
//     instruction, function, inlined calls, pseudo probes.
//   - [github.com/pgokit/pgokit/lbr] counts branch stacks, and unwinds call stacks through them.
//   - [github.com/pgokit/pgokit/sampleprof] reads, writes, merges and compares the sample profiles
//     of LLVM and GCC.
//   - [github.com/pgokit/pgokit/profraw] reads, writes, checks and builds compiler-rt's raw profiles.
//
// Others build on them:
//
//   - [github.com/pgokit/pgokit/lbr/perf] reads perf.data and perf script text, and writes perf.data.
//   - [github.com/pgokit/pgokit/lbr/perf/ring] samples a running process through perf_event_open.
//   - [github.com/pgokit/pgokit/lbr/record] records the branches of running programs, on any Linux machine.
//   - [github.com/pgokit/pgokit/sampleprof/gopgo] writes pprof profiles, for go build -pgo and go tool pprof.
//   - [github.com/pgokit/pgokit/sampleprof/bolt] writes profiles for BOLT.
//   - [github.com/pgokit/pgokit/sampleprof/propeller] lays out blocks and functions, for clang and lld.
//   - [github.com/pgokit/pgokit/sampleprof/fit] tells how much of a profile still fits a binary.
//   - [github.com/pgokit/pgokit/sampleprof/view] shows a sample profile on one screen, or as pprof.
//   - [github.com/pgokit/pgokit/profraw/profdata] merges instrumentation profiles, as llvm-profdata does.
//   - [github.com/pgokit/pgokit/profraw/correlate] finds the functions of counters-only profiles
//     in their binaries.
//
// # Manners
//
// No package has global state, logs, or panics on any input. Options are a
// struct whose nil pointer and zero value mean the defaults. Output is the same
// byte for byte on every host and any number of cores, and files are replaced
// whole or not at all. Bad input is a *FormatError of the package that read it,
// which wraps one of its ErrMalformed, ErrTruncated, ErrUnsupported and ErrLimit.
// Those match this package's errors of the same names, such as [ErrMalformed].
// An error's identity is part of the API; its wording is not.
package pgokit
