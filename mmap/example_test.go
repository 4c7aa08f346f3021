package mmap_test

import (
	"debug/elf"
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/mmap"
)

// A profiler translates the addresses of one binary in one process.
func Example() {
	// In a real program: mmap.ReadMapsFile("/proc/self/maps", nil).
	space, err := mmap.ReadMaps(strings.NewReader(`
55d0c0de0000-55d0c0de1000 r--p 00000000 08:01 42 /opt/bin/app
55d0c0de1000-55d0c0de4000 r-xp 00000000 08:01 42 /opt/bin/app
7f3a10028000-7f3a101bd000 r-xp 00028000 08:01 77 /usr/lib/libc.so.6
`), nil)
	if err != nil {
		log.Fatal(err)
	}
	// In a real program: mmap.NewImageFromELF.
	image, err := mmap.NewImage([]elf.ProgHeader{
		{Type: elf.PT_LOAD, Flags: elf.PF_R, Filesz: 0x600},
		{Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X, Off: 0x600, Vaddr: 0x1600, Filesz: 0x2000},
	})
	if err != nil {
		log.Fatal(err)
	}
	app, err := mmap.Bind(space, mmap.File{Path: "build/app"}, image)
	if err != nil {
		log.Fatal(err)
	}

	for _, addr := range []mmap.Addr{0x55d0c0de1a40, 0x7f3a10030000} {
		if vaddr, ok := app.Vaddr(addr); ok {
			fmt.Printf("%#x is app's %#x\n", addr, vaddr)
		} else if m, ok := space.Find(addr); ok {
			fmt.Printf("%#x is in %s at offset %#x\n", addr, m.BaseName(), m.OffsetOf(addr))
		}
	}
	// Output:
	// 0x55d0c0de1a40 is app's 0x1a40
	// 0x7f3a10030000 is in libc.so.6 at offset 0x30000
}

func ExampleSpace_Map() {
	var space mmap.Space
	space.Map(mmap.Mapping{Start: 0x400000, Size: 0x600000, Perm: mmap.Read | mmap.Exec, Path: "/bin/app"})
	// The program moves some of its text onto a huge page.
	space.Map(mmap.Mapping{Start: 0x600000, Size: 0x200000, Perm: mmap.Read | mmap.Exec, Path: "//anon"})
	space.Unmap(0x800000, 0x100000)
	for m := range space.Mappings() {
		fmt.Println(m)
	}
	// Output:
	// 400000-600000 r-x 00000000 /bin/app
	// 600000-800000 r-x 00200000 /bin/app
	// 900000-a00000 r-x 00500000 /bin/app
}

func ExampleProcesses() {
	var machine mmap.Processes
	machine.Map(100, mmap.Mapping{Start: 0x400000, Size: 0x1000, Perm: mmap.Exec, Path: "/bin/sh"})
	machine.Fork(200, 100)
	forked := machine.Space(200) // a snapshot, which another goroutine may use
	machine.Exec(200)
	machine.Map(200, mmap.Mapping{Start: 0x400000, Size: 0x1000, Perm: mmap.Exec, Path: "/bin/ls"})

	for _, space := range []mmap.Space{forked, machine.Space(200), machine.Space(mmap.AnyPID)} {
		m, _ := space.Find(0x400800)
		fmt.Println(m.Path)
	}
	// Output:
	// /bin/sh
	// /bin/ls
	// /bin/ls
}

// With 64 KiB pages, a mapping begins far before its segment. That needs no care.
func ExampleImage_Translate() {
	image, err := mmap.NewImage([]elf.ProgHeader{
		{Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X, Off: 0x13de0, Vaddr: 0x143de0, Filesz: 8},
	})
	if err != nil {
		log.Fatal(err)
	}
	m := mmap.Mapping{Start: 0x700000000000, Size: 0x10000, Offset: 0x10000, Perm: mmap.Read | mmap.Exec}
	vaddr, ok := image.Translate(m, 0x700000003de4)
	fmt.Printf("%#x %v\n", vaddr, ok)
	// Output: 0x143de4 true
}

func ExampleImage_PlaceKernel() {
	const text = 0xffffffff81000000
	vmlinux, err := mmap.NewImage([]elf.ProgHeader{
		{Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X, Off: 0x200000, Vaddr: text, Filesz: 0xe00000},
	})
	if err != nil {
		log.Fatal(err)
	}
	m := mmap.Mapping{
		Start: 0xffffffff9da00000, Size: 0xe00000, Offset: 0xffffffff9da00000, Path: "[kernel.kallsyms]_text",
	}
	window, err := vmlinux.PlaceKernel(m, func(name string) (uint64, bool) { return text, name == "_text" })
	if err != nil {
		log.Fatal(err)
	}
	vaddr, ok := window.Vaddr(0xffffffff9da01234)
	fmt.Printf("%#x %v\n", vaddr, ok)
	// Output: 0xffffffff81001234 true
}

// Android maps a library straight from the archive that holds it.
func ExampleBindFunc() {
	var space mmap.Space
	space.Map(mmap.Mapping{
		Start: 0x7000000, Size: 0x4000, Offset: 0x84000, Perm: mmap.Exec, Path: "/data/app/base.apk",
	})
	image, err := mmap.NewImage([]elf.ProgHeader{
		{Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X, Off: 0x4000, Vaddr: 0x8000, Filesz: 0x4000},
	})
	if err != nil {
		log.Fatal(err)
	}
	library, err := mmap.BindFunc(space, image, func(m mmap.Mapping) (mmap.Offset, bool) {
		return 0x80000, m.BaseName() == "base.apk"
	})
	if err != nil {
		log.Fatal(err)
	}
	vaddr, ok := library.Vaddr(0x7000120)
	fmt.Printf("%#x %v\n", vaddr, ok)
	// Output: 0x8120 true
}

func ExampleFile_Match() {
	app := mmap.File{Path: "build/app", BuildID: "\x5e\xed"}
	fmt.Println(app.Match(mmap.Mapping{Path: "/srv/server", BuildID: "\x5e\xed"}))
	fmt.Println(app.Match(mmap.Mapping{Path: "/opt/app (deleted)"}))
	fmt.Println(app.Match(mmap.Mapping{Path: "/opt/app", BuildID: "\x01\xd0"}))
	// Output:
	// by build id
	// by name
	// other build
}
