package mmap_test

import (
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"
	"weak"

	"github.com/pgokit/pgokit/mmap"
)

var appText = mapping(0x1000, 0x1000, 0, rx, "/app")

func TestProcessLife(t *testing.T) {
	type P = mmap.Processes
	for _, tt := range []struct {
		name   string
		events func(*P) // after process 1 has mapped appText
		pid    mmap.PID
		mapped bool
		alive  int
	}{
		{"exit", func(p *P) { p.Exit(1, 1) }, 1, false, 0},
		{"exec", func(p *P) { p.Exec(1) }, 1, false, 1},
		{"child outlives parent", func(p *P) {
			p.Fork(2, 1)
			p.Exit(1, 1)
		}, 2, true, 1},
		{"parent outlives child's exec", func(p *P) {
			p.Fork(2, 1)
			p.Exec(2)
		}, 1, true, 2},
		{"reused pid", func(p *P) { p.Fork(1, 9) }, 1, false, 1},
		{"thread exits", func(p *P) {
			p.StartThread(1, 2)
			p.Exit(1, 2)
		}, 1, true, 1},
		{"unknown thread exits", func(p *P) { p.Exit(1, 2) }, 1, true, 1},
		{"main thread exits first", func(p *P) {
			p.StartThread(1, 2)
			p.Exit(1, 1)
		}, 1, true, 1},
		{"last thread exits", func(p *P) {
			p.StartThread(1, 2)
			p.StartThread(1, 2)
			p.Exit(1, 1)
			p.Exit(1, 2)
		}, 1, false, 0},
		{"main thread is named", func(p *P) {
			p.StartThread(1, 1)
			p.Exit(1, 1)
		}, 1, false, 0},
		{"exec ends threads", func(p *P) {
			p.StartThread(1, 2)
			p.Exec(1)
			p.Exit(1, 1)
		}, 1, false, 0},
		{"a thread execs", func(p *P) {
			p.StartThread(1, 2)
			p.Exit(1, 1)
			p.Exec(1)
			p.Map(1, appText)
			p.Exit(1, 2)
		}, 1, true, 1},
		{"nameless task", func(p *P) {
			p.Map(-1, appText)
			p.Exit(-1, -1)
			p.Exec(-1)
			p.Fork(-1, 9)
		}, mmap.KernelPID, true, 1},
		{"kernel is no parent", func(p *P) {
			p.Map(-1, appText)
			p.Fork(2, -1)
		}, 2, false, 2},
		{"kernel is no process", func(p *P) {
			p.Exit(1, 1)
			p.Map(-1, appText)
		}, mmap.AnyPID, false, 0},
		{"kernel unmaps", func(p *P) {
			p.Map(-1, appText)
			p.Unmap(-1, 0x1000, 1)
		}, mmap.KernelPID, false, 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var ps mmap.Processes
			ps.Map(1, appText)
			tt.events(&ps)
			if _, mapped := ps.Space(tt.pid).Find(0x1000); mapped != tt.mapped || ps.Len() != tt.alive {
				t.Errorf("mapped = %v, Len = %d; want %v, %d", mapped, ps.Len(), tt.mapped, tt.alive)
			}
		})
	}
}

func TestSpaceEqualUntilChanged(t *testing.T) {
	var ps mmap.Processes
	ps.Map(1, appText)
	own, all := ps.Space(1), ps.Space(mmap.AnyPID)
	ps.Fork(2, 1)
	ps.StartThread(1, 3)
	ps.Map(mmap.KernelPID, appText)
	if ps.Space(1) != own || ps.Space(2) != own || ps.Space(mmap.AnyPID) != all {
		t.Error("events that map nothing in a process changed a space")
	}
	ps.Map(2, mapping(0x1000, 1, 0, rx, "/lib"))
	if ps.Space(1) != own || ps.Space(2) == own || ps.Space(mmap.AnyPID) == all {
		t.Error("a child's mapping must change its space and AnyPID's, and not its parent's")
	}
	checkMappings(t, ps.Kernel(), appText)
}

func TestChangeCopyOfAnyPID(t *testing.T) {
	var ps mmap.Processes
	ps.Map(1, appText)
	ps.Map(2, mapping(0x1800, 0x1000, 0, rx, "/lib"))
	space := ps.Space(mmap.AnyPID)
	space.Unmap(0x1400, 0x800)
	checkMappings(t, space, mapping(0x1000, 0x400, 0, rx, "/app"), mapping(0x1c00, 0xc00, 0x400, rx, "/lib"))
	checkMappings(t, ps.Space(mmap.AnyPID), mapping(0x1000, 0x800, 0, rx, "/app"),
		mapping(0x1800, 0x1000, 0, rx, "/lib"))
}

func TestExitFreesMappings(t *testing.T) {
	var ps mmap.Processes
	path := strings.Repeat("/long", 100)
	held := weak.Make(unsafe.StringData(path))
	ps.Map(1, mapping(0x1000, 0x1000, 0, rx, path))
	ps.Space(mmap.AnyPID)
	ps.Fork(2, 1)
	for _, pid := range []mmap.PID{1, 2} {
		ps.Exit(pid, pid)
		runtime.GC()
		if freed := held.Value() == nil; freed != (ps.Len() == 0) {
			t.Errorf("with %d processes left, freed = %v", ps.Len(), freed)
		}
	}
}

// Allocations stand in for work here: every node on a changed path is one.
func TestEventsDoNotGrowWithMappings(t *testing.T) {
	allocs := func(mappings mmap.Addr) float64 {
		var ps mmap.Processes
		for i := range mappings {
			ps.Map(1, mapping(0x2000*i, 0x1000, 0, rx, "/lib"))
		}
		ps.Space(mmap.AnyPID)
		return testing.AllocsPerRun(10, func() {
			ps.Fork(2, 1)
			ps.Map(2, appText)
			ps.Map(3, mapping(0, 1<<40, 0, 0, "//anon")) // hides all the others
			ps.Space(mmap.AnyPID)
			ps.Exit(2, 2)
			ps.Exit(3, 3)
			ps.Space(mmap.AnyPID)
		})
	}
	if few, many := allocs(100), allocs(10_000); many > 3*few {
		t.Errorf("%v allocations beside 100 mappings, but %v beside 10,000", few, many)
	}
}

func TestSnapshotsWhileEventsGoOn(t *testing.T) {
	var ps mmap.Processes
	var wg sync.WaitGroup
	for i := range mmap.Addr(200) {
		want := mapping(i%16*0x100, 0x280, mmap.Offset(i), rx, "/lib")
		ps.Fork(2, 1)
		ps.Map(1, want)
		for _, space := range []mmap.Space{ps.Space(1), ps.Space(mmap.AnyPID)} {
			wg.Go(func() {
				space.Unmap(want.End(), 0x10)
				if got, _ := space.Find(want.Start); got != want {
					t.Errorf("Find = %v, want %v", got, want)
				}
			})
		}
	}
	wg.Wait()
}
