package ring_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/perf/ring"
	"github.com/pgokit/pgokit/mmap"
)

// This samples a shell until it exits.
func Example() {
	cmd := exec.Command("sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done")
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	source, err := ring.Open(&unix.PerfEventAttr{
		Type:   unix.PERF_TYPE_SOFTWARE,
		Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Sample: 1000, // a second
		Bits:   unix.PerfBitFreq | unix.PerfBitExcludeKernel,
	}, mmap.PID(cmd.Process.Pid), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer source.Close()

	var batch perf.Batch
	var sample perf.Sample
	for source.ReadBatch(&batch) == nil {
		for i := range batch.Len() {
			if batch.SideBand(i) == nil && batch.Sample(i, &sample) == nil {
				fmt.Printf("thread %d was at %#x\n", sample.TID, sample.IP)
			}
		}
	}
	fmt.Println("the shell failed:", cmd.Wait() != nil)
}

// An agent can tell why it gets no samples.
func ExampleOpen() {
	const pid = math.MaxInt32 // No process has this id.
	source, err := ring.Open(&unix.PerfEventAttr{
		Type:               unix.PERF_TYPE_HARDWARE,
		Config:             unix.PERF_COUNT_HW_CPU_CYCLES,
		Sample:             1_000_003,
		Bits:               unix.PerfBitExcludeKernel,
		Branch_sample_type: unix.PERF_SAMPLE_BRANCH_ANY,
	}, pid, nil)
	switch {
	case err == nil:
		defer source.Close()
	case errors.Is(err, fs.ErrNotExist):
		fmt.Println("the process is gone")
	case errors.Is(err, perf.ErrUnsupported), errors.Is(err, fs.ErrPermission):
		fmt.Println("try package record")
	default:
		fmt.Println(err)
	}
	// Output: the process is gone
}
