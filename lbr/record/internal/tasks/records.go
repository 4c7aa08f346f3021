//go:build linux && (amd64 || arm64)

package tasks

import (
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/codemap"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/procfs"
	"github.com/pgokit/pgokit/lbr/record/internal/samples"
	"github.com/pgokit/pgokit/mmap"
)

var errEnded = errors.New("the thread has ended")

// ReadMappings reads the mappings of a thread's process anew, and makes records of what has changed.
func (tab *Table) ReadMappings(t *Thread) error {
	p := t.Process
	program, err := t.Dir.Program()
	if err != nil {
		return err
	}
	code, err := codemap.Read(int(t.Thread), t)
	if err != nil {
		return err
	}
	if code.Size() == 0 {
		return errEnded
	}
	now := Now()
	if program != p.Program && p.Program != (procfs.Program{}) {
		tab.emitExec(p, now)
		p.Code = codemap.Map{}
	}
	for _, m := range code.Since(&p.Code) {
		if m.Path == "" {
			m.Path = "//anon" // as perf calls it
		}
		tab.emit(&perf.Mmap{PID: mmap.PID(p.PID), TID: perf.TID(t.Thread), Time: now, Mapping: m})
	}
	p.Code = code
	p.Program = program
	return nil
}

func (tab *Table) emitExec(p *Process, now perf.Time) {
	pid := mmap.PID(p.PID)
	status, _ := procfs.AnyThread(p.PID).Status()
	tab.emit(&perf.Comm{PID: pid, TID: perf.TID(pid), Time: now, Name: status.Name, Exec: true})
	// An exec ends all other threads, but this one may be noticed after new ones began.
	for tid := range p.threads {
		if tid != p.PID {
			tab.emit(&perf.Comm{PID: pid, TID: perf.TID(tid), Time: now, Name: status.Name})
		}
	}
}

// MappingsAreStale reports whether the records so far would put an address of a
// trace, which the thread has just run or is about to, in the wrong mapping.
func (t *Thread) MappingsAreStale(trace samples.Trace) bool {
	check := t.Process.Code.NewCheck(int(t.Thread), t)
	for _, b := range trace.Branches {
		if b.From != lbr.External {
			check.Code(b.From)
		}
		check.Code(b.To)
	}
	for _, addr := range trace.Callers {
		check.Maybe(addr)
	}
	return check.Stale()
}

// Samples returns the samples of a trace. Their Repeats average weight, which need
// not be whole. Their periods add up to the CPU time that the trace stands for, on
// average, or are 0 if that is.
func (tab *Table) Samples(t *Thread, trace samples.Trace, weight float64, cpuTime time.Duration) []*perf.Sample {
	var all []*perf.Sample
	now := Now()
	owed := rand.Float64()
	pieces := 0
	for sample := range trace.Cut(tab.event.HasStacks) {
		pieces++
		owed += weight
		repeat := uint64(owed)
		owed -= float64(repeat)
		if repeat == 0 {
			continue
		}
		all = append(all, &perf.Sample{
			Event:    tab.event,
			PID:      mmap.PID(t.Process.PID),
			TID:      perf.TID(t.Thread),
			Time:     now,
			IP:       sample.Branches[0].To,
			Repeat:   repeat,
			Stack:    sample.Stack,
			Branches: sample.Branches,
		})
	}
	for _, sample := range all {
		sample.Period = uint64(float64(cpuTime) / weight / float64(pieces))
	}
	return all
}

// Callers returns the return addresses along a stopped thread's frame pointers,
// innermost first, or nil if samples have no call stacks.
func (tab *Table) Callers(memory io.ReaderAt, framePointer uint64) []uint64 {
	if !tab.event.HasStacks {
		return nil
	}
	return lbr.AppendStack(nil, &stackReader{memory: memory}, 0, framePointer)[1:]
}

// maxStackPages bounds how long a walk of the stack holds its thread.
const maxStackPages = 64

// A stackReader reads a thread's stack a page at a time.
type stackReader struct {
	memory io.ReaderAt
	reads  int
	addr   int64
	data   [interp.PageSize]byte
	size   int
}

func (r *stackReader) ReadAt(p []byte, addr int64) (int, error) {
	isBuffered := addr >= r.addr && addr-r.addr <= int64(r.size-len(p))
	if !isBuffered {
		r.reads++
		if r.reads > maxStackPages {
			return 0, errTooDeep
		}
		var err error
		r.addr = addr
		r.size, err = r.memory.ReadAt(r.data[:], addr)
		if r.size < len(p) {
			return 0, err
		}
	}
	return copy(p, r.data[addr-r.addr:r.size]), nil
}

var errTooDeep = errors.New("the stack is too deep")
