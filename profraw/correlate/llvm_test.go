package correlate_test

import (
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate"
)

// Flags of clang.
const (
	coverage  = " -fprofile-instr-generate -fcoverage-mapping "
	ir        = " -fprofile-generate -mllvm -disable-vp "
	inBinary  = " -mllvm -profile-correlate=binary "
	inDWARF   = " -g -mllvm -profile-correlate=debug-info "
	common    = " -O1 -fno-exceptions -Wl,--build-id "
	dropDead  = " -ffunction-sections -Wl,--gc-sections "
	lld       = " -fuse-ld=lld "
	bothFiles = " first.cc second.cc -o app "
)

// A workshop is a directory with the sources of the test programs.
type workshop struct {
	*testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the programs are built for Linux")
	}
	t.Parallel()
	w := workshop{t, t.TempDir()}
	for _, name := range []string{"first.cc", "second.cc", "shared.h", "bare.c", "../../testdata/tally.c"} {
		put(t, w.path(filepath.Base(name)), fixture(t, name))
	}
	return w
}

func (w workshop) path(name string) string { return filepath.Join(w.dir, name) }

// run runs a command line there, and returns its output.
func (w workshop) run(line string) string {
	w.Helper()
	words := strings.Fields(line)
	cmd := exec.Command(testenv.Tool(w, words[0]), words[1:]...)
	cmd.Dir = w.dir
	stdout, _ := testenv.RunCmd(w, cmd)
	return stdout
}

// runApp runs the program "app", and returns the file "raw" that it writes.
func (w workshop) runApp(pattern string) *profraw.File {
	w.Helper()
	check(w, os.RemoveAll(w.path("raw")))
	cmd := exec.Command(w.path("app"))
	cmd.Env = []string{"LLVM_PROFILE_FILE=" + w.path(pattern), "LD_LIBRARY_PATH=" + w.dir}
	testenv.RunCmd(w, cmd)
	return readRaw(w, w.path("raw"))
}

// llvmText returns what llvm-profdata makes of the file "raw", of a program built with the given flags.
func (w workshop) llvmText(flags, binary string) string {
	w.Helper()
	if strings.Contains(flags, inBinary) {
		return w.run("llvm-profdata-22 merge --text raw --binary-file=" + binary)
	}
	return w.run("llvm-profdata-22 merge --text raw --debug-info=" + binary)
}

func TestEqualsLLVM(t *testing.T) {
	const bytesAndTimes = " -ftemporal-profile -mllvm -pgo-block-coverage "
	for name, flags := range map[string]string{
		"coverage in the binary, bfd":       coverage + inBinary + dropDead + "-fuse-ld=bfd",
		"coverage in DWARF, gold":           coverage + inDWARF + dropDead + "-fuse-ld=gold",
		"IR in the binary, ThinLTO":         ir + inBinary + dropDead + lld + "-flto=thin",
		"IR in DWARF, with tombstones":      ir + inDWARF + dropDead + lld,
		"DWARF 4, zlib, no PIE":             ir + inDWARF + lld + "-gdwarf-4 -gz=zlib -no-pie",
		"64-bit DWARF, zstd, LTO":           coverage + inDWARF + lld + "-gdwarf64 -gz=zstd -fdebug-types-section -flto",
		"context-sensitive":                 "-fcs-profile-generate" + inBinary + lld,
		"timestamps":                        ir + inBinary + lld + "-ftemporal-profile",
		"timestamps among single bytes":     ir + inDWARF + lld + bytesAndTimes,
		"single-byte coverage":              coverage + inBinary + lld + "-mllvm -enable-single-byte-coverage",
		"continuous mode, which has a bias": ir + inDWARF + lld + "-fprofile-continuous",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t)
			w.run("clang-22" + common + flags + bothFiles)
			pattern := "raw"
			if strings.Contains(flags, "continuous") {
				pattern = "%craw"
			}
			file := w.runApp(pattern)
			if file.Profiles[0].Uncorrelated == nil {
				t.Fatal("the profile has records")
			}
			checkCorrelated(t, open(t, w.dir), file, w.llvmText(flags, "app"))
		})
	}
}

