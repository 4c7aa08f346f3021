package elfload_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

var otherBinary = flag.String("binary", "", "a binary of your own to compare with LLVM's tools, and to benchmark")

// checkFrames compares frames with llvm-symbolizer's JSON, and returns the
// greatest number at one address.
func checkFrames(t *testing.T, f *elfload.File, answers io.Reader) (depth int) {
	t.Helper()
	m := mismatches{t: t}
	for d := json.NewDecoder(answers); d.More(); {
		var answer struct {
			Address string
			Symbol  []struct {
				FunctionName, FileName string
				Line, StartLine        int
				Discriminator          uint32
			}
		}
		if err := d.Decode(&answer); err != nil {
			t.Fatal(err)
		}
		var want []elfload.Frame
		for _, s := range slices.Backward(answer.Symbol) {
			if s.FunctionName == "" {
				break
			}
			want = append(want, elfload.Frame{
				Func: s.FunctionName, File: s.FileName, Line: s.Line, StartLine: s.StartLine,
				Discriminator: s.Discriminator,
			})
		}
		vaddr, _ := strconv.ParseUint(answer.Address, 0, 64)
		if got := framesAt(t, f, vaddr); !slices.Equal(got, want) {
			m.errorf("AppendFrames(%#x)\n got %+v\nwant %+v", vaddr, got, want)
		}
		depth = max(depth, len(want))
	}
	return depth
}

// symbolize returns llvm-symbolizer's answers at up to limit of f's instructions.
func symbolize(t *testing.T, f *elfload.File, debugFile string, limit int) io.Reader {
	t.Helper()
	// Without symbols, the symbolizer names functions as DWARF does.
	dwarf := filepath.Join(t.TempDir(), "dwarf")
	testenv.Run(t, "llvm-objcopy-22", "--only-keep-debug", debugFile, dwarf)
	testenv.Run(t, "llvm-objcopy-22", "-R", ".symtab", "-R", ".strtab", "-R", ".rel*", "-R", ".note.gnu.build-id",
		dwarf)
	var addrs bytes.Buffer
	insts := slices.Collect(f.Insts(0, everything))
	for i := 0; i < len(insts); i += len(insts)/limit + 1 {
		fmt.Fprintf(&addrs, "%#x\n", insts[i].Addr)
	}
	cmd := exec.Command(testenv.Tool(t, "llvm-symbolizer-22"), "--output-style=JSON", "--no-demangle", "--obj="+dwarf,
		"--dwp="+f.Name()+".dwp")
	cmd.Stdin = &addrs
	answers, _ := testenv.RunCmd(t, cmd)
	return strings.NewReader(answers)
}

// checkFixtureFrames compares with what llvm-symbolizer said of a fixture.
func checkFixtureFrames(t *testing.T, f *elfload.File, name string) {
	t.Helper()
	answers, err := gzip.NewReader(bytes.NewReader(testenv.ReadFile(t, fixture(name+".frames.gz"))))
	if err != nil {
		t.Fatal(err)
	}
	if depth := checkFrames(t, f, answers); depth < 3 {
		t.Errorf("at most %d frames at an address, want 3", depth)
	}
}

func TestFramesOfFixtures(t *testing.T) {
	for _, name := range []string{"app", "app-gcc", "app-arm64"} {
		t.Run(name, func(t *testing.T) { checkFixtureFrames(t, open(t, fixture(name), nil), name) })
	}
}

func TestFramesOfCompilers(t *testing.T) {
	const (
		small   = " -O2 -g -fno-exceptions -nostdlib -static-pie app.cpp util.cpp -o out"
		objects = " -O2 -g -fno-exceptions -fPIE -c app.cpp util.cpp"
		link    = "clang++-22 -fuse-ld=lld -nostdlib -static-pie app.o util.o -o out"
		library = " -O2 -g library.cpp util.cpp -o out"
	)
	beyondStdlib := regexp.MustCompile("split|package|offsets|64-bit")
	for name, commands := range map[string][]string{
		"clang": {
			"clang++-22 -fuse-ld=lld -fdebug-info-for-profiling -gz=zstd -ffunction-sections -Wl,--icf=all" + library,
		},
		"clang 14, DWARF 4":       {"clang++-14 -gdwarf-4 -ffunction-sections -Wl,--gc-sections" + small},
		"clang, DWARF 2":          {"clang++-22 -gdwarf-2" + small},
		"clang, 64-bit DWARF":     {"clang++-22 -fuse-ld=lld -gdwarf64 -gdwarf-aranges" + small},
		"clang, lines only":       {"clang++-22 -fuse-ld=lld" + small + " -gline-tables-only"},
		"clang, LTO":              {"clang++-22 -fuse-ld=lld -flto -fdebug-types-section" + small},
		"clang, block sections":   {"clang++-22 -fuse-ld=lld -fbasic-block-sections=all" + small},
		"clang, address offsets":  {"clang++-22 -fuse-ld=lld -mllvm -minimize-addr-in-v5=Form" + small},
		"clang, split 4":          {"clang++-22 -gdwarf-4 -gsplit-dwarf" + objects, link},
		"clang, split in objects": {"clang++-22 -gsplit-dwarf=single -gz=zlib" + objects, link},
		"clang, package 4": {
			"clang++-22 -gdwarf-4 -gsplit-dwarf" + objects, link, "llvm-dwp-22 -e out -o out.dwp",
			"rm app.dwo util.dwo",
		},
		"clang, package 5": {
			"clang++-22 -gsplit-dwarf" + objects, link, "llvm-dwp-22 -e out -o out.dwp", "rm app.dwo util.dwo",
		},
		"GCC, LTO":              {"g++ -flto -gz=zlib" + library},
		"GCC, .zdebug":          {"g++ -gz=zlib-gnu" + small},
		"GCC, split 4":          {"g++ -gdwarf-4 -gsplit-dwarf" + objects, link},
		"GCC, split 5":          {"g++ -gsplit-dwarf" + objects, link},
		"GCC, split with types": {"g++ -gsplit-dwarf -fdebug-types-section" + objects, link},
		"GCC, package 4": {
			"g++ -gdwarf-4 -gsplit-dwarf" + objects, link, "dwp app.dwo util.dwo -o out.dwp", "rm app.dwo util.dwo",
		},
		"rustc": {"rustc -O -g app.rs -o out"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := build(t, commands...)
			f := open(t, path, nil)
			if name == "GCC, .zdebug" { // which LLVM no longer reads
				testenv.Run(t, "objcopy", "--decompress-debug-sections", path, path+".plain")
				path += ".plain"
			}
			if depth := checkFrames(t, f, symbolize(t, f, path, 10_000)); depth < 3 {
				t.Errorf("at most %d frames at an address, want 3", depth)
			}
			if !beyondStdlib.MatchString(name) {
				checkFuncs(t, f, path)
			}
		})
	}
}

