package mmap_test

import (
	"debug/elf"
	"debug/gosym"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/mmap"
)

func openELF(t *testing.T, path string) *elf.File {
	t.Helper()
	f := must(elf.Open(path))
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func needProc(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc/PID/maps")
	}
}

func TestOwnProcess(t *testing.T) {
	needProc(t)
	path := must(os.Executable())
	f := openELF(t, path)
	// Test binaries have no symbol table, but they do have Go's own.
	lines := gosym.NewLineTable(must(f.Section(".gopclntab").Data()), f.Section(".text").Addr)
	space := must(mmap.ReadMapsFile("/proc/self/maps", nil))
	translator := must(mmap.Bind(space, mmap.File{Path: path}, must(mmap.NewImageFromELF(f))))

	vaddr, ok := translator.Vaddr(mmap.Addr(reflect.ValueOf(TestOwnProcess).Pointer()))
	fn := must(gosym.NewTable(nil, lines)).PCToFunc(uint64(vaddr))
	if !ok || fn == nil || fn.BaseName() != t.Name() || fn.Entry != uint64(vaddr) {
		t.Errorf("%s is at %#x, %v, which is in %+v", t.Name(), vaddr, ok, fn)
	}
}

func TestLiveProcess(t *testing.T) {
	needProc(t)
	for _, flags := range []string{
		"-fuse-ld=bfd -pie",
		"-fuse-ld=bfd -no-pie -Wl,-z,noseparate-code",
		"-fuse-ld=bfd -shared",
		"-fuse-ld=lld -no-pie",
		"-fuse-ld=lld -pie -Wl,-z,max-page-size=65536",
		"-fuse-ld=lld -shared -Wl,--image-base=0x30000000",
	} {
		t.Run(flags, func(t *testing.T) {
			binary, program := buildLive(t, strings.Fields(flags))
			f := openELF(t, binary)
			symbols := must(f.Symbols())
			probe := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "probe" })
			want := mmap.Vaddr(symbols[probe].Value)

			for _, args := range [][]string{nil, {"move"}} {
				maps, _ := testenv.RunCmd(t, exec.Command(program, args...))
				var addr mmap.Addr
				must(fmt.Sscanf(maps, "# %v\n", &addr))
				space := must(mmap.ReadMaps(strings.NewReader(maps), nil))
				translator := must(mmap.Bind(space, mmap.File{Path: binary}, must(mmap.NewImageFromELF(f))))
				checkBothWays(t, translator, addr, want)
			}
		})
	}
}

// buildLive returns the binary that holds testdata/live.c, and a program that runs it.
func buildLive(t *testing.T, flags []string) (binary, program string) {
	t.Helper()
	binary = filepath.Join(t.TempDir(), "a [live] one")
	flags = append(flags, "-fPIC", "testdata/live.c", "-o", binary)
	if !slices.Contains(flags, "-shared") {
		testenv.Run(t, "clang-22", append(flags, "testdata/main.c")...)
		return binary, binary
	}
	program = filepath.Join(t.TempDir(), "main")
	testenv.Run(t, "clang-22", flags...)
	testenv.Run(t, "clang-22", "testdata/main.c", binary, "-o", program)
	return binary, program
}