// llvm-profdata takes one binary and one kind of correlation, and no profile with records.
// So the reference is the same program built without correlation.
func TestEqualsAnOrdinaryBuild(t *testing.T) {
	const clang22 = "clang-22" + common + lld + coverage
	const clang14 = "clang-14" + common + " -fprofile-generate -mllvm -disable-vp "
	const oldDWARF = " -g -mllvm -debug-info-correlate "
	const object, library = " -c ", " -shared -fPIC "
	for _, tt := range []struct {
		name, compiler, first, second, secondIs string
		profiles                                int
		hasFunctions                            bool
	}{
		{"both kinds in a program", clang22, inBinary, inDWARF, object, 1, false},
		{"a part has its records", clang22, inBinary, "", object, 1, true},
		{"a shared library", clang22, inDWARF, inBinary, library, 2, false},
		{"LLVM 14, which writes no records if a part has none", clang14, oldDWARF, "", object, 1, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorkshop(t)
			// An ordinary profile also has a record for the weak copy that the linker did not choose.
			build := func(first, second string) *profraw.File {
				w.run(tt.compiler + second + tt.secondIs + "second.cc -Dtwice_weak=other_weak -o second.bin")
				w.run(tt.compiler + first + "first.cc second.bin -o app")
				return w.runApp("raw")
			}
			want := text(t, build("", ""))
			file := build(tt.first, tt.second)
			if len(file.Profiles) != tt.profiles || (len(file.Profiles[0].Functions) > 0) != tt.hasFunctions {
				t.Fatalf("%d profiles, the first with %d functions", len(file.Profiles), len(file.Profiles[0].Functions))
			}
			checkCorrelated(t, open(t, w.dir), file, want)
		})
	}
}

// The linker puts what it has optimized last, though it chose that copy of a weak function.
func TestWeakCopyThatHasNoRoom(t *testing.T) {
	w := newWorkshop(t)
	const clang = "clang-22" + common + lld + coverage + inDWARF
	w.run(clang + "-c second.cc")
	w.run(clang + "-flto first.cc second.o -o app")
	file := w.runApp("raw")
	records, err := open(t, w.dir).Records(file.Profiles[0])
	check(t, err)
	i := slices.IndexFunc(records, func(r profraw.Record) bool { return r.Name == "_Z10twice_weaki" })
	if i < 0 || records[i].NumCounters != 2 {
		t.Errorf("Records = %v, want twice_weak with the 2 counters of first.cc's", records)
	}
}

func TestLostCounts(t *testing.T) {
	w := newWorkshop(t)
	const clang = "clang-22" + common + lld + ir + inDWARF
	w.run(clang + "-g0 -c second.cc")
	w.run(clang + "first.cc second.o -o app")
	file := w.runApp("raw")
	got, unclaimed := correlated(t, open(t, w.dir), file)
	if got != w.llvmText(inDWARF, "app") || unclaimed == 0 {
		t.Errorf("with an object built without -g, %d counts are unclaimed, and the text is\n%s", unclaimed, got)
	}
}

func TestBuildMistakes(t *testing.T) {
	for _, tt := range []struct{ name, flags, then, file, words string }{
		{"no -g", inDWARF + "-g0", "", "app", "build with -g"},
		{"split DWARF 5", inDWARF + "-gsplit-dwarf", "", "app", "without -gsplit-dwarf"},
		{"split DWARF 4", inDWARF + "-gsplit-dwarf -gdwarf-4 -fsplit-dwarf-inlining", "", "app", "without -gsplit-dwarf"},
		{"a .dwo file", inDWARF + "-gsplit-dwarf", "", "app-tally.dwo", "without -gsplit-dwarf"},
		{"stripped", inBinary, "llvm-strip-22 app", "app", "before stripping"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorkshop(t)
			w.run("clang-22" + common + lld + ir + tt.flags + " tally.c -o app")
			if tt.then != "" {
				w.run(tt.then)
			}
			b, err := correlate.Open(t.Context(), []string{w.path(tt.file)}, nil)
			if err == nil {
				_, err = b.Records(w.runApp("raw").Profiles[0])
			}
			checkError(t, err, profraw.ErrUnsupported, tt.file, tt.words)
		})
	}
}

func TestCompressedSectionOverLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app")
	testenv.Run(t, "llvm-objcopy-22", "--compress-debug-sections", "testdata/ir.debug", path)
	_, err := recordsIn(t, testenv.ReadFile(t, path), profile(t, "ir"), 100)
	checkError(t, err, profraw.ErrLimit, "section .debug_", " Options.MaxDecompressedSize")
}

// The counters are those of a real run of the same code, which has no runtime.
func TestBigEndianArm(t *testing.T) {
	const clang = "clang-22 --target=armebv7ve-linux-musleabi -mcpu=cortex-a15 -O1 -ffreestanding -fno-pic -c "
	for name, mode := range map[string]string{"binary": inBinary, "debug-info": inDWARF} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t)
			w.run(clang + "bare.c")
			w.run(clang + coverage + mode + "tally.c")
			w.run("ld.lld-22 --be8 -e main bare.o tally.o -o app")
			p := profile(t, "coverage")
			p.BinaryIDs = nil
			p.Uncorrelated.Bitmap = nil
			p.PointerSize = 4
			p.BigEndian = true
			checkCorrelated(t, open(t, w.path("app")), fileOf(p), string(fixture(t, "coverage.proftext")))
		})
	}
}

