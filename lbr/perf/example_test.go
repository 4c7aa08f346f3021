package perf_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// Read a recording one record at a time. For a file, use [perf.Open].
func Example() {
	const text = `
PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 08:04 195 35]: r-xp /bin/app
    7            4005dc 0x4005c8/0x4005dc/P/-/-/0  0x40062f/0x4005b0/P/-/-/0
`
	r, err := perf.NewReader(strings.NewReader(text), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for {
		record, err := r.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failure
			break
		}
		if err != nil {
			log.Print(err)
			return
		}
		switch record := record.(type) {
		case *perf.Mmap:
			fmt.Println("process", record.PID, "maps", record.Mapping.Path)
		case *perf.Sample:
			fmt.Printf("process %d is at %x after %x\n", record.PID, record.IP, record.Branches)
		}
	}
	info := r.Info()
	fmt.Printf("%v, truncated: %v\n", info.Format, info.Truncated)
	// Output:
	// process 7 maps /bin/app
	// process 7 is at 4005dc after [{4005c8 4005dc} {40062f 4005b0}]
	// perf script text, truncated: false
}

// Decode samples on several cores. Only the call to ReadBatch needs the lock,
// along with any work on side-band records that must happen in order.
func ExampleReader_ReadBatch() {
	text := strings.Repeat(" 0x4005c8/0x4005dc/P/-/-/0  0x40062f/0x4005b0/P/-/-/0\n", 50000)
	r, err := perf.NewReader(strings.NewReader(text), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	var mu sync.Mutex
	var workers sync.WaitGroup
	var total atomic.Int64
	for range 4 {
		workers.Go(func() {
			var batch perf.Batch
			var sample perf.Sample
			for {
				mu.Lock()
				err := r.ReadBatch(&batch)
				mu.Unlock()
				if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failure
					return
				}
				if err != nil {
					log.Fatal(err)
				}
				branches := 0
				for i := range batch.Len() {
					if batch.SideBand(i) == nil && batch.Sample(i, &sample) == nil {
						branches += len(sample.Branches)
					}
				}
				total.Add(int64(branches))
			}
		})
	}
	workers.Wait()
	fmt.Println(total.Load(), "branches")
	// Output: 100000 branches
}

// Save what a profiler saw. Given a file, the Writer makes an ordinary perf.data.
func ExampleWriter() {
	var saved bytes.Buffer
	w := perf.NewWriter(&saved, nil)
	app := mmap.Mapping{Start: 0x400000, Size: 0x1000, Perm: mmap.Read | mmap.Exec, Path: "/bin/app"}
	err := errors.Join(
		w.Write(&perf.Mmap{PID: 7, Mapping: app}),
		w.Write(&perf.Sample{PID: 7, IP: 0x4005dc, Branches: []lbr.Branch{{From: 0x4005c8, To: 0x4005dc}}}),
		w.Close(),
	)
	if err != nil {
		log.Fatal(err)
	}

	r, err := perf.NewReader(&saved, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for record, err := r.Next(); err == nil; record, err = r.Next() {
		fmt.Printf("%T\n", record)
	}
	fmt.Println(r.Info().Format)
	// Output:
	// *perf.Mmap
	// *perf.Sample
	// perf.data in pipe mode
}

// Text does not show that a branch stack was filtered, so the caller says so.
func ExampleParseBranchFilter() {
	filter, err := perf.ParseBranchFilter("any_call,u")
	if err != nil {
		log.Fatal(err)
	}
	r, err := perf.NewReader(strings.NewReader(" 0x40062f/0x4005b0/P/-/-/0\n"), &perf.ReadOptions{BranchFilter: filter})
	if err != nil {
		log.Fatal(err)
	}
	record, err := r.Next()
	if err := errors.Join(err, r.Close()); err != nil {
		log.Fatal(err)
	}
	event := record.(*perf.Sample).Event
	fmt.Println(event.BranchFilter, event.GivesRanges())
	// Output: u,any_call false
}
