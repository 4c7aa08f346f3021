// Package mmap translates the addresses of a running program to the link-time addresses of
// its binaries, and back. A profiler needs that because symbols and debug information use
// link-time addresses, while a binary may be loaded anywhere.
//
// A [Space] holds a process's mappings, an [Image] holds a binary's segments, and a [File]
// says which mappings are of that binary. [Bind] joins the three into a [Translator], which
// is fast enough for every address of every sample. Here elfFile is the binary at path,
// opened with debug/elf:
//
//	space, err := mmap.ReadMapsFile("/proc/self/maps", nil)
//	if err != nil {
//		return err
//	}
//	image, err := mmap.NewImageFromELF(elfFile)
//	if err != nil {
//		return err
//	}
//	translator, err := mmap.Bind(space, mmap.File{Path: path}, image)
//	if err != nil {
//		return err
//	}
//	if vaddr, ok := translator.Vaddr(addr); ok {
//		fmt.Printf("%#x is %#x in %s\n", addr, vaddr, path)
//	}
//
// # The rule
//
// Translation does not depend on the page size. It takes the [Mapping] that holds the
// address in that process at that moment, and then the executable PT_LOAD segment whose
// bytes in the file hold the offset:
//
//	offset = addr - mapping start + mapping offset
//	vaddr  = offset - p_offset + p_vaddr
//
// Each kind of number has its own type: [Addr], [Offset] and [Vaddr]. The rule holds for
// executables, position-independent executables and shared libraries from any linker, and
// no result depends on the host. Only the kernel differs: see [Image.PlaceKernel].
//
// # Many processes
//
// [Processes] follows mmap, fork, exec and exit events, and returns a snapshot of any
// process's Space in constant time. A snapshot never changes, so other goroutines can
// translate samples while later events are applied. They translate an address with
// [Space.Find], [File.Match] and [Image.Translate]. To skip those steps for nearby
// addresses, keep the [Window] around an address that was translated, and the [Space.Gap]
// around one that is not mapped.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example translates the addresses of one process, ExampleProcesses
//     follows a fork and an exec, and ExampleImage_PlaceKernel translates those of the
//     kernel. There are also ExampleSpace_Map, ExampleImage_Translate, ExampleBindFunc and
//     ExampleFile_Match.
package mmap
