package elfload_test

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/internal/testenv"
)

const forARM64 = " --target=aarch64-linux-gnu"

// A listing is a compiler's assembly, and the binary that is made of it.
type listing struct {
	*elfload.File
	text string
	// labels has the address of each label in code. The binary has none of them.
	labels map[string]uint64
}

// compile runs a command that writes out.s, and links that with some flags.
func compile(t *testing.T, command, linkFlags string) *listing {
	t.Helper()
	driver := "clang-22 -nostdlib -fuse-ld=lld"
	if strings.HasPrefix(command, "g") {
		driver = "gcc -nostdlib"
	}
	if strings.Contains(command, forARM64) {
		driver += forARM64
	}
	link := driver + " out.o -Wl,--unresolved-symbols=ignore-all,-e,0 " + linkFlags
	path := build(t,
		command+" -o out.s",
		"sed -i s/\\.Ltmp/.Lplace/g out.s", // The assembler makes labels of that name too.
		driver+" -c -Wa,-L out.s",
		link+" -Wl,--discard-none -o labelled",
		link+" -Wl,--discard-locals -o out")
	l := &listing{File: open(t, path, nil), text: string(testenv.ReadFile(t, path+".s")), labels: map[string]uint64{}}
	labelled, err := elf.Open(filepath.Join(filepath.Dir(path), "labelled"))
	if err != nil {
		t.Fatal(err)
	}
	defer labelled.Close()
	symbols, err := labelled.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range symbols {
		if int(s.Section) < len(labelled.Sections) && labelled.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0 {
			l.labels[s.Name] = s.Value
		}
	}
	return l
}

// functions returns the parts of each function by the symbols, the entry first.
func functions(f *elfload.File) map[string][]elfload.Span {
	parts := map[string][]elfload.Span{}
	for sym := range f.SymbolsIn(0, everything) {
		name, at := symname.Whole(sym.Name), 0
		if name != sym.Name {
			at = len(parts[name])
		}
		if sym.Size > 0 {
			parts[name] = slices.Insert(parts[name], at, elfload.Span{Start: sym.Addr, End: sym.Addr + sym.Size})
		}
	}
	return parts
}

var (
	listedTable = regexp.MustCompile(`(?m)^\S+:.*\n(\t\.(byte|hword|word|long|quad|xword)\t(0\b|\(?\.L|\w+\.__part).*\n){2,}`)
	listedEntry = regexp.MustCompile(`(?m)^\t\S+\t\(?([\w.]+)`)
	// A label that no instruction follows is that of a case that cannot happen.
	emptyBlock = regexp.MustCompile(`(?m)^([\w.]+):.*\n(\s*(#|//|\.cfi_|\.L\w+:).*\n)*(\.Lfunc_end|\t\.(size|text|section))`)
)

// tables returns the distinct targets of each table of labels in the assembly.
func (l *listing) tables() map[string]bool {
	isEmpty := map[string]bool{}
	for _, match := range emptyBlock.FindAllStringSubmatch(l.text, -1) {
		isEmpty[match[1]] = true
	}
	tables := map[string]bool{}
	for _, table := range listedTable.FindAllString(l.text, -1) {
		var targets []uint64
		for _, match := range listedEntry.FindAllStringSubmatch(table, -1) {
			if vaddr, ok := l.labels[match[1]]; ok && !isEmpty[match[1]] {
				targets = append(targets, vaddr)
			}
		}
		slices.Sort(targets)
		if len(targets) > 0 {
			tables[fmt.Sprintf("%x", slices.Compact(targets))] = true
		}
	}
	return tables
}

