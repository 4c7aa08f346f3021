// Package simulate makes recordings for tests, of any binary on any host. It
// walks the binary's real code, and tosses a coin at each conditional branch.
package simulate

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// Depth is the number of branches in a sample.
const Depth = 16

// Open opens a binary until the test ends.
func Open(t testing.TB, path string) *elfload.File {
	t.Helper()
	bin, err := elfload.Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = bin.Close() })
	return bin
}

// Run returns n consecutive samples, with their true call stacks, of a walk
// from _start. An indirect call goes to one of the functions named op_*. The
// same code gives the same walk wherever it was linked.
func Run(t testing.TB, bin *elfload.File, n int) []lbr.Sample {
	t.Helper()
	var ops []uint64
	for sym := range bin.SymbolsIn(0, math.MaxUint64) {
		if strings.HasPrefix(sym.Name, "op_") {
			ops = append(ops, sym.Addr)
		}
	}
	start, _ := bin.Symbol("_start")
	coin := rand.New(rand.NewPCG(1, 2))
	var samples []lbr.Sample
	var branches []lbr.Branch
	var stack []uint64
	for pc := start.Addr; len(samples) < n; {
		inst, ok := bin.InstAt(pc)
		if !ok || inst.Kind == elfload.IndirectJump || inst.Kind == elfload.Return && len(stack) == 0 {
			t.Fatalf("cannot walk on from %#x in %s", pc, bin.Name())
		}
		next := pc + uint64(inst.Size)
		switch {
		case inst.Kind == elfload.Plain, inst.Kind == elfload.CondJump && coin.IntN(2) == 0:
			pc = next
			continue
		case inst.Kind == elfload.IndirectCall:
			inst.Target = ops[coin.IntN(len(ops))]
		case inst.Kind == elfload.Return:
			inst.Target, stack = stack[0], stack[1:]
		}
		if bin.IsCall(pc) {
			stack = slices.Insert(slices.Clip(stack), 0, next)
		}
		branches = slices.Insert(branches, 0, lbr.Branch{From: pc, To: inst.Target})
		pc = inst.Target
		if len(branches) == Depth {
			samples = append(samples, lbr.Sample{Branches: branches, Stack: append([]uint64{pc}, stack...)})
			branches = nil
		}
	}
	return samples
}

// A Process is a binary as one process has loaded it.
type Process struct {
	Bin     *elfload.File
	PID     mmap.PID
	Bias    uint64
	Page    uint64 // 0 means 4 KiB
	Path    string
	BuildID mmap.BuildID
}

// Maps returns the executable mappings that a loader makes.
func (p Process) Maps() []perf.Record {
	mask := max(p.Page, 4096) - 1
	var records []perf.Record
	for _, prog := range p.Bin.Progs() {
		if prog.Type == elf.PT_LOAD && prog.Flags&elf.PF_X != 0 {
			start, end := prog.Vaddr&^mask, (prog.Vaddr+prog.Filesz+mask)&^mask
			records = append(records, &perf.Mmap{PID: p.PID, TID: perf.TID(p.PID), Mapping: mmap.Mapping{
				Start: mmap.Addr(p.Bias + start), Size: end - start, Offset: mmap.Offset(prog.Off &^ mask),
				Perm: mmap.Read | mmap.Exec, Path: p.Path, BuildID: p.BuildID,
			}})
		}
	}
	return records
}

// Samples returns the samples as the process would take them, with what the
// event has of them.
func (p Process) Samples(event *perf.Event, samples []lbr.Sample) []perf.Record {
	var records []perf.Record
	for _, s := range samples {
		placed := &perf.Sample{
			Event: event, PID: p.PID, TID: perf.TID(p.PID), IP: s.Stack[0] + p.Bias, Period: max(s.Weight, 1),
		}
		for _, b := range s.Branches {
			if event.HasBranches {
				placed.Branches = append(placed.Branches, lbr.Branch{From: b.From + p.Bias, To: b.To + p.Bias})
			}
		}
		for _, frame := range s.Stack {
			if event.HasStacks {
				placed.Stack = append(placed.Stack, frame+p.Bias)
			}
		}
		records = append(records, placed)
	}
	return records
}

// Record returns the process's mappings, and then its samples.
func (p Process) Record(event *perf.Event, samples []lbr.Sample) []perf.Record {
	return append(p.Maps(), p.Samples(event, samples)...)
}

// Data returns records as perf.data in pipe mode.
func Data(t testing.TB, records []perf.Record) []byte {
	t.Helper()
	opts := new(perf.WriteOptions)
	for _, r := range records {
		if s, ok := r.(*perf.Sample); ok && !slices.Contains(opts.Events, s.Event) {
			opts.Events = append(opts.Events, s.Event)
		}
	}
	var data bytes.Buffer
	w := perf.NewWriter(&data, opts)
	for _, r := range records {
		if err := w.Write(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

// Text returns mappings and samples as perf script -F ip,brstack prints them.
func Text(records []perf.Record) []byte {
	var text []byte
	for _, record := range records {
		switch r := record.(type) {
		case *perf.Mmap:
			m := r.Mapping
			text = fmt.Appendf(text, "PERF_RECORD_MMAP2 %d/%d: [%#x(%#x) @ %#x 00:00 0 0]: r-xp %s\n",
				r.PID, r.TID, uint64(m.Start), m.Size, uint64(m.Offset), m.Path)
		case *perf.Sample:
			if len(r.Stack) == 0 {
				text = fmt.Appendf(text, " %16x", r.IP)
			} else {
				text = append(text, '\n')
			}
			for _, frame := range r.Stack {
				text = fmt.Appendf(text, "\t%16x\n", frame)
			}
			for _, b := range r.Branches {
				text = fmt.Appendf(text, " %#x/%#x/P/-/-/0 ", b.From, b.To)
			}
			text = append(text, '\n')
		}
	}
	return text
}
