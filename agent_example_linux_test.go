package pgokit_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf/ring"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// This agent samples the process whose id it is given, through perf_event_open, until that
// ends or the agent gets SIGTERM. Each minute it stores the counts of each build.
func Example_perfEventAgent() {
	pid, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}
	shutdown, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()
	source, err := ring.Open(&unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Sample: 1000, Bits: unix.PerfBitFreq | unix.PerfBitExcludeKernel, // 1000 a second, in user code
	}, mmap.PID(pid), nil)
	if err != nil {
		panic(err)
	}
	defer source.Close()
	context.AfterFunc(shutdown, source.Stop)
	if err := collect(source, time.Tick(time.Minute)); err != nil {
		panic(err)
	}
}

// collect counts a source to its end. It stores the counts at each tick, and at the end.
func collect(source profgen.Source, tick <-chan time.Time) error {
	collector := profgen.NewCollector(nil, &profgen.CollectorOptions{Local: true})
	defer collector.Close()
	ended := make(chan error)
	go func() { ended <- collector.Collect(context.Background(), source) }()
	for {
		select {
		case <-tick:
			store(collector)
		case err := <-ended:
			store(collector)
			return err
		}
	}
}

// store writes a file for each build that was sampled since the last time.
func store(collector *profgen.Collector) {
	results, err := collector.Drain()
	for _, result := range results {
		err = errors.Join(err, result.Err)
		if result.Err == nil {
			data, _ := result.Counts.MarshalBinary() // It never fails.
			name := fmt.Sprintf("%s.%d.counts", result.Counts.Origin().Build, time.Now().UnixNano())
			err = errors.Join(err, os.WriteFile(name, data, 0o644))
		}
	}
	if err != nil {
		log.Print(err) // An agent goes on.
	}
}
