package elfload_test

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

const (
	x86Module = "modules/x86_64/toy-disk.ko"
	armModule = "modules/aarch64/toy-disk.ko"

	moduleBase = 0xffffffffa0000000
	outside    = 1 // as package lbr has every address of another binary
)

var modules = []string{x86Module, armModule, "modules/other/gcc.ko", "modules/other/probes.ko"}

func ExampleFile_Module() {
	f, err := elfload.Open("testdata/modules/x86_64/toy-disk.ko", nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer f.Close()
	module, _ := f.Module()
	fmt.Println(module.Name, "for", module.Release)

	read, _ := f.Symbol("toy_read")
	for inst := range f.Insts(read.Addr, read.Addr+read.Size) {
		if name, ok := f.ImportedCallee(inst.Addr); ok {
			fmt.Println("calls the kernel's", name)
		} else if inst.Kind == elfload.Call {
			callee, _ := f.SymbolAt(inst.Target)
			fmt.Printf("calls %s at %#x\n", callee.Name, callee.Addr)
		}
	}
	// Output:
	// toy_disk for 6.12.0-toy
	// calls the kernel's kernel_copy
	// calls toy_fail at 0xffffffffa0000170
	// calls toy_poll at 0xffffffffa00001c0
}

// offsetsOf returns where a layout puts some functions, or -1.
func offsetsOf(t *testing.T, f *elfload.File, layout []elf.ProgHeader, names ...string) (offsets []int) {
	t.Helper()
	for _, name := range names {
		vaddr := symbol(t, f, name).Addr
		offset := -1
		for _, p := range layout {
			if vaddr-p.Vaddr < p.Filesz {
				offset = int(vaddr - p.Vaddr + p.Off)
			}
		}
		offsets = append(offsets, offset)
	}
	return offsets
}

// The offsets are worked out from what readelf -S shows of each fixture.
func TestModuleLayouts(t *testing.T) {
	for _, tt := range []struct {
		name string
		want [][]int // of .text, .init.text, .exit.text, .text.unlikely and .noinstr.text
	}{
		{x86Module, [][]int{{0, -1, 0x130, 0x170, 0x1c0}}},
		{"modules/other/no-unload.ko", [][]int{{0, -1, -1, 0x110, 0x140}}},
		// The stubs take 12 bytes for each of 4 callees or for none, 12 more, and 12 or 24 for ftrace.
		{armModule, [][]int{
			{72, -1, 352, 396, 448}, {84, -1, 364, 408, 512}, {128, -1, 416, 480, 576},
			{24, -1, 304, 348, 448}, {36, -1, 316, 360, 448}, {64, -1, 352, 416, 512},
		}},
	} {
		f := open(t, fixture(tt.name), nil)
		module, _ := f.Module()
		var got [][]int
		for _, layout := range module.Layouts {
			got = append(got, offsetsOf(t, f, layout, "toy_control", "toy_init", "toy_exit", "toy_fail", "toy_poll"))
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
		if first := symbol(t, f, "toy_control").Addr; first != moduleBase {
			t.Errorf("%s: the code begins at %#x", tt.name, first)
		}
		isCertain := f.Progs()[0].Filesz > 0
		if isCertain != (len(tt.want) == 1) {
			t.Errorf("%s: Progs() = %+v", tt.name, f.Progs())
		}
	}
	if _, ok := open(t, fixture("app"), nil).Module(); ok {
		t.Error("an executable is a module")
	}
}

// calleesOf returns the names of what a function calls directly, sorted.
func calleesOf(t *testing.T, f *elfload.File, fn *elfload.Func) (names []string) {
	t.Helper()
	for i := range f.Insts(fn.Spans[0].Start, fn.Spans[0].End) {
		if i.Kind != elfload.Call {
			continue
		}
		callee, isImported := f.ImportedCallee(i.Addr)
		if sym, _ := f.SymbolAt(i.Target); !isImported && sym.Addr == i.Target {
			callee = sym.Name
		}
		names = append(names, callee)
		if f.NeverReturns(i.Addr) != (callee == "panic") {
			t.Errorf("NeverReturns is wrong for the call of %s", callee)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestModulesAreRelocated(t *testing.T) {
	for _, name := range modules {
		t.Run(name, func(t *testing.T) {
			f := open(t, fixture(name), nil)
			callees := make(map[string][]string)
			var inlined []string
			for _, fn := range allFuncs(t, f) {
				if sym := symbol(t, f, fn.Name); fn.Spans[0] != (elfload.Span{Start: sym.Addr, End: sym.Addr + sym.Size}) {
					t.Errorf("DWARF has %s at %#x, and its symbol is %+v", fn.Name, fn.Spans, sym)
				}
				for i := range f.Insts(fn.Spans[0].Start, fn.Spans[0].End) {
					if frames := framesAt(t, f, i.Addr); len(frames) == 2 && strings.Contains(frames[1].Func, "scramble") {
						inlined = append(inlined, frames[0].Func)
					}
				}
				if names := calleesOf(t, f, fn); names != nil {
					callees[fn.Name] = names
				}
			}
			want := map[string][]string{
				"toy_init": {"toy_control"}, "toy_fail": {"panic"}, "toy_read": {"kernel_copy", "toy_fail", "toy_poll"},
			}
			if diff := cmp.Diff(want, callees); diff != "" {
				t.Errorf("callees (-want +got):\n%s", diff)
			}
			slices.Sort(inlined)
			if got := slices.Compact(inlined); !slices.Equal(got, []string{"toy_exit", "toy_read"}) {
				t.Errorf("inlined: %q", got)
			}
			control, _ := f.FuncAt(symbol(t, f, "toy_control").Addr)
			tables := slices.Collect(maps.Values(maps.Collect(f.JumpTables(control.Spans))))
			if len(tables) != 1 || len(tables[0]) != 10 {
				t.Errorf("got the jump tables %#x, want one of 10 cases", tables)
			}
		})
	}
}

func TestModuleProbes(t *testing.T) {
	f := open(t, fixture("modules/other/probes.ko"), nil)
	for _, fn := range allFuncs(t, f) {
		nodes, err := f.Probes(fn)
		if err != nil || len(nodes) != 1 || nodes[0].Func != fn.Name || len(nodes[0].Probes) == 0 {
			t.Fatalf("Probes(%s) = %+v, %v", fn.Name, nodes, err)
		}
		for _, p := range nodes[0].Probes {
			isInside := fn.Spans[0].Start <= p.Addr && p.Addr < fn.Spans[0].End
			if !isInside || p.Kind == elfload.ProbeDirectCall && !f.IsCall(p.Addr) {
				t.Errorf("%s, at %#x, has the probe %+v", fn.Name, fn.Spans, p)
			}
		}
	}
}

func TestModuleBlockMaps(t *testing.T) {
	f := open(t, fixture("modules/other/probes.ko"), nil)
	var got []string
	for m, err := range f.BlockMaps() {
		if err != nil {
			t.Fatal(err)
		}
		sym, _ := f.SymbolAt(m.Ranges[0].Span.Start)
		got = append(got, sym.Name)
	}
	slices.Sort(got)
	if want := strings.Fields("toy_control toy_exit toy_fail toy_init toy_poll toy_read"); !slices.Equal(got, want) {
		t.Errorf("the maps are of %q, want %q", got, want)
	}
}

func TestUnstrippedModuleIsFoundByItsName(t *testing.T) {
	for unstripped, want := range map[string]error{x86Module: nil, "modules/other/rebuilt.ko": elfload.ErrWrongDebugFile} {
		dir := install(t, "modules/other/stripped.ko", "lib/toy.ko", unstripped, "debug/toy.ko")
		f := open(t, filepath.Join(dir, "lib/toy.ko"), &elfload.Options{DebugDirs: []string{filepath.Join(dir, "debug")}})
		if err := f.CheckDebugInfo(); !errors.Is(err, want) {
			t.Errorf("with %s: got %v, want %v", unstripped, err, want)
		}
	}
}

// A linker that is given the same addresses must come to the same functions, frames and branches.
func TestModulesAgreeWithLinker(t *testing.T) {
	const flags = " -O2 -ffreestanding -fno-pic -fno-asynchronous-unwind-tables -c toy.c -o toy.o"
	for _, compile := range []string{
		"clang-22 --target=x86_64-linux-gnu -mcmodel=kernel -gdwarf-5 -gsplit-dwarf=single",
		"clang-22 --target=x86_64-linux-gnu -mcmodel=kernel -gdwarf-4 -gdwarf64",
		"clang-22 --target=aarch64-linux-gnu -gdwarf-5 -gz=zstd",
	} {
		source, err := filepath.Abs(fixture("modules/toy.c"))
		if err != nil {
			t.Fatal(err)
		}
		script := testenv.WriteFile(t, "same.lds", []byte(`SECTIONS {
			.text 0xffffffffa0000000 : { *(.text) } .exit.text : { *(.exit.text) } .text.unlikely : { *(.text.unlikely) }
			.noinstr.text : { *(.noinstr.text) } .init.text : { *(.init.text) }
			.modinfo : { *(.modinfo) } }
			kernel_copy = 0xffffffff9ff00000; panic = kernel_copy;`))
		linked := build(t, compile+strings.Replace(flags, "toy.c", source, 1),
			"ld.lld-22 -r toy.o -o toy.ko", "ld.lld-22 -e toy_init toy.o -o out -T "+script)
		describe := func(f *elfload.File) (lines []string) {
			for i := range f.Insts(0, everything) {
				if !f.IsInstruction(i.Target) {
					i.Target = 0
				}
				lines = append(lines, fmt.Sprintf("%+v %+v", i, framesAt(t, f, i.Addr)))
			}
			return lines
		}
		want := describe(open(t, linked, nil))
		got := describe(open(t, filepath.Join(filepath.Dir(linked), "toy.ko"), nil))
		if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
			t.Errorf("%s (-linked +module):\n%s", compile, diff)
		}
	}
}

func TestPatchedModule(t *testing.T) {
	f := open(t, fixture(x86Module), nil)
	patched := symbol(t, f, "toy_patched")
	insts := slices.Collect(f.Insts(patched.Addr, patched.Addr+patched.Size))
	labels := strings.Fields("entry label retpoline static_call alternative call nop return")
	at := func(name string) uint64 {
		if i := slices.Index(labels, name); i >= 0 {
			return insts[i].Addr
		}
		return symbol(t, f, name).Addr
	}
	for _, tt := range []struct {
		name             string
		from, to         uint64
		fits             bool
		isCall, isReturn bool
	}{
		{"a tracer's call", at("entry"), outside, true, true, false},
		{"a jump label", at("label"), at("return"), true, false, false},
		{"a jump label, to elsewhere", at("label"), at("call"), false, false, false},
		{"a retpoline that became an indirect call", at("retpoline"), at("toy_read"), true, true, false},
		{"a static call", at("static_call"), at("toy_poll"), true, true, false},
		{"a return thunk that became a return", at("return"), at("static_call"), true, false, true},
		{"the same, to the kernel", at("return"), outside, true, false, true},
		{"a call of the kernel", at("call"), outside, true, true, false},
		{"the same, to the module", at("call"), at("toy_read"), false, false, false},
		{"a nop that no table lists", at("nop"), at("toy_read"), false, false, false},
	} {
		_, _, fits := f.FitBranch(tt.from, tt.to)
		isCall, isReturn := f.CallsOrReturns(tt.from, tt.to)
		if fits != tt.fits || isCall != tt.isCall || isReturn != tt.isReturn {
			t.Errorf("%s: fits %v, calls %v, returns %v", tt.name, fits, isCall, isReturn)
		}
		if !fits && f.MayInterrupt(tt.from, tt.to) {
			t.Errorf("%s: an interrupt is taken to enter the module", tt.name)
		}
	}
	if !f.MayFallThrough(at("entry"), at("retpoline")) || !f.MayFallThrough(at("static_call"), at("call")) {
		t.Error("control cannot pass what is patched away")
	}
	if f.MayFallThrough(at("call"), at("return")) {
		t.Error("control passes a plain call")
	}
	for _, site := range []string{"entry", "retpoline", "static_call", "call", "return"} {
		if name, ok := f.ImportedCallee(at(site)); ok != (site == "call") {
			t.Errorf("ImportedCallee(%s) = %q, %v", site, name, ok)
		}
	}
}

func gzipped(t testing.TB, data []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, err := z.Write(data)
	if err := errors.Join(err, z.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestModulesAsTheyAreInstalled(t *testing.T) {
	module := testenv.ReadFile(t, fixture(x86Module))
	stripped := testenv.ReadFile(t, fixture("modules/other/stripped.ko"))
	want, err := dumpBytes(module, elfload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for name, tt := range map[string]struct {
		data  []byte
		debug string
	}{
		"signed":                      {append(slices.Clone(module), "a signature~Module signature appended~\n"...), ""},
		"gzip":                        {gzipped(t, module), ""},
		"zstd":                        {zstd.EncodeTo(nil, module), ""},
		"with a debug file":           {stripped, fixture("modules/other/toy-disk.debug")},
		"with its unstripped version": {zstd.EncodeTo(nil, stripped), fixture(x86Module)},
	} {
		got, err := dumpBytes(tt.data, elfload.Options{DebugFile: tt.debug})
		if diff := cmp.Diff(withoutImports(want), withoutImports(got)); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

// withoutImports drops the lines with an address that is made up for the kernel's symbols.
func withoutImports(dump string) []string {
	return slices.DeleteFunc(strings.Split(dump, "\n"), func(line string) bool {
		return strings.Contains(line, "ffffffff9f")
	})
}

func TestBadModules(t *testing.T) {
	module := testenv.ReadFile(t, fixture(x86Module))
	firstReloc := int(sectionOf(t, module, ".rela.text").Offset)
	patched := func(offset int, value uint32) []byte {
		data := slices.Clone(module)
		binary.LittleEndian.PutUint32(data[offset:], value)
		return data
	}
	textHeader := offsetField(module, sectionOf(t, module, ".text"))
	relocsHeader := offsetField(module, sectionOf(t, module, ".rela.text"))
	const typeBeforeOffset, infoAfterOffset, alignAfterOffset = 20, 20, 24
	packed := gzipped(t, module)
	damaged := slices.Clone(packed)
	damaged[len(damaged)-6]++
	for _, tt := range []struct {
		data    []byte
		want    error
		mention string
	}{
		{bytes.ReplaceAll(module, []byte("this_module"), []byte("this_object")), elfload.ErrUnsupported, "no kernel module"},
		{testenv.ReadFile(t, fixture("modules/other/toy-disk.debug")), elfload.ErrUnsupported, "a debug file"},
		{testenv.ReadFile(t, fixture("modules/other/stripped.ko")), elfload.ErrNoDebugInfo, "CONFIG_DEBUG_INFO"},
		{patched(firstReloc, 1<<20), elfload.ErrMalformed, "a relocation at 0x100000 of .text"},
		{patched(firstReloc+8, uint32(elf.R_X86_64_GOTPCREL)), elfload.ErrUnsupported, "R_X86_64_GOTPCREL"},
		{patched(firstReloc+12, 9999), elfload.ErrMalformed, "symbol 9999"},
		{patched(textHeader+alignAfterOffset, 24), elfload.ErrMalformed, "aligned to 24"},
		{patched(relocsHeader+infoAfterOffset, 9999), elfload.ErrMalformed, "relocates section 9999"},
		{patched(relocsHeader-typeBeforeOffset, uint32(elf.SHT_REL)), elfload.ErrUnsupported, "does not load"},
		{[]byte("\xfd7zXZ\x00\x00\x01"), elfload.ErrUnsupported, "xz -dk"},
		{packed[:len(packed)/2], elfload.ErrTruncated, "ends early"},
		{damaged, elfload.ErrMalformed, "cannot decompress"},
		{gzipped(t, append(slices.Clone(module), make([]byte, 1<<20)...)), elfload.ErrLimit, "MaxDecompressedSize"},
		{gzipped(t, testenv.ReadFile(t, fixture("app"))), elfload.ErrUnsupported, "gzip data"},
	} {
		_, err := dumpBytes(tt.data, elfload.Options{Name: "toy.ko", MaxDecompressedSize: 1 << 20})
		wantError(t, err, tt.want, "toy.ko: ", tt.mention)
	}
	_, err := elfload.Open(fixture("modules/other/rebuilt.ko"), &elfload.Options{DebugFile: fixture(x86Module)})
	wantError(t, err, elfload.ErrWrongDebugFile, "build id")
}

// FuzzModule overwrites bytes of a module in place, and also takes its input for a whole file.
func FuzzModule(f *testing.F) {
	var files [][]byte
	for i, name := range modules {
		data, err := os.ReadFile(fixture(name))
		if err != nil {
			f.Fatal(err)
		}
		files = append(files, data)
		f.Add(uint8(i), []byte{0x10, 0x0a, 0xff, 0x20, 0x25, 0x80})
	}
	f.Add(uint8(len(files)), gzipped(f, files[0]))
	f.Add(uint8(len(files)), zstd.EncodeTo(nil, files[0]))
	f.Fuzz(func(t *testing.T, which uint8, patches []byte) {
		if int(which) >= len(files) {
			checkAnyInput(t, patches, nil)
			return
		}
		data := slices.Clone(files[which])
		for ; len(patches) >= 3; patches = patches[3:] {
			data[int(binary.LittleEndian.Uint16(patches))%len(data)] = patches[2]
		}
		checkAnyInput(t, data, nil)
	})
}
