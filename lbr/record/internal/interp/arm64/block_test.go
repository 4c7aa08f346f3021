package arm64

import (
	"encoding/binary"
	"runtime"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

func TestBurstEndsInsideBlock(t *testing.T) {
	const multiply = 0x9b007c00 // mul x0, x0, x0, which costs 2
	program := shortProgram(addToX0, multiply, addToX0, 0x17fffffd /* b .-12 */)
	box := newSandbox(typicalMachine)
	for length, want := range []int{0, 1, 2, 2, 3, 4, 5, 6, 6, 7, 8} {
		got := box.run(program, nil, length).burst
		if got.Instructions != want || got.Ending.Reason != interp.Complete {
			t.Errorf("a burst of length %d has %d instructions and ends with %+v, want %d", length, got.Instructions, got.Ending, want)
		}
	}
}

// filledPages is a process each of whose pages repeats one instruction.
type filledPages map[uint64]word

func (p filledPages) ReadPage(addr uint64, page *interp.Page) bool {
	w, ok := p[addr]
	for at := 0; at < len(page); at += instSize {
		binary.LittleEndian.PutUint32(page[at:], uint32(w))
	}
	return ok
}

// One CPU runs all these, so each finds the blocks that were decoded before.
func TestBlocksFollowTheMemory(t *testing.T) {
	const (
		page = interp.PageSize
		svc  = 0xd4000001
		brk  = 0xd4200000
	)
	memory := interp.NewMemory()
	processor := NewCPU(memory, typicalMachine.dczid)
	for _, tt := range []struct {
		name         string
		pages        filledPages
		pc           uint64
		instructions int
		ending       interp.Ending
	}{
		{"on to the next page", filledPages{page: addToX0, 2 * page: svc}, 2*page - 20, 5, interp.Ending{Reason: interp.SystemCall, Instruction: "svc"}},
		{"the next page has changed", filledPages{page: addToX0, 2 * page: brk}, 2*page - 20, 5, interp.Ending{Reason: interp.Fault, Instruction: "brk"}},
		{"the next page is gone", filledPages{page: addToX0}, 2*page - 20, 5, interp.Ending{Reason: interp.Fault}},
		{"this page has changed", filledPages{page: brk}, 2*page - 20, 0, interp.Ending{Reason: interp.Fault, Instruction: "brk"}},
		{"a whole page at address 0", filledPages{0: addToX0}, 0, page / instSize, interp.Ending{Reason: interp.Fault}},
		{"inside an instruction", filledPages{0: addToX0}, 2, 0, interp.Ending{Reason: interp.Fault}},
	} {
		var burst interp.Burst
		burst.Reset(interp.Limits{Length: page, Effort: 1 << 20})
		memory.Reset(tt.pages, &burst)
		processor.Run(&Registers{PC: tt.pc}, new(silentThread), &burst)
		if burst.Instructions != tt.instructions || burst.Ending != tt.ending {
			t.Errorf("%s: the burst ends after %d with %+v, want after %d with %+v", tt.name, burst.Instructions, burst.Ending, tt.instructions, tt.ending)
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestLongBlocksStayWithinTheCacheBound(t *testing.T) {
	const (
		// Without a bound, the blocks of these pages would take about twice what is allowed.
		pages           = 1000
		pagesPerMeasure = 100
		allowed         = interp.MaxCodeFootprint * 5 / 4
		immediateShift  = 5
		moveToX0        = 0xd2800000 // mov x0, #0
	)
	memory := interp.NewMemory()
	processor := NewCPU(memory, typicalMachine.dczid)
	before := liveHeap()
	for i := range word(pages) {
		var burst interp.Burst
		burst.Reset(interp.Limits{Length: interp.PageSize, Effort: 1 << 20})
		memory.Reset(filledPages{0: moveToX0 | i<<immediateShift}, &burst)
		processor.Run(new(Registers), new(silentThread), &burst)
		if burst.Instructions != interp.PageSize/instSize {
			t.Fatalf("page %d ends after %d with %+v", i, burst.Instructions, burst.Ending)
		}
		if i%pagesPerMeasure != 0 {
			continue
		}
		kept := liveHeap() - before
		if kept > allowed {
			t.Fatalf("the cache has %d MiB after %d pages", kept>>20, i)
		}
	}
}

func TestEffortBoundsABurst(t *testing.T) {
	const effort = 1000
	memory := interp.NewMemory()
	var burst interp.Burst
	burst.Reset(interp.Limits{Length: 1 << 30, Effort: effort})
	memory.Reset(filledPages{0: 0x14000000 /* b . */}, &burst)
	NewCPU(memory, typicalMachine.dczid).Run(new(Registers), new(silentThread), &burst)
	if burst.Ending.Reason != interp.TooSlow || burst.Instructions > effort {
		t.Errorf("an endless loop ends after %d with %+v", burst.Instructions, burst.Ending)
	}
}
