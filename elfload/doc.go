// Package elfload tells what is at an address of an ELF binary: which
// instruction, which function, which inlined calls and which pseudo probes. It
// reads executables, shared objects and Linux's modules for x86-64 and AArch64, on
// any host.
//
// Open a binary, and ask:
//
//	f, err := elfload.Open("app", nil)
//	if err != nil {
//		return err
//	}
//	defer f.Close()
//	frames, err := f.AppendFrames(nil, 0x401234)
//
// Every address is a virtual address, as the linker assigned it and as objdump
// shows it. Package mmap translates the addresses of a running process. A kernel
// module has no addresses of its own, and is given some: see [Module].
//
// # What needs what
//
// Instructions ([File.InstAt], [File.IsCall], [File.FallsThrough]) need only
// the binary, even a stripped one. A [*File] is the Code that package lbr asks
// for. These methods and those of symbols return no error; [File.Err] tells
// afterwards whether one of them failed to read, and [File.Watch] tells that of
// one series of questions.
//
// The flow of control ([File.JumpTables], [File.LandingPad],
// [File.NeverReturns]) needs no debug information either, and has its errors
// kept in the same way.
//
// Functions and frames ([File.FuncAt], [File.AppendFrames]) need DWARF, or the
// table that every Go binary has. The DWARF may be compressed, in a separate
// debug file or split into .dwo files. Such files are named in [Options], or
// found by build id and debug link, or all come from the caller's [Resolver].
//
// [File.Probes] needs a binary built with -fpseudo-probe-for-profiling.
//
// # Cost
//
// Opening reads only headers. Code is decoded a page at a time, and debug
// information a function at a time, when it is first asked about; so time and
// memory follow what was asked rather than the size of the binary. Asking again
// allocates nothing. One File serves any number of goroutines.
package elfload