// Linkers make the pointers of discarded functions 0, which is then an address of counters.
func TestCountersAtAddressZero(t *testing.T) {
	w := newWorkshop(t)
	const clang = "clang-22 --target=riscv32-none-elf -O1 -ffreestanding -ffunction-sections -c "
	w.run(clang + "bare.c")
	w.run(clang + coverage + inDWARF + "tally.c")
	put(t, w.path("script"), []byte("SECTIONS { __llvm_prf_cnts 0 : { *(__llvm_prf_cnts) } .text 0x1000 : { *(.text*) } }"))
	const link = "ld.lld-22 -T script -e main bare.o tally.o -o app"
	w.run(link)
	records, err := open(t, w.path("app")).Records(numbered(0, 4, 13))
	if len(records) != 6 {
		t.Errorf("Records = %v, %v; want 6 records", records, err)
	}
	w.run(link + " --gc-sections")
	_, err = open(t, w.path("app")).Records(numbered(0, 4, 11))
	checkError(t, err, profraw.ErrUnsupported, "address 0")
}

// idIn returns the build id in the output of a tool.
func idIn(t *testing.T, output string) profraw.BinaryID {
	t.Helper()
	id, err := hex.DecodeString(strings.ReplaceAll(uuid.FindString(output), "-", ""))
	check(t, err)
	return profraw.BinaryID(id)
}

var uuid = regexp.MustCompile(`[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}`)

func TestDSYM(t *testing.T) {
	w := newWorkshop(t)
	for arch, version := range map[string]string{"arm64": "-gdwarf-5", "x86_64": "-gdwarf-4"} {
		clang := "clang-22 -O1 -ffreestanding -c --target=" + arch + "-apple-macos13 "
		w.run(clang + "bare.c -o bare-" + arch)
		w.run(clang + ir + inDWARF + version + " tally.c -o tally-" + arch)
		w.run("ld64.lld-22 -platform_version macos 13 13 -arch " + arch + " bare-" + arch + " tally-" + arch + " -o " + arch)
		w.run("dsymutil-22 " + arch)
	}
	p := numbered(profraw.IR|profraw.DebugCorrelate, 8, 10)
	check(t, fileOf(p).WriteFile(w.path("raw"), nil))
	want := w.llvmText(inDWARF, "arm64.dSYM")
	checkCorrelated(t, open(t, w.path("arm64.dSYM")+"/"), fileOf(p), want)

	_, err := open(t, w.path("arm64")).Records(p)
	checkError(t, err, profraw.ErrUnsupported, "dsymutil")

	// A universal file has a program, and a UUID, for each machine.
	const inBundle = ".dSYM/Contents/Resources/DWARF/"
	check(t, os.Mkdir(w.path("symbols"), 0o777))
	w.run("llvm-lipo-22 -create arm64" + inBundle + "arm64 x86_64" + inBundle + "x86_64 -output symbols/both")
	for _, arch := range []string{"arm64", "x86_64"} {
		p.BinaryIDs = []profraw.BinaryID{idIn(t, w.run("llvm-dwarfdump-22 --uuid "+arch))}
		checkCorrelated(t, open(t, w.path("symbols")), fileOf(p), w.llvmText(inDWARF, arch+".dSYM"))
	}
}

func TestPE(t *testing.T) {
	for arch, pointerSize := range map[string]int{"x86_64": 8, "i686": 4} {
		t.Run(arch, func(t *testing.T) {
			w := newWorkshop(t)
			clang := "clang-22 -O1 -ffreestanding -c --target=" + arch + "-pc-windows-msvc "
			w.run(clang + "bare.c")
			w.run(clang + ir + inBinary + "tally.c")
			w.run("lld-link-22 /nodefaultlib /entry:main /subsystem:console /build-id bare.o tally.o /out:app.exe")
			p := asOnWindows(numbered(profraw.IR, pointerSize, 10))
			// The tool prints the first three fields of a GUID as numbers.
			id := []byte(idIn(t, w.run("llvm-readobj-22 --coff-debug-directory app.exe")))
			for _, field := range [][]byte{id[:4], id[4:6], id[6:8]} {
				slices.Reverse(field)
			}
			p.BinaryIDs = []profraw.BinaryID{profraw.BinaryID(id)}
			check(t, fileOf(p).WriteFile(w.path("raw"), nil))
			checkCorrelated(t, open(t, w.dir), readRaw(t, w.path("raw")), w.llvmText(inBinary, "app.exe"))
		})
	}
}
