package pgokit_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr"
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
	return collector.Run(context.Background(), source, tick, func(result *profgen.Result) {
		if result.Err != nil {
			log.Print(result.Err) // An agent goes on.
			return
		}
		name := fmt.Sprintf("%s.%d.counts", result.Counts.Origin().Build, time.Now().UnixNano())
		if err := result.Counts.WriteFile(name, &lbr.WriteOptions{Stored: true}); err != nil {
			log.Print(err)
		}
	})
}
