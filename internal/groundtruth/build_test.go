package groundtruth_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/groundtruth"
	"github.com/pgokit/pgokit/internal/testenv"
)

// A build is a way to compile and link the programs in testdata.
type build struct {
	name      string
	cc, cxx   string
	flags     string
	emulated  bool
	ownedLibc bool // libc is part of the binary, and has no frame pointers
}

const (
	sysroot = "/usr/aarch64-linux-gnu"
	cross   = "--target=aarch64-linux-gnu -fuse-ld=lld "
	// Functions keep their frame pointers throughout, and their order.
	common     = "-O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer "
	clangFlags = common + "-mllvm -enable-shrink-wrap=false "
	gccFlags   = common + "-fno-shrink-wrap -fno-schedule-insns2 -fno-toplevel-reorder "
)

var builds = []build{
	{name: "x86-64 clang PIE", cc: "clang-22", cxx: "clang++-22", flags: clangFlags + "-pie -Wl,-z,now"},
	{name: "x86-64 gcc lazy", cc: "gcc", cxx: "g++", flags: gccFlags + "-no-pie"},
	{
		name: "x86-64 clang static", cc: "clang-22", cxx: "clang++-22", flags: clangFlags + "-static-pie",
		ownedLibc: true,
	},
	// qemu would log the loading of libstdc++ for many seconds. The unwinder is still in libgcc_s.
	{
		name: "arm64 clang PIE", cc: "clang-22", cxx: "clang++-22",
		flags: cross + clangFlags + "-pie -static-libstdc++", emulated: true,
	},
	{
		name: "arm64 clang static", cc: "clang-22", cxx: "clang++-22", flags: cross + clangFlags + "-static-pie",
		emulated: true, ownedLibc: true,
	},
}

// A run is a program's whole trace, and its binary.
type run struct {
	build
	*groundtruth.Trace
	bin *elfload.File
}

// trace builds and runs a program of testdata.
func (b build) trace(t *testing.T, source string) run {
	t.Helper()
	if runtime.GOOS != "linux" || !b.emulated && runtime.GOARCH != "amd64" {
		t.Skip("the programs are traced on Linux, and stepped only on x86-64")
	}
	if _, err := os.Stat(filepath.Join(sysroot, "lib/libstdc++.so.6")); b.emulated && errors.Is(err, os.ErrNotExist) {
		testenv.Missing(t, "libstdc++ for arm64")
	}
	compiler, path := b.cc, filepath.Join(t.TempDir(), "app")
	if filepath.Ext(source) == ".cpp" {
		compiler = b.cxx
	}
	testenv.Run(t, compiler, append(strings.Fields(b.flags), filepath.Join("testdata", source), "-o", path)...)

	r := run{build: b}
	var err error
	if b.emulated {
		r.Trace, err = groundtruth.Emulate(testenv.Tool(t, "qemu-aarch64"), sysroot, path)
	} else {
		r.Trace, err = groundtruth.Step(path)
	}
	if err != nil {
		t.Fatalf("tracing %s: %v", source, err)
	}
	r.bin, err = elfload.Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(r.bin.Err(), r.bin.Close()); err != nil {
			t.Error(err)
		}
	})
	return r
}
