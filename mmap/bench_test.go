package mmap_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pgokit/pgokit/mmap"
)

// translations returns each way to translate an address among 256 mappings.
func translations() map[string]func(i mmap.Addr) bool {
	const start, size = 0x7f00_0000_0000, 1 << 20
	var ps mmap.Processes
	for i := range mmap.Addr(256) {
		ps.Map(1, mapping(start+size*i, size, 0, rx, fmt.Sprintf("/usr/lib/lib%d.so", i)))
	}
	image, file := imageOf(code(0, 0x1000, size)), mmap.File{Path: "lib0.so"}
	translator := must(mmap.Bind(ps.Space(1), file, image))
	m, _ := ps.Space(1).Find(start)
	window, _ := image.Window(m, start)
	stepByStep := func(pid mmap.PID) func(mmap.Addr) bool {
		return func(i mmap.Addr) bool {
			m, _ := ps.Space(pid).Find(start + i%size)
			_, ok := image.Translate(m, start+i%size)
			return ok && file.Match(m).OK()
		}
	}
	return map[string]func(mmap.Addr) bool{
		"Window": func(i mmap.Addr) bool {
			_, ok := window.Vaddr(start + i%size)
			return ok
		},
		"Translator": func(i mmap.Addr) bool {
			_, ok := translator.Vaddr(start + i%size)
			return ok
		},
		"Back": func(i mmap.Addr) bool {
			_, ok := translator.Addr(mmap.Vaddr(0x1000 + i%size))
			return ok
		},
		"Steps":  stepByStep(1),
		"AnyPID": stepByStep(mmap.AnyPID),
		"Gap": func(i mmap.Addr) bool {
			_, last := ps.Space(1).Gap(i % size)
			return last == start-1
		},
	}
}

func TestTranslationAllocatesNothing(t *testing.T) {
	for name, translate := range translations() {
		if allocs := testing.AllocsPerRun(10, func() { translate(1) }); allocs != 0 || !translate(1) {
			t.Errorf("%s: %v allocations, success %v", name, allocs, translate(1))
		}
	}
}

func BenchmarkTranslate(b *testing.B) {
	for _, name := range []string{"Window", "Translator", "Back", "Steps", "AnyPID", "Gap"} {
		translate := translations()[name]
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := mmap.Addr(0); b.Loop(); i += 68 {
				translate(i)
			}
		})
	}
}

// BenchmarkEvents replays a machine with 100 mmap events to each process. The
// time per event must hardly grow with their number.
func BenchmarkEvents(b *testing.B) {
	for _, lookup := range []string{"pid", "AnyPID"} {
		for _, processes := range []int{100, 1000, 10_000} {
			b.Run(fmt.Sprintf("lookup=%s/processes=%d", lookup, processes), func(b *testing.B) {
				for b.Loop() {
					replay(processes, lookup == "AnyPID")
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*processes*100), "ns/event")
			})
		}
	}
}

// replay forks the processes from one parent, maps 100 libraries in each, and
// ends them all. After every mapping it looks up two addresses.
func replay(processes int, anyPID bool) {
	var ps mmap.Processes
	rng := rand.New(rand.NewPCG(1, 2))
	ps.Map(0, mapping(1<<43, 1<<43, 0, 0, "//anon")) // a reservation, which the children cut in different places
	for pid := range mmap.PID(processes) {
		ps.Fork(pid+1, 0)
	}
	for i := range processes * 100 {
		pid := mmap.PID(1 + i%processes)
		start := mmap.Addr(i/processes) << 20 // half of the processes share their addresses
		if pid%2 == 0 {
			start = mmap.Addr(rng.Uint64N(1<<34)) << 12
		}
		ps.Map(pid, mapping(start, 1<<19, 0, rx, "/usr/lib/lib.so"))
		if anyPID {
			pid = mmap.AnyPID
		}
		ps.Space(pid).Find(start)
		ps.Space(pid).Find(start + 1<<19)
	}
	for pid := range mmap.PID(processes + 1) {
		ps.Exit(pid, pid)
	}
}

// BenchmarkFork must take the same time for any number of mappings.
func BenchmarkFork(b *testing.B) {
	for _, mappings := range []mmap.Addr{10, 100_000} {
		b.Run(fmt.Sprintf("mappings=%d", mappings), func(b *testing.B) {
			var ps mmap.Processes
			for i := range mappings {
				ps.Map(1, mapping(i<<12, 1<<12, 0, rx, "/lib"))
			}
			b.ReportAllocs()
			for b.Loop() {
				ps.Fork(2, 1)
				ps.Exit(2, 2)
			}
		})
	}
}