func TestJumpTablesAreTheCompilers(t *testing.T) {
	for _, tt := range []struct{ command, link string }{
		{"clang-22 -S switches.c -O0 -fPIE", "-pie"},
		{"clang-22 -S switches.c -O0 -fno-pic", "-static"},
		{"clang-22 -S switches.c -O2 -fPIE -fcf-protection", "-pie"},
		{"clang-22 -S switches.c -O3 -fno-pic", "-static"},
		{"clang-22 -S switches.c -O2 -fPIE -fbasic-block-sections=all", "-pie"},
		{"clang-22 -S switches.c -O0 -fPIE" + forARM64, "-pie"},
		{"clang-22 -S switches.c -O2 -fPIE -mbranch-protection=standard" + forARM64, "-pie"},
		{"clang-22 -S switches.c -O2 -fno-pic" + forARM64, "-static -Wl,--no-relax"},
		{"gcc -S switches.c -O0 -fPIE", "-pie"},
		{"gcc -S switches.c -O0 -fno-pic", "-static"},
		{"gcc -S switches.c -O1 -fno-pic", "-static"},
		{"gcc -S switches.c -O2 -fPIE -fcf-protection -mcet-switch", "-pie"},
		{"gcc -S switches.c -O3 -fno-pic", "-static"},
		{"rustc switches.rs --crate-type=lib --emit=asm -Copt-level=0", "-shared"},
		{"rustc switches.rs --crate-type=lib --emit=asm -Copt-level=3", "-shared"},
	} {
		t.Run(tt.command, func(t *testing.T) {
			t.Parallel()
			l := compile(t, tt.command, tt.link)
			got := map[string]bool{}
			for name, spans := range functions(l.File) {
				tables := maps.Collect(l.JumpTables(spans))
				for _, targets := range tables {
					got[fmt.Sprintf("%x", targets)] = true
				}
				for i := range l.Insts(spans[0].Start, spans[0].End) {
					mayTailCall := name == "dispatch" || name == "forward" || strings.HasPrefix(tt.command, "rustc")
					if i.Kind == elfload.IndirectJump && tables[i.Addr] == nil && !mayTailCall {
						t.Errorf("the jump at %#x in %s has no table", i.Addr, name)
					}
				}
			}
			if diff := cmp.Diff(l.tables(), got); diff != "" || len(got) == 0 {
				t.Errorf("%d tables (-want +got):\n%s", len(got), diff)
			}
		})
	}
}

// listedSite matches the start, the end and the pad of a call site.
var listedSite = regexp.MustCompile(`\.uleb128 (\S+)-\S+.*\n\t\.uleb128 (\S+)-(\S+).*\n\t\.uleb128 (\S+)-`)

func TestLandingPadsAreTheCompilers(t *testing.T) {
	for _, tt := range []struct{ command, link string }{
		{"clang++-22 -S throws.cpp -O0 -fPIC", "-shared"},
		{"clang++-22 -S throws.cpp -O2 -fPIC" + forARM64, "-shared"},
		{"clang++-22 -S throws.cpp -O2 -fPIC -fbasic-block-sections=all", "-shared"},
		{"clang++-22 -S throws.cpp -O2 -fno-pic -fbasic-block-sections=all", "-static"},
		{"clang++-22 -S throws.cpp -O2 -fPIC -fsplit-machine-functions -mllvm -mfs-split-ehcode", "-shared"},
		{"g++ -S throws.cpp -O2 -fPIC", "-shared"},
		{"rustc switches.rs --crate-type=lib --emit=asm -Copt-level=2", "-shared"},
	} {
		t.Run(tt.command, func(t *testing.T) {
			t.Parallel()
			l := compile(t, tt.command, tt.link)
			want, got := map[uint64]uint64{}, map[uint64]uint64{}
			for _, site := range listedSite.FindAllStringSubmatch(l.text, -1) {
				for i := range l.Insts(l.labels[site[1]], l.labels[site[2]]) {
					if site[1] == site[3] && l.IsCall(i.Addr) {
						want[i.Addr] = l.labels[site[4]]
					}
				}
			}
			for i := range l.Insts(0, everything) {
				if pad, ok := l.LandingPad(i.Addr); ok {
					got[i.Addr] = pad
				}
			}
			if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
				t.Errorf("%d landing pads (-want +got):\n%s", len(got), diff)
			}
		})
	}
}

