//go:build linux && (amd64 || arm64)

package record_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// A recording is a stream of perf's records. This one counts the branches that a shell takes.
func Example() {
	cmd := exec.Command("sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
	recorder, err := record.Start(context.Background(), cmd, nil)
	if err != nil {
		log.Fatal(err)
	}
	var batch perf.Batch
	var sample perf.Sample
	var branches uint64
	for recorder.ReadBatch(&batch) == nil {
		for i := range batch.Len() {
			if batch.SideBand(i) == nil && batch.Sample(i, &sample) == nil {
				branches += uint64(len(sample.Branches)) * sample.Repeat
			}
		}
	}
	fmt.Println("the shell took branches:", branches > 0)
	fmt.Println("it failed:", recorder.Wait() != nil)
	// Output:
	// the shell took branches: true
	// it failed: false
}

// A Recorder is a source for package profgen, so this runs a program and writes its
// profile for clang's -fprofile-sample-use.
func ExampleStart() {
	ctx := context.Background()
	bin, err := elfload.Open("./app", nil)
	if err != nil {
		log.Fatal(err)
	}
	recorder, err := record.Start(ctx, exec.Command("./app", "training.txt"), nil)
	if err != nil {
		log.Fatal(err)
	}
	prof, _, err := profgen.Generate(ctx, bin, []profgen.Recording{{Name: "app", Source: recorder}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := recorder.Wait(); err != nil {
		log.Fatal(err)
	}
	err = pgokit.WriteFile(ctx, "app.prof", func(w io.Writer) error { return prof.Write(w, nil) })
	if err != nil {
		log.Fatal(err)
	}
}

// This records a running server for a minute, for 1% of its time.
func ExampleAttach() {
	ctx := context.Background()
	const server mmap.PID = 4711
	bin, err := elfload.Open(fmt.Sprintf("/proc/%d/exe", server), nil)
	if err != nil {
		log.Fatal(err)
	}
	recorder, err := record.Attach(ctx, []mmap.PID{server}, &record.Options{Overhead: 0.01, Duration: time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	prof, _, err := profgen.Generate(ctx, bin, []profgen.Recording{{Name: "server", Source: recorder}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprint(os.Stderr, recorder.Report())
	fmt.Println(prof.Len(), "functions")
}
