package propeller_test

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

// rebuild compiles the sources in testdata with a profile, and with the flags of make.sh.
// A warning of the linker fails the test.
func rebuild(t *testing.T, r result, compiler, flags string) *elfload.File {
	t.Helper()
	dir := t.TempDir()
	if err := errors.Join(os.CopyFS(dir, os.DirFS("testdata/src")), r.WriteDir(dir)); err != nil {
		t.Fatal(err)
	}
	testenv.Tool(t, "ld.lld-22")
	cmd := exec.Command(testenv.Tool(t, compiler), strings.Fields(flags+" -O2 -ffunction-sections -fuse-ld=lld -o out"+
		" -fbasic-block-address-map -fbasic-block-sections=list=cc_profile.txt"+
		" -Wl,--symbol-ordering-file=ld_profile.txt,--fatal-warnings")...)
	cmd.Dir = dir
	testenv.RunCmd(t, cmd)
	return simulate.Open(t, filepath.Join(dir, "out"))
}

// checkObeyed fails unless a rebuilt binary is laid out as its profile says, and in no other way.
func checkObeyed(t *testing.T, r result, bin *elfload.File) {
	t.Helper()
	want, got := r.blocks(), map[string]string{}
	for m, err := range bin.BlockMaps() {
		if err != nil {
			t.Fatal(err)
		}
		var ids []string
		for _, b := range m.Ranges[0].Blocks {
			ids = append(ids, fmt.Sprint(b.ID))
		}
		entry := m.Ranges[0].Span.Start
		unit, _ := bin.UnitName(entry)
		isListed := false // under any of its names
		for sym := range bin.SymbolsIn(entry, entry+1) {
			name := sym.Name
			if want[name] == "" {
				name = strings.TrimPrefix(unit, "./") + ":" + name
			}
			if want[name] != "" {
				got[name] = strings.Join(ids, " ")
				isListed = true
			}
			// On AArch64, blocks are added at the end for the conditional jumps to the cold part.
			if bin.Machine() == elf.EM_AARCH64 && strings.HasPrefix(got[name], want[name]+" ") {
				got[name] = want[name]
			}
		}
		if len(m.Ranges) > 2 || len(m.Ranges) > 1 && !isListed {
			t.Errorf("the function at %#x is in %d parts", entry, len(m.Ranges))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the blocks (-profile +binary):\n%s", diff)
	}
	var addresses []uint64
	for name := range strings.FieldsSeq(r.order) {
		sym, _ := bin.Symbol(name)
		addresses = append(addresses, sym.Addr)
	}
	if !slices.IsSorted(addresses) {
		t.Errorf("the symbols of this order are at %#x:\n%s", addresses, r.order)
	}
}

func TestClangObeys(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the fixtures run on x86-64 Linux")
	}
	for _, tt := range []struct {
		fixture, compiler, flags string
		status                   int
	}{
		{"app", "clang-22", "-nostdlib -static -g ./app.c other.c", 62},
		{"app-again", "clang-22", "-nostdlib -static -g app.c other.c", 62},
		{"app-folded", "clang-22", "-nostdlib -static -g -Wl,--icf=all app.c other.c", 62},
		{"throws", "clang++-22", "throws.cpp", 48},
	} {
		t.Run(tt.fixture, func(t *testing.T) {
			counts, bin := fixture(t, tt.fixture)
			r := layOut(t, counts, bin)
			rebuilt := rebuild(t, r, tt.compiler, tt.flags)
			checkObeyed(t, r, rebuilt)
			run := exec.Command(rebuilt.Name())
			if err := run.Run(); run.ProcessState.ExitCode() != tt.status {
				t.Errorf("the rebuilt program ended with %v, want status %d", err, tt.status)
			}
		})
	}
}

// On AArch64 the compiler does not split off the targets of a jump table.
func TestClangObeysOnAArch64(t *testing.T) {
	bin := simulate.Open(t, "testdata/app-arm64")
	choose, _ := bin.Symbol("choose")
	counts := new(lbr.Counts)
	for inst := range bin.Insts(choose.Addr, choose.Addr+choose.Size) {
		if inst.Kind == elfload.IndirectJump {
			counts.AddRange(nil, lbr.Range{Start: choose.Addr, End: inst.Addr}, 100)
			counts.AddBranch(nil, lbr.Branch{From: inst.Addr, To: inst.Addr + 4}, 100)
		}
	}
	r := layOut(t, counts, bin)
	const entryAndTable, cases = 2, 6
	if got := strings.Fields(r.blocks()["choose"]); len(got) != entryAndTable+cases {
		t.Errorf("the blocks of choose are %v, want all but the default", got)
	}
	checkObeyed(t, r, rebuild(t, r, "clang-22", "--target=aarch64-linux-gnu -mllvm -aarch64-min-jump-table-entries=4 -nostdlib -static -g app.c other.c"))
}
