//go:build linux && (amd64 || arm64)

package sampler

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/ptrace"
	"github.com/pgokit/pgokit/lbr/record/internal/stats"
	"github.com/pgokit/pgokit/mmap"
)

// An opening is one long burst from the start of a command. It is the recording of
// a program that ends before ticks can find it. In any other run it is thrown away,
// since it would give start-up a weight that it does not have.
//
// Its thread is followed from one system call to the next. It coasts, with no
// looking ahead, through most of the dynamic loader and past what the interpreter
// cannot compute. It also coasts for a moment after its length is used up, in case
// the command only prepares for an exec.
type opening struct {
	// held are all records so far, in order.
	held []heldRecord
	// bursts counts the ordinary ones.
	bursts int
	// calls counts the system calls that were followed.
	calls int
	// outlasted counts the ticks that found the thread outside the loader, and did not end the opening.
	outlasted int
	// loader is the code of the dynamic loader, if the program has one.
	loader mmap.Mapping
	// entered is whether a look has reached the program's own file.
	entered      bool
	ranSinceTick bool
	// isDecided is whether the records have been passed on.
	isDecided bool
}

type heldRecord struct {
	perf.Record
	isOpening bool
}

const (
	// openingLength is the length of the opening, in the units of [interp.Limits].
	openingLength = 100_000
	// maxOpeningCalls is the most system calls that the opening follows.
	maxOpeningCalls = 200
	// enoughBursts is the number of ordinary bursts that make the opening needless.
	enoughBursts = 3
	// maxHeld bounds the records that wait for that.
	maxHeld = 10_000
)

// beginOpening lets a process that is stopped before its first instruction begin.
func (s *Sampler) beginOpening(pid int) error {
	if err := ptrace.Thread(pid).SeizeStopped(0); err != nil {
		return ptrace.Explain(pid, err)
	}
	s.table.AddRoot(pid)
	s.adoptNew()
	for _, t := range s.threads {
		s.traced = append(s.traced, t)
		t.burst = &burst{thread: t.Thread, isOpening: true, weight: 1}
		t.call = unix.SYS_EXECVE
		t.expect(returning)
	}
	return nil
}

func (t *thread) inOpening() bool { return t.burst != nil && t.burst.isOpening }

func (t *thread) coast() {
	t.ToSystemCall(0)
	t.expect(coasting)
}

// countCall counts a system call, and reports whether the opening goes on after it.
func (o *opening) countCall() bool {
	o.calls++
	return o.calls <= maxOpeningCalls && !o.isDecided
}

// prepareOpeningLook reports whether to look ahead after the thread's last system call.
func (s *Sampler) prepareOpeningLook(t *thread) bool {
	o := &s.opening
	if isExec(t.call) {
		o.entered = false
		t.burst.breakTrace()
		s.readMappings(t)
		o.loader = mmap.Mapping{}
		if s.regs.PC() != t.Process.Program.Entry {
			o.loader, _ = t.Process.Code.Find(s.regs.PC())
		}
	}
	if o.entered {
		return t.burst.left > 0
	}
	t.burst.left = openingLength
	// A loader's last system call protects what it has relocated, or unmaps its cache.
	mayBeLoadersLast := t.call == unix.SYS_MPROTECT || t.call == unix.SYS_MUNMAP
	return mayBeLoadersLast || !o.isInLoader(s.regs.PC())
}

// isInLoader reports whether a thread at pc is still loading its program.
func (o *opening) isInLoader(pc uint64) bool {
	return !o.entered && pc-uint64(o.loader.Start) < o.loader.Size
}

// outlastsTick reports whether the opening goes on though a tick has stopped its thread at pc.
//
// The loader calls into libraries, and an exec may be near, so it does not end at once.
// But it must end, since a library's constructor may run for long.
func (o *opening) outlastsTick(b *burst, pc uint64) bool {
	const maxOutlasted = 4
	switch {
	case o.isInLoader(pc):
		return true
	case o.entered && b.left > 0:
		return false
	}
	o.outlasted++
	return o.outlasted <= maxOutlasted
}

// keepsLook drops the thread's last look unless the program has begun.
func (o *opening) keepsLook(t *thread, look *interp.Burst) bool {
	program, _ := t.Process.Code.Find(t.Process.Program.Entry)
	entersProgram := func(b interp.Branch) bool { return b.To-uint64(program.Start) < program.Size }
	o.entered = o.entered || slices.ContainsFunc(look.Branches, entersProgram)
	if !o.entered {
		t.burst.dropLastLook()
	}
	return o.entered
}

func (o *opening) hold(samples []*perf.Sample) {
	if o.isDecided {
		return
	}
	for _, sample := range samples {
		o.held = append(o.held, heldRecord{Record: sample, isOpening: true})
	}
}

// decideOpening passes the held records on, once it is known whether the opening's are needed.
func (s *Sampler) decideOpening(isOver bool) {
	o := &s.opening
	isNeedless := o.bursts >= enoughBursts || len(o.held) > maxHeld
	if o.isDecided || !isNeedless && !isOver {
		return
	}
	for _, r := range o.held {
		if r.isOpening && isNeedless {
			continue
		}
		if sample, ok := r.Record.(*perf.Sample); ok && r.isOpening {
			s.stats.AddSamples([]*perf.Sample{sample})
			s.stats.Update(func(f *stats.Figures) { f.StartUpOnly = true })
		}
		s.journal.Add(r.Record)
	}
	o.held = nil
	o.isDecided = true
}
