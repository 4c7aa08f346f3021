package profgen

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/count"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/local"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/stacks"
)

// CollectorOptions configure a [Collector]. Nil and the zero value mean the defaults.
type CollectorOptions struct {
	_ [0]func()

	// Count says which samples count. Its fields Read, Workers, Progress and KeepPartial
	// are ignored. Its Find is asked about a file again after each drain. An error from
	// Find does not stop the Collector, and becomes the [Result] of that one file.
	Count CountOptions

	// Local says that the records come live from this Linux machine. For a process that it
	// has not seen start, the Collector then reads the mappings from /proc. It also opens
	// each mapped file to learn its build, even if the file is in a container or has been
	// deleted. Unless it is given binaries or a Find, it counts the samples of all those
	// files.
	Local bool

	// MaxProcesses is the most processes whose mappings are kept; 0 means 32,768. Beyond
	// that, those with no record for the longest time are forgotten, since the records of
	// their exits may have been lost.
	MaxProcesses int
}

const defaultMaxProcesses = 1 << 15

// A Collector counts the samples of one machine for as long as a profiling agent runs. Add
// records as they come, and call [Collector.Drain] from time to time to take the counts.
// Between drains it keeps the processes and their mappings, and nothing else. So its memory
// depends on the processes that are alive, and on the code that has run since the last
// drain.
//
// A Collector is safe for concurrent use, and counts on the goroutines that call it. A
// mapping must be added before the samples that fall in it. The zero value is not usable:
// call [NewCollector].
type Collector struct {
	opts   CountOptions
	stream *count.Stream
	host   *local.Host // or nil
	closed atomic.Bool

	draining sync.Mutex
	// unusable has the files for which Find has failed since the last drain.
	unusable map[mmap.File]error
}

// NewCollector returns a Collector that counts the samples of the given binaries, and of
// those that the options find. Closing the Collector does not close the given binaries.
func NewCollector(bins []*elfload.File, opts *CollectorOptions) *Collector {
	opts = cmp.Or(opts, new(CollectorOptions))
	bins = slices.Clone(bins)
	c := &Collector{opts: opts.Count}
	var host count.Host
	if opts.Local {
		c.host = local.NewHost()
		host = c.host
		if len(bins) == 0 && c.opts.Find == nil {
			c.opts.Find = c.host.Find
		}
	}
	newCatalog := func() *match.Catalog { return c.newCatalog(bins) }
	maxProcesses := cmp.Or(max(opts.MaxProcesses, 0), defaultMaxProcesses)
	c.stream = count.NewStream(newCatalog, c.opts.countConfig(), host, maxProcesses)
	return c
}

// newCatalog returns the binaries for the time until the next drain.
func (c *Collector) newCatalog(bins []*elfload.File) *match.Catalog {
	unusable := make(map[mmap.File]error)
	c.unusable = unusable
	config := c.opts.matchConfig()
	config.CodeIDs = c.host != nil
	if c.opts.Find != nil {
		config.Find = func(file mmap.File) (*elfload.File, error) {
			bin, err := c.opts.Find(file)
			if err != nil {
				unusable[file] = err
				return nil, nil
			}
			return bin, nil
		}
	}
	return match.NewCatalog(bins, config)
}

// Add counts a sample, or applies a record of another kind, such as a mapping or a fork. It
// keeps no reference to the record, except to a sample's Event. It fails only after
// [Collector.Close].
func (c *Collector) Add(record perf.Record) error { return c.stream.AddRecord(record) }

// AddBatch is [Collector.Add] for each record of a batch, and faster.
func (c *Collector) AddBatch(batch *perf.Batch) error {
	return c.stream.AddBatch(batch, new(stacks.Style))
}

// Collect adds the records of a source until the source ends, and then returns nil.
//
// If ctx ends first, Collect returns its error soon after. A call of the source's ReadBatch
// that is blocked at that time is left to return by itself, and its records are still
// added. Another Collect of the same source waits for that call. To lose no sample, stop
// the source rather than the context, and drain once Collect has returned.
func (c *Collector) Collect(ctx context.Context, source Source) error {
	if c.closed.Load() {
		return count.ErrClosed
	}
	return c.stream.Collect(ctx, source)
}

// Run is the main loop of an agent. It adds the records of a source as [Collector.Collect]
// does, and returns what that returns. It drains at each tick and once more at the end, and
// calls store with each result. If [Collector.Drain] fails, store gets a result with that
// error and an empty report. With a nil tick, Run drains only at the end.
//
// The function store is called on Run's own goroutine, and counting goes on meanwhile.
func (c *Collector) Run(ctx context.Context, source Source, tick <-chan time.Time, store func(*Result)) error {
	drain := func() {
		results, err := c.Drain()
		if err != nil {
			store(&Result{Report: new(Report), Err: err})
		}
		for _, result := range results {
			store(result)
		}
	}
	ended := make(chan error, 1)
	go func() { ended <- c.Collect(ctx, source) }()
	for {
		select {
		case _, isOpen := <-tick:
			if !isOpen {
				tick = nil
			}
			drain()
		case err := <-ended:
			drain()
			return err
		}
	}
}

// Drain returns what has been counted since the last drain, and starts afresh. Each sample
// is in exactly one drain, even while other goroutines add more.
//
// There is one result for each sampled build and each event. The events of
// [CountOptions.Events] share a result. Each result's report accounts for all the samples.
// A result has either Counts, whose [github.com/pgokit/pgokit/lbr.Origin] is set, or
// an Err that says why it has none. For a sampled file that could not be opened it has an
// Err and no Binary. A Binary that the Collector has opened itself stays open until the
// next drain.
//
// With no samples there are no results. If there were samples, but none is of a binary that
// is to be counted, the error is an [ErrNoSamples] whose message says where they fell.
func (c *Collector) Drain() ([]*Result, error) {
	c.draining.Lock()
	defer c.draining.Unlock()
	if c.closed.Load() {
		return nil, count.ErrClosed
	}
	unusable := c.unusable
	byEvent, err := c.stream.Drain()
	if err != nil {
		return nil, err
	}
	var results []*Result
	for _, counted := range byEvent {
		for _, binary := range counted.Binaries {
			if binary.WasSampled() {
				result := newResult(counted, binary, &c.opts)
				result.finishCounts()
				results = append(results, result)
			}
		}
	}
	counted := byEvent[0] // All have one inventory.
	for _, file := range slices.SortedFunc(maps.Keys(unusable), match.CompareFiles) {
		if samples := counted.Inventory.Files[file]; samples > 0 {
			results = append(results, &Result{
				Report: &Report{
					Binary: file.Path, BuildID: file.BuildID, Samples: counted.Inventory.Samples,
					Dropped: []Drop{{Reason: OtherBinary, Samples: counted.Inventory.Samples}},
				},
				Err: fmt.Errorf("cannot count the %d samples of %s: %w", samples, file.Path, unusable[file]),
			})
		}
	}
	if len(results) == 0 && counted.Inventory.Samples > 0 {
		return nil, fmt.Errorf("%w among %d; %s",
			ErrNoSamples, counted.Inventory.Samples, newInventory(counted).headline())
	}
	return results, nil
}

// Close drops what has not been drained, and closes the files that the Collector has
// opened. Its other methods then fail with [io/fs.ErrClosed]. Closing again does nothing.
func (c *Collector) Close() error {
	c.draining.Lock()
	defer c.draining.Unlock()
	c.closed.Store(true)
	c.stream.Close()
	if c.host != nil {
		return c.host.Close()
	}
	return nil
}
