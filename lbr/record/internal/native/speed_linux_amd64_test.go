package native

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86"
)

// benchmarkLimits give bursts of about 5,000 instructions.
var benchmarkLimits = interp.Limits{Length: 6000, Effort: 1 << 30}

// A snapshot is all that one burst has read from a stopped thread.
type snapshot struct {
	registers x86.Registers
	state     []byte
	pages     map[uint64]*interp.Page
	source    interp.PageReader // until the snapshot is whole
}

func (s *snapshot) ReadPage(addr uint64, page *interp.Page) bool {
	if s.source != nil && s.source.ReadPage(addr, page) {
		s.pages[addr] = new(*page)
	}
	stored := s.pages[addr]
	if stored != nil {
		*page = *stored
	}
	return stored != nil
}

func (s *snapshot) ExtendedState() []byte { return s.state }

func (s *snapshot) MayHaveShadowStack() bool { return false }

func takeSnapshots(program *tracee, count int) []*snapshot {
	memory := interp.NewMemory()
	processor := NewCPU(memory)
	var burst interp.Burst
	var snapshots []*snapshot
	for range count {
		program.runFor(rand.N(time.Millisecond))
		s := &snapshot{registers: registersOf(&program.regs), pages: make(map[uint64]*interp.Page), source: program}
		burst.Reset(benchmarkLimits)
		memory.Reset(s, &burst)
		processor.Run(program.pid, &program.regs, &burst)
		s.state = append(s.state, processor.thread.ExtendedState()...)
		s.source = nil
		snapshots = append(snapshots, s)
	}
	return snapshots
}

// BenchmarkBursts gives the time for an instruction of each workload.
//
//	warm   bursts from stored pages, one after another, with all code decoded
//	first  the same, with nothing decoded before each burst
//	live   bursts in the program, which runs for 10 ms between them, on the same core;
//	       this includes reading its pages and registers, whose share is reported too
func BenchmarkBursts(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			path := w.build(b)
			snapshots := takeSnapshots(startTracee(b, path), 100)
			b.Run("warm", func(b *testing.B) { replay(b, snapshots, true) })
			b.Run("first", func(b *testing.B) { replay(b, snapshots, false) })
			b.Run("live", func(b *testing.B) { lookAtLive(b, startTracee(b, path)) })
		})
	}
}

// threadTime returns the CPU time of the calling thread, to which a busy machine adds little.
func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return time.Duration(now.Nano())
}

func replay(b *testing.B, snapshots []*snapshot, keepsCode bool) {
	memory := interp.NewMemory()
	machine := x86.New(memory, hostProcessor())
	var burst interp.Burst
	runAll := func() (instructions int) {
		for _, s := range snapshots {
			if !keepsCode {
				machine = x86.New(memory, hostProcessor())
			}
			burst.Reset(benchmarkLimits)
			memory.Reset(s, &burst)
			machine.Run(&s.registers, s, &burst)
			instructions += burst.Instructions
		}
		return instructions
	}
	instructions := runAll()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := threadTime()
	for b.Loop() {
		runAll()
	}
	b.ReportMetric(float64(threadTime()-start)/float64(b.N*instructions), "ns/inst")
}

// A timedReader sums up the time for reading pages.
type timedReader struct {
	interp.PageReader
	spent time.Duration
}

func (r *timedReader) ReadPage(addr uint64, page *interp.Page) bool {
	start := time.Now()
	ok := r.PageReader.ReadPage(addr, page)
	r.spent += time.Since(start)
	return ok
}

func lookAtLive(b *testing.B, program *tracee) {
	shareOneCore(program)
	memory := interp.NewMemory()
	processor := NewCPU(memory)
	pages := &timedReader{PageReader: program}
	var burst interp.Burst
	var spent time.Duration
	instructions := 0
	for b.Loop() {
		program.runFor(10 * time.Millisecond)
		start := threadTime()
		burst.Reset(benchmarkLimits)
		memory.Reset(pages, &burst)
		processor.Run(program.pid, &program.regs, &burst)
		spent += threadTime() - start
		instructions += burst.Instructions
	}
	b.ReportMetric(float64(spent)/float64(instructions), "ns/inst")
	b.ReportMetric(float64(pages.spent)/float64(instructions), "reading-ns/inst")
}

// shareOneCore lets the program push the interpreter's data out of the caches.
func shareOneCore(program *tracee) {
	var allowed, one unix.CPUSet
	program.check(unix.SchedGetaffinity(0, &allowed))
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			one.Set(core)
		}
	}
	program.check(unix.SchedSetaffinity(0, &one))
	program.check(unix.SchedSetaffinity(program.pid, &one))
	program.t.Cleanup(func() { program.check(unix.SchedSetaffinity(0, &allowed)) })
}