// firstCall returns the address of the first call in a symbol.
func firstCall(t *testing.T, f *elfload.File, sym elfload.Symbol) uint64 {
	t.Helper()
	for i := range f.Insts(sym.Addr, sym.Addr+sym.Size) {
		if f.IsCall(i.Addr) {
			return i.Addr
		}
	}
	t.Fatalf("%s has no call", sym.Name)
	return 0
}

// checkCallers holds the first call of each function named dies* or lives* to that name.
func checkCallers(t *testing.T, f *elfload.File, callers []elfload.Symbol) {
	t.Helper()
	checked := 0
	for _, sym := range callers {
		want := strings.HasPrefix(sym.Name, "dies")
		if sym.Size == 0 || !want && !strings.HasPrefix(sym.Name, "lives") {
			continue
		}
		checked++
		if got := f.NeverReturns(firstCall(t, f, sym)); got != want {
			t.Errorf("NeverReturns(the call in %s) = %t", sym.Name, got)
		}
	}
	if checked == 0 {
		t.Error("there are no callers")
	}
}

func TestCallsThatNeverReturn(t *testing.T) {
	for _, command := range []string{
		"clang++-22 -O0 -fuse-ld=lld",
		"clang++-22 -O2 -fuse-ld=lld -s",
		"clang++-22 -O2 -fuse-ld=lld -fno-plt -fsplit-machine-functions -mllvm -mfs-split-ehcode",
		"clang++-22 -O2 -fuse-ld=lld -mbranch-protection=standard -Wl,-z,pac-plt" + forARM64,
		"clang++-22 -O2 -fuse-ld=lld -fno-plt" + forARM64,
		"g++ -O2 -fno-reorder-blocks-and-partition -fcf-protection -Wl,-z,ibtplt",
		"g++ -O2 -fno-plt",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			f := open(t, build(t, command+" -fPIC -shared -nostdlib endings.cpp -o out"), nil)
			checkCallers(t, f, slices.Collect(f.SymbolsIn(0, everything)))
		})
	}
}

func TestFlowInGo(t *testing.T) {
	for _, goarch := range []string{"amd64", "arm64"} {
		t.Run(goarch, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "out")
			cmd := exec.Command(testenv.Tool(t, "go"), "build", "-gcflags=-S", "-ldflags=-w", "-o", path, "./testdata/goswitch")
			cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+goarch, "CGO_ENABLED=0")
			_, text := testenv.RunCmd(t, cmd)
			f := open(t, path, nil)
			pick := symbol(t, f, "main.pick")

			var want []uint64
			for _, match := range regexp.MustCompile(`t=R_ADDR main\.pick\+(\d+)`).FindAllStringSubmatch(text, -1) {
				offset, _ := strconv.ParseUint(match[1], 10, 64)
				want = append(want, pick.Addr+offset)
			}
			slices.Sort(want)
			got := slices.Collect(maps.Values(maps.Collect(f.JumpTables(functions(f)[pick.Name]))))
			if diff := cmp.Diff([][]uint64{slices.Compact(want)}, got); diff != "" {
				t.Errorf("JumpTables(pick) (-want +got):\n%s", diff)
			}

			neverReturns := map[string]bool{}
			for i := range f.Insts(0, everything) {
				if i.Kind == elfload.Call {
					callee, _ := f.SymbolAt(i.Target)
					neverReturns[strings.TrimSuffix(callee.Name, ".abi0")] = f.NeverReturns(i.Addr)
				}
			}
			for name, want := range map[string]bool{
				"main.fail": true, "runtime.throw": true, "runtime.panicdivide": true,
				"main.pick": false, "runtime.morestack_noctxt": false, "runtime.mcall": false,
				"runtime.systemstack": false, "runtime.gopark": false,
			} {
				if got, isCalled := neverReturns[name]; got != want || !isCalled {
					t.Errorf("NeverReturns(a call of %s) = %t; it is called: %t", name, got, isCalled)
				}
			}
		})
	}
}
