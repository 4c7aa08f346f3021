// Package elfload tells what is at an address of an ELF binary: which instruction, which
// function, which inlined calls and which pseudo probes. It reads executables, shared
// objects and Linux kernel modules for x86-64 and AArch64, on any host.
//
// This prints the source line at an address. There is one frame for the function, and one
// more for each call that was inlined there:
//
//	f, err := elfload.Open("app", nil)
//	if err != nil {
//		return err
//	}
//	defer f.Close()
//	frames, err := f.AppendFrames(nil, 0x401234)
//	if err != nil {
//		return err
//	}
//	for _, frame := range frames {
//		fmt.Println(frame.File, frame.Line, elfload.Demangle(frame.Func))
//	}
//
// Every address is a virtual address, as the linker assigned it and as objdump shows it.
// Package mmap translates the addresses of a running process to these. A kernel module has
// no addresses of its own, so it is given some: see [Module].
//
// # What the binary must have
//
// The methods for instructions, such as [File.InstAt], [File.IsCall] and
// [File.FallsThrough], work on any binary, even a stripped one. With them a [*File]
// implements the Code interface of package lbr. The methods for control flow,
// [File.JumpTables], [File.LandingPad] and [File.NeverReturns], need no debug information
// either.
//
// Those methods and the ones for symbols return no error. [File.Err] tells afterwards
// whether one of them failed to read the file, and [File.Watch] tells the same for one
// series of calls.
//
// The methods for functions and frames, such as [File.FuncAt] and [File.AppendFrames], need
// DWARF debug information, or the table of lines that every Go binary has. The DWARF may be
// compressed, in a separate debug file, or split into .dwo files. Such files are named in
// [Options], or are found by the binary's build id and debug link, or all come from the
// caller's [Resolver].
//
// [File.Probes] needs a binary built with clang's -fpseudo-probe-for-profiling. A pseudo
// probe is a numbered mark on a block or a call, by which a profile can count in place of
// source lines.
//
// # Cost
//
// Opening a file reads only its headers. Code is decoded a page at a time, and debug
// information a function at a time, when it is first needed. So time and memory depend on
// what was asked, and not on the size of the binary. Asking again allocates nothing. A File
// is safe for concurrent use.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example finds the most deeply inlined code of a function,
//     ExampleFile_Insts lists its calls, and ExampleResolver supplies the debug files.
//     There are also ExampleFile_FuncsNamed and ExampleFile_Probes.
//   - fold_test.go: ExampleUnfolder tells apart functions that share their code.
//   - module_test.go: ExampleFile_Module reads a kernel module.
package elfload
