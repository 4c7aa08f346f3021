// Package mmap turns the addresses of a running program into the link-time
// addresses of its binaries, and back.
//
// Translation has one rule, and no page size. Take the [Mapping] that holds the
// address in that process at that moment, and then the executable PT_LOAD
// segment whose bytes in the file hold the offset:
//
//	offset = addr - mapping start + mapping offset
//	vaddr  = offset - p_offset + p_vaddr
//
// Each kind of number has its own type: [Addr], [Offset] and [Vaddr]. The rule
// holds for executables, PIE and shared libraries from any linker, and no result
// depends on the host. Only the kernel differs: see [Image.PlaceKernel].
//
// # One binary in one process
//
// A [Space] holds a process's mappings, an [Image] a binary's segments, and a
// [File] tells that binary's mappings from the rest. [Bind] joins the three into
// a [Translator], which a profiler can call for every address of every sample:
//
//	space, err := mmap.ReadMapsFile("/proc/self/maps", nil)
//	image, err := mmap.NewImageFromELF(elfFile)
//	translator, err := mmap.Bind(space, mmap.File{Path: path}, image)
//	vaddr, ok := translator.Vaddr(addr)
//
// # Many processes
//
// [Processes] follows mmap, fork, exec and exit events, and hands out any
// process's Space in constant time. Such a snapshot never changes, so workers
// can translate samples while later events are applied. The steps are then
// [Space.Find], [File.Match] and [Image.Translate]; to skip them for nearby
// addresses, keep the [Window] of a hit and the [Space.Gap] of a miss.
package mmap
