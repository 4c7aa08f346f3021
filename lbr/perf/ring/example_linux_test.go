package ring_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/perf/ring"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A small C++ program that adds up the areas of shapes.
const demo = "../../../examples/quickstart/testdata/demo"

// Sample a running process until it exits, and make its profile for clang's -fprofile-sample-use.
func Example() {
	// This stands for a server. It waits for a request, runs the program, and exits.
	server := exec.Command("sh", "-c", "read request; exec "+demo)
	requests, err := server.StdinPipe()
	if err != nil {
		log.Panic(err)
	}
	if err := server.Start(); err != nil {
		log.Panic(err)
	}

	source, err := ring.Open(&unix.PerfEventAttr{
		Type:   unix.PERF_TYPE_SOFTWARE,
		Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Sample: 1000, // samples a second
		Bits:   unix.PerfBitFreq | unix.PerfBitExcludeKernel,
	}, mmap.PID(server.Process.Pid), nil)
	if err != nil {
		log.Panic(err)
	}
	defer source.Close()
	fmt.Fprintln(requests, "work")

	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Panic(err)
	}
	defer bin.Close()
	recordings := []profgen.Recording{{Name: "server", Source: source}}
	profile, report, err := profgen.Generate(context.Background(), bin, recordings, nil)
	if err != nil {
		log.Panic(err)
	}
	if err := server.Wait(); err != nil {
		log.Panic(err)
	}

	// profile.WriteFile("demo.prof", nil) would save it. Its counts differ from run to run.
	fmt.Println("counted by", report.Method)
	fmt.Println("digitSum ran:", profile.Function("_ZN8geometry8digitSumIjEET_S1_") != nil)
	// Output:
	// counted by addresses
	// digitSum ran: true
}

// Read the samples of a busy shell, and stop sampling once there are enough.
func ExampleReader_ReadBatch() {
	ctx, kill := context.WithCancel(context.Background())
	shell := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
	defer kill()
	if err := shell.Start(); err != nil {
		log.Panic(err)
	}
	source, err := ring.Open(&unix.PerfEventAttr{
		Type:   unix.PERF_TYPE_SOFTWARE,
		Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Sample: 1000, // samples a second
		Bits:   unix.PerfBitFreq | unix.PerfBitExcludeKernel,
	}, mmap.PID(shell.Process.Pid), nil)
	if err != nil {
		log.Panic(err)
	}
	defer source.Close()

	var batch perf.Batch
	var sample perf.Sample
	var addresses []mmap.Addr
	for len(addresses) < 20 {
		if err := source.ReadBatch(&batch); err != nil {
			log.Panic(err) // It is io.EOF if the shell has exited.
		}
		for i := range batch.Len() {
			if batch.SideBand(i) == nil && batch.Sample(i, &sample) == nil {
				addresses = append(addresses, mmap.Addr(sample.IP))
			}
		}
	}
	fmt.Println("the samples are of the shell:", sample.PID == mmap.PID(shell.Process.Pid))
	kill()
	fmt.Println(shell.Wait())
	// Output:
	// the samples are of the shell: true
	// signal: killed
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
