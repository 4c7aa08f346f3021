package profgen_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/sampleprof/profgen"
)

func ExampleGenerateKernel() {
	// As perf script --show-mmap-events -F ip prints a recording.
	const text = `PERF_RECORD_MMAP -1/0: [0xffffffff9da011c0(0x1000000) @ 0xffffffff9da011c0]: x [kernel.kallsyms]_text
PERF_RECORD_MMAP -1/0: [0xffffffffc0483000(0x5000) @ 0]: x [toy_disk]
 ffffffff9da011c4
 ffffffffc0483000
 ffffffffc0487000
`
	tree, err := profgen.OpenDir("../../elfload/testdata/modules/x86_64", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer tree.Close()

	recordings := []profgen.Recording{{Name: "perf.txt", Reader: strings.NewReader(text)}}
	opts := &profgen.Options{Count: profgen.CountOptions{Find: tree.FindKernel}}
	profile, report, err := profgen.GenerateKernel(context.Background(), nil, recordings, opts)
	if err != nil {
		fmt.Println(err)
		return
	}
	// profile.WriteFile("kernel.prof", nil) would give CLANG_AUTOFDO_PROFILE its file.
	for f := range profile.Functions() {
		fmt.Println(f.Name())
	}
	fmt.Println(report.Used, "used,", report.DroppedFor(profgen.Unplaced), "past the module's code")
	// Unordered output:
	// kernel_copy
	// toy_control
	// 2 used, 1 past the module's code
}
