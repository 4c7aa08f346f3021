package arm64

import (
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// A recordedStop keeps what a burst reads of a stopped thread, so that it can be run again.
type recordedStop struct {
	machine
	registers *Registers
	vectors   Vectors
	pages     map[uint64]*interp.Page
	source    interp.PageReader // while the thread is stopped
}

func (s *recordedStop) ReadPage(addr uint64, page *interp.Page) bool {
	kept := s.pages[addr]
	switch {
	case kept != nil:
		*page = *kept
	case s.source != nil && s.source.ReadPage(addr, page):
		s.pages[addr] = new(*page)
	default:
		return false
	}
	return true
}

func (s *recordedStop) ReadVectors(vectors *Vectors) bool {
	*vectors = s.vectors
	return true
}

// run runs a burst of about 5,000 instructions.
func (s *recordedStop) run(processor *CPU, burst *interp.Burst) {
	burst.Reset(interp.Limits{Length: 6000, Effort: 1 << 30})
	processor.memory.Reset(s, burst)
	processor.Run(s.registers, s, burst)
}

func recordStops(program *emulation, processor *CPU) []*recordedStop {
	const count, distance = 60, 20_000
	var stops []*recordedStop
	for range count {
		program.clearLog()
		program.advance(distance)
		s := &recordedStop{machine: program.machine, registers: program.registers(), source: program}
		s.pages = make(map[uint64]*interp.Page)
		s.threadPointer, _ = program.ThreadPointer()
		program.ReadVectors(&s.vectors)
		s.run(processor, new(interp.Burst))
		s.source = nil
		stops = append(stops, s)
	}
	return stops
}

// BenchmarkBursts gives the thread's time for an instruction of each workload. That
// includes copying pages, but not the system calls that would read them. In the
// cold form, other data fills the processor's private caches before each burst.
func BenchmarkBursts(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			program := w.start(b)
			processor := NewCPU(interp.NewMemory(), program.dczid)
			stops := recordStops(program, processor)
			b.Run("warm", func(b *testing.B) { timeBursts(b, processor, stops, nil) })
			b.Run("cold", func(b *testing.B) { timeBursts(b, processor, stops, make([]byte, 8<<20)) })
		})
	}
}

func timeBursts(b *testing.B, processor *CPU, stops []*recordedStop, otherData []byte) {
	const cacheLine = 64
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var burst interp.Burst
	var spent time.Duration
	instructions := 0
	for i := 0; b.Loop(); i++ {
		for at := 0; at < len(otherData); at += cacheLine {
			otherData[at]++
		}
		var before, after unix.Timespec
		check(b, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before))
		stops[i%len(stops)].run(processor, &burst)
		check(b, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after))
		spent += time.Duration(after.Nano() - before.Nano())
		instructions += burst.Instructions
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent)/float64(instructions), "ns/inst")
}