func TestOtherBinary(t *testing.T) {
	if *otherBinary == "" {
		t.Skip("no -binary")
	}
	f := open(t, *otherBinary, nil)
	t.Run("instructions", func(t *testing.T) { checkInsts(t, f, objdump(t, f.Name())) })
	t.Run("frames", func(t *testing.T) {
		if err := f.CheckDebugInfo(); err != nil {
			t.Skip(err)
		}
		files := f.FilesRead()
		checkFrames(t, f, symbolize(t, f, files[len(files)-1], 200_000))
	})
	if f.HasProbes() {
		t.Run("probes", func(t *testing.T) { checkProbes(t, f, showProbes(t, f.Name())) })
	}
}

// The linker points the debug information of discarded code at address 0,
// from where a large function reaches over the code that was kept.
func TestDiscardedCode(t *testing.T) {
	src := testenv.WriteFile(t, "start.c", []byte("extern volatile int v;\n\nvoid _start(void) { v = 1; }\n"))
	big := testenv.WriteFile(t, "big.c", []byte(`volatile int v;
static inline void step(void) { v++; }
#define TEN(x) x x x x x x x x x x
void discarded(void) { TEN(TEN(TEN(step(); v--;))) }
`))
	for _, flags := range []string{"-fuse-ld=lld", "-fuse-ld=bfd -gdwarf-4", "-fuse-ld=gold"} {
		const compile = "clang-22 -O2 -g -nostdlib -fPIE -pie -ffunction-sections -Wl,--gc-sections -o out "
		f := open(t, build(t, compile+big+" "+src+" "+flags), nil)
		want := []elfload.Frame{{Func: "_start", File: src, Line: 3, StartLine: 3}}
		if got := framesAt(t, f, symbol(t, f, "_start").Addr); !slices.Equal(got, want) {
			t.Errorf("%s: got %+v, want %+v", flags, got, want)
		}
		if funcs := allFuncs(t, f); len(funcs) != 1 {
			t.Errorf("%s: got %d functions, want 1", flags, len(funcs))
		}
	}
}

func TestSupplementaryFile(t *testing.T) {
	const compile = "g++ -O2 -g -fno-exceptions -nostdlib -static-pie app.cpp util.cpp -o out"
	for _, flags := range []string{"", "--dwarf-5"} {
		path := build(t, compile, "cp out other", "cp out whole", "dwz -m common "+flags+" out other")
		dir := filepath.Dir(path)
		f := open(t, path, nil)
		checkFrames(t, f, symbolize(t, f, filepath.Join(dir, "whole"), 1000))
		if got, want := f.FilesRead(), []string{path, filepath.Join(dir, "common")}; !slices.Equal(got, want) {
			t.Errorf("FilesRead() = %q, want %q", got, want)
		}
		path = testenv.WriteFile(t, "alone", testenv.ReadFile(t, path))
		if err := os.Remove(filepath.Join(dir, "common")); err != nil {
			t.Fatal(err)
		}
		_, err := open(t, path, nil).FuncsNamed("work")
		wantError(t, err, elfload.ErrNoDebugInfo, "supplementary file common is missing")
	}
}

func TestLineOffset(t *testing.T) {
	for _, tt := range []struct {
		line, start int
		want        uint32
	}{{12, 10, 2}, {0, 10, 65526}, {70000, 1, 4463}} {
		if got := (elfload.Frame{Line: tt.line, StartLine: tt.start}).LineOffset(); got != tt.want {
			t.Errorf("LineOffset of line %d from %d = %d, want %d", tt.line, tt.start, got, tt.want)
		}
	}
}
