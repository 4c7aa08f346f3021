package profgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// A pass reads one recording. Its workers take turns at the part that must be
// done in order: reading a batch, and following the processes through it. Each
// then counts its batch's samples against snapshots, while the others go on.
type pass struct {
	run      *run
	name     string
	registry *registry

	mu        sync.Mutex // guards all that follows
	source    Source
	err       error // io.EOF at the end
	processes mmap.Processes
	style     frameStyle
	linkSpace mmap.Space // for samples that come before any mapping

	userMaps, kernelMaps bool             // whether there were any
	movedText            bool             // an anonymous mapping has taken the place of a file's code
	forks                bool             // whether there were any
	named                map[*target]bool // whether its name was mapped
	lateIDs              map[string]mmap.BuildID
	lost                 uint64
}

// A job is a batch with what its samples need.
type job struct {
	batch  perf.Batch
	spaces []spaces // by record
	style  frameStyle
}

// read adds one recording to the run.
func (r *run) read(ctx context.Context, recording Recording) error {
	source, done, err := recording.open(ctx, r.opts)
	if err != nil {
		return err
	}
	defer done()
	p := &pass{
		run: r, name: recording.label(), registry: newRegistry(r), source: source, style: returnAddresses,
		named: make(map[*target]bool), lateIDs: make(map[string]mmap.BuildID),
	}
	if _, ok := source.(*pprofSource); ok {
		p.style = insideCalls
	} else if p.info().Format == perf.Text {
		p.style = undecided
	}
	if len(r.given) == 1 && r.opts.Match == nil {
		p.linkSpace = r.given[0].linkSpace()
		p.registry.awaitIDs.Store(p.info().LateIDs && !r.given[0].id().IsZero())
	}

	workers := make([]*worker, cmp.Or(max(r.opts.Workers, 0), runtime.GOMAXPROCS(0)))
	var group sync.WaitGroup
	for i := range workers {
		w := newWorker(p)
		workers[i] = w
		group.Go(func() {
			var j job
			for p.next(ctx, w, &j) {
				w.count(&j)
			}
		})
	}
	group.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	if !errors.Is(p.err, io.EOF) {
		if strings.HasPrefix(p.err.Error(), p.name) {
			return p.err
		}
		return fmt.Errorf("%s: %w", p.name, p.err)
	}
	if p.registry.err != nil {
		return p.registry.err
	}
	return p.settle(mergeTallies(workers))
}

func (p *pass) info() perf.Info {
	if reader, ok := p.source.(interface{ Info() perf.Info }); ok {
		return reader.Info()
	}
	return perf.Info{}
}

// next fills j with the next batch, and reports whether there was one.
func (p *pass) next(ctx context.Context, w *worker, j *job) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err = cmp.Or(p.err, ctx.Err()); p.err != nil {
		return false
	}
	if p.err = p.source.ReadBatch(&j.batch); p.err != nil {
		return false
	}
	j.spaces = slices.Grow(j.spaces[:0], j.batch.Len())[:j.batch.Len()]
	var current spaces
	var pid mmap.PID
	stale := true
	for i := range j.spaces {
		if record := j.batch.SideBand(i); record != nil {
			p.apply(record)
			j.spaces[i], stale = spaces{}, true
			continue
		}
		if next := j.batch.PID(i); stale || next != pid {
			current, pid, stale = p.spacesOf(next), next, false
		}
		j.spaces[i] = current
		p.run.progress++
	}
	if p.style == undecided {
		p.style = w.guessStyle(j, p.movedText)
	}
	j.style = p.style
	if report := p.run.opts.Progress; report != nil {
		report(Progress{Recording: p.name, Bytes: p.info().Bytes, Samples: p.run.progress})
	}
	return true
}

func (p *pass) spacesOf(pid mmap.PID) spaces {
	if len(p.run.given) == 1 && !p.hasMaps(p.run.given[0]) {
		return spaces{p.linkSpace, p.processes.Kernel()}
	}
	if pid == mmap.KernelPID { // a task that is exiting
		return spaces{kernel: p.processes.Kernel()}
	}
	if pid == mmap.AnyPID {
		// A filter cannot select such a sample, but can say whose mappings apply.
		for _, pid = range p.run.opts.PIDs {
			if p.processes.Space(pid) != (mmap.Space{}) {
				break
			}
		}
	}
	return spaces{p.processes.Space(pid), p.processes.Kernel()}
}

// hasMaps reports whether the recording has had mappings of the kind that
// could be t's.
func (p *pass) hasMaps(t *target) bool { return p.userMaps || p.kernelMaps && t.kernel }

// apply follows a side-band record.
func (p *pass) apply(record perf.Record) {
	switch r := record.(type) {
	case *perf.Mmap:
		p.processes.Map(r.PID, r.Mapping)
		if p.style == undecided && r.Mapping.IsAnonymous() {
			m, ok := p.processes.Space(r.PID).Find(r.Mapping.Start)
			p.movedText = p.movedText || ok && !m.IsAnonymous()
		}
		p.kernelMaps, p.userMaps = p.kernelMaps || r.PID == mmap.KernelPID, p.userMaps || r.PID != mmap.KernelPID
		for _, t := range p.run.given {
			if !p.named[t] && t.match(fileOf(r.Mapping)) != mmap.NoMatch {
				p.named[t] = true
				p.registry.awaitIDs.Store(false)
			}
		}
	case *perf.Fork:
		p.forks = true
		if r.PID != r.Parent && !r.Synthesized {
			p.processes.Fork(r.PID, r.Parent)
			p.run.holdings.inheritName(r.PID, r.Parent)
		}
		p.processes.StartThread(r.PID, mmap.PID(r.TID))
	case *perf.Exit:
		p.processes.Exit(r.PID, mmap.PID(r.TID))
	case *perf.Comm:
		if r.Exec {
			p.processes.Exec(r.PID)
		}
		if mmap.PID(r.TID) == r.PID {
			p.run.holdings.names[r.PID] = r.Name
		} else if r.TID > 0 {
			p.processes.StartThread(r.PID, mmap.PID(r.TID))
		}
	case *perf.Lost:
		p.lost = sat.Add(p.lost, r.Samples)
	case *perf.FileID:
		p.lateIDs[r.Path] = r.BuildID
	}
}
