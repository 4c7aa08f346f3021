package simulate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// Where a [Kernel] is loaded.
const (
	KernelSlide = 0x1ca00000
	ModuleStart = 0xffffffffc0483000
	ModuleSize  = 0x5000

	unmapped = 0xffffffff00001000
)

// A Kernel is a vmlinux and a module of elfload/testdata/modules, running.
type Kernel struct {
	Image, Module *elfload.File
	// Layout is the index of the one that the module has.
	Layout int
	// Path and BuildID are as the recording has them for the module.
	Path    string
	BuildID mmap.BuildID
}

// Maps returns the mappings that perf makes up, which have no permissions.
func (k Kernel) Maps() []perf.Record {
	text, _ := k.Image.Symbol("_text")
	start := text.Addr + KernelSlide
	return []perf.Record{
		&perf.Mmap{PID: mmap.KernelPID, Mapping: mmap.Mapping{
			Start: mmap.Addr(start), Size: 1 << 24, Offset: mmap.Offset(start),
			Path: "[kernel.kallsyms]_text", BuildID: mmap.BuildID(k.Image.BuildID()),
		}},
		&perf.Mmap{PID: mmap.KernelPID, Mapping: mmap.Mapping{
			Start: ModuleStart, Size: ModuleSize, Path: k.Path, BuildID: k.BuildID,
		}},
	}
}

// Addr returns the runtime address of a function of either binary.
func (k Kernel) Addr(t testing.TB, name string) uint64 {
	t.Helper()
	return k.addrOf(t, k.function(t, name))
}

// A place is an address of one of the two binaries.
type place struct {
	bin   *elfload.File
	vaddr uint64
}

func (k Kernel) function(t testing.TB, name string) place {
	t.Helper()
	for _, bin := range []*elfload.File{k.Image, k.Module} {
		if sym, ok := bin.Symbol(name); ok {
			return place{bin, sym.Addr}
		}
	}
	t.Fatalf("no function %s", name)
	return place{}
}

func (k Kernel) addrOf(t testing.TB, p place) uint64 {
	t.Helper()
	if p.bin == k.Image {
		return p.vaddr + KernelSlide
	}
	module, _ := k.Module.Module()
	for _, segment := range module.Layouts[k.Layout] {
		if offset := p.vaddr - segment.Vaddr; offset < segment.Filesz {
			return ModuleStart + segment.Off + offset
		}
	}
	t.Fatalf("%#x of the module is not loaded", p.vaddr)
	return 0
}

// Run returns n samples in runtime addresses, with their true call stacks. Each is the
// beginning of a walk from kernel_read, whose indirect call goes to the module's toy_read.
func (k Kernel) Run(t testing.TB, n int) []lbr.Sample {
	t.Helper()
	coin := rand.New(rand.NewPCG(1, 2))
	var samples []lbr.Sample
	for len(samples) < n {
		if s, ok := k.walk(t, coin, 2+coin.IntN(Depth-1)); ok {
			samples = append(samples, s)
		}
	}
	return samples
}

// walk takes so many branches. It is false if the kernel panics or returns before that.
func (k Kernel) walk(t testing.TB, coin *rand.Rand, depth int) (s lbr.Sample, ok bool) {
	t.Helper()
	var returns []place
	pc := k.function(t, "kernel_read")
	s.Branches = []lbr.Branch{{From: unmapped, To: k.addrOf(t, pc)}}
	for len(s.Branches) < depth {
		inst, _ := pc.bin.InstAt(pc.vaddr)
		next := place{pc.bin, pc.vaddr + uint64(inst.Size)}
		target := place{pc.bin, inst.Target}
		imported, isImported := pc.bin.ImportedCallee(pc.vaddr)
		switch {
		case inst.Size == 0, imported == "panic", inst.Kind == elfload.Return && len(returns) == 0:
			return s, false
		case inst.Kind == elfload.Plain, inst.Kind == elfload.CondJump && coin.IntN(2) == 0:
			pc = next
			continue
		case isImported:
			target = k.function(t, imported)
		case inst.Kind == elfload.IndirectCall:
			target = k.function(t, "toy_read")
		case inst.Kind == elfload.Return:
			target, returns = returns[0], returns[1:]
		}
		if pc.bin.IsCall(pc.vaddr) {
			returns = slices.Insert(returns, 0, next)
		}
		s.Branches = slices.Insert(s.Branches, 0, lbr.Branch{From: k.addrOf(t, pc), To: k.addrOf(t, target)})
		pc = target
	}
	for _, frame := range slices.Insert(returns, 0, pc) {
		s.Stack = append(s.Stack, k.addrOf(t, frame))
	}
	return s, true
}

// Record returns the mappings, and then the samples with what the event has of them.
func (k Kernel) Record(event *perf.Event, samples []lbr.Sample) []perf.Record {
	return append(k.Maps(), Process{PID: 100}.Samples(event, samples)...)
}
