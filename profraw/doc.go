// Package profraw reads, writes, checks and builds raw profiles. Those are the .profraw
// files in which a program that clang or rustc has instrumented saves its counters. The
// package knows raw versions 7 to 11, which are those of LLVM 13 to 23, for 32- and 64-bit
// targets of either byte order. It needs none of LLVM's tools.
//
// A [File] holds one [Profile] for each instrumented executable or shared library of a
// process, and a Profile holds the counters of each [Function]:
//
//	file, err := profraw.ReadFile("default.profraw", nil)
//	if err != nil {
//		return err
//	}
//	for _, p := range file.Profiles {
//		for _, fn := range p.Functions {
//			fmt.Println(fn.Name, fn.Counters)
//		}
//	}
//
// All three are plain values. Read them or fill them in yourself, change them, and call
// [File.Write]. A file that was not changed is written back byte for byte. Any other is
// laid out as LLVM's runtime library, compiler-rt, would lay it out. [WriteOptions]
// converts between versions.
//
// To merge raw profiles into the form that compilers read, use package
// [github.com/pgokit/pgokit/profraw/profdata]. A profile that holds only counters
// gets its functions from package [github.com/pgokit/pgokit/profraw/correlate].
//
// # Targets with no runtime
//
// Kernels, hypervisors and firmware cannot link compiler-rt, but they need no profile
// writer of their own. Dump the counters from the target's memory, take the rest from the
// linked image with [ELFSections], and call [FromSections].
//
// For a target that does have its own writer, [Check] shows where each section of a file
// lies and names each [Fault]. [ReadOptions.Repair] mends the usual mistakes in padding.
//
// # Concurrency
//
// Every type but [Decoder] is plain data: any number of goroutines may use a value while
// none changes it. The zero value of a struct is an empty one, unless its comment says
// otherwise.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example prints a profile, ExampleFromSections makes one from a
//     board's memory, and ExampleCheck examines a file. There are also ExampleFile_Size and
//     ExampleFile_Write_convert.
//   - build_test.go: ExampleELFBuild finds out how an image was instrumented.
package profraw
