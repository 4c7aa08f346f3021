//go:build linux && (amd64 || arm64)

package record_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os/exec"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A small C++ program that adds up the areas of shapes, most of which are squares.
const demo = "../../examples/quickstart/testdata/demo"

// Run a program, and make its profile for clang's -fprofile-sample-use.
func Example() {
	ctx := context.Background()
	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Panic(err)
	}
	defer bin.Close()

	recorder, err := record.Start(ctx, exec.Command(demo), nil)
	if err != nil {
		log.Panic(err)
	}
	defer recorder.Stop()
	profile, _, err := profgen.Generate(ctx, bin, []profgen.Recording{{Name: "demo", Source: recorder}}, nil)
	if err != nil {
		log.Panic(err)
	}
	if err := recorder.Wait(); err != nil {
		log.Panic(err) // The program has failed.
	}

	// profile.WriteFile("demo.prof", nil) would save it. Its counts differ from run to run.
	square := profile.Function("_ZNK8geometry6Square4areaEj")
	circle := profile.Function("_ZNK8geometry6Circle4areaEj")
	fmt.Println("Square::area is called more often than Circle::area:", square.Head > circle.Head)
	// Output: Square::area is called more often than Circle::area: true
}

// Record a server that is already running, for a minute at most.
func ExampleAttach() {
	// This stands for the server. It waits for a request, runs the program, and exits.
	server := exec.Command("sh", "-c", "read request; exec "+demo)
	requests, err := server.StdinPipe()
	if err != nil {
		log.Panic(err)
	}
	if err := server.Start(); err != nil {
		log.Panic(err)
	}

	ctx, pid := context.Background(), mmap.PID(server.Process.Pid)
	recorder, err := record.Attach(ctx, []mmap.PID{pid}, &record.Options{Duration: time.Minute})
	if err != nil {
		log.Panic(err)
	}
	defer recorder.Stop()
	fmt.Fprintln(requests, "work")

	bin, err := elfload.Open(demo, nil)
	if err != nil {
		log.Panic(err)
	}
	defer bin.Close()
	profile, report, err := profgen.Generate(ctx, bin, []profgen.Recording{{Name: "server", Source: recorder}}, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("counted by", report.Method)
	fmt.Println("digitSum ran:", profile.Function("_ZN8geometry8digitSumIjEET_S1_") != nil)

	// A child of this process may be waited for only once the recording has ended.
	if err := server.Wait(); err != nil {
		log.Panic(err)
	}
	// Output:
	// counted by branches
	// digitSum ran: true
}

// A recording is a stream of perf's records. This counts the branches in the samples of a shell.
func ExampleRecorder_ReadBatch() {
	cmd := exec.Command("sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
	recorder, err := record.Start(context.Background(), cmd, nil)
	if err != nil {
		log.Panic(err)
	}
	defer recorder.Stop()

	var batch perf.Batch
	var sample perf.Sample
	var branches uint64
	for {
		err := recorder.ReadBatch(&batch)
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failure
			break
		}
		if err != nil {
			log.Panic(err)
		}
		for i := range batch.Len() {
			if batch.SideBand(i) == nil && batch.Sample(i, &sample) == nil {
				branches += uint64(len(sample.Branches)) * sample.Repeat
			}
		}
	}
	if err := recorder.Wait(); err != nil {
		log.Panic(err)
	}
	fmt.Println("the shell took branches:", branches > 0)
	// Output: the shell took branches: true
}
