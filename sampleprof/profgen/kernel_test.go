package profgen_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const (
	x86Kernel = "kernels/vmlinux-x86_64"
	armKernel = "kernels/vmlinux-aarch64"

	kaslr    = 0x1ca00000
	oddKASLR = kaslr + 0x30000 // as EFI gives it on AArch64
	// toLow moves a kernel to the first page of memory, as quipper does.
	toLow = 1<<64 - 0xffffffff81001000
)

// A kernelShape is a way to record a kernel.
type kernelShape struct {
	build string
	event *perf.Event
	slide uint64
	// The mapping has the given name, and begins at the given symbol, or at 0 if there is none.
	name, start string
	hasOffset   bool
}

func (k kernelShape) records(t *testing.T) (app, []perf.Record) {
	t.Helper()
	a := load(t, k.build)
	a.Bias = k.slide
	m := mmap.Mapping{Size: math.MaxUint64, Perm: mmap.Exec, Path: k.name, BuildID: mmap.BuildID(a.Bin.BuildID())}
	if k.start != "" {
		m.Start = mmap.Addr(a.addr(t, k.start) + k.slide)
		m.Size = 1 << 24
	}
	if k.hasOffset {
		m.Offset = mmap.Offset(m.Start)
	}
	// What lies before _stext is not in a mapping that begins there.
	var kept []perf.Record
	for i, record := range a.Samples(k.event, a.samples) {
		if a.samples[i].Stack[0] >= a.addr(t, "_stext") {
			kept = append(kept, record)
		}
	}
	return a, append([]perf.Record{&perf.Mmap{PID: mmap.KernelPID, Mapping: m}}, kept...)
}

func TestKernelPlacements(t *testing.T) {
	const name = "[kernel.kallsyms]"
	for title, shape := range map[string]kernelShape{
		"simpleperf names no symbol":        {armKernel, clock, kaslr, name, "_stext", false},
		"no symbol, and it is _text":        {armKernel, clock, kaslr, name, "_text", false},
		"simpleperf names _stext":           {armKernel, clock, oddKASLR, name + "_stext", "_stext", false},
		"call stacks tell":                  {armKernel, stacks, oddKASLR, name, "_stext", false},
		"branches tell":                     {armKernel, branches, oddKASLR, name, "_stext", false},
		"instructions tell":                 {x86Kernel, clock, oddKASLR, name, "_stext", false},
		"quipper's low addresses":           {x86Kernel, branches, toLow, name + "_stext", "_stext", false},
		"quipper's, with nothing to tell":   {armKernel, clock, toLow, name + "_text", "_text", false},
		"the name of another symbol":        {x86Kernel, stacks, kaslr, name + "_text", "_stext", true},
		"the path of the image as its name": {x86Kernel, branches, kaslr, "/boot/vmlinux-6.1", "_text", true},
	} {
		t.Run(title, func(t *testing.T) {
			plain := shape
			plain.slide, plain.name, plain.hasOffset = kaslr, name+shape.start, true
			a, records := plain.records(t)
			want, _ := generate(t, a.Bin, asData(t, records), rawWeights())

			a, records = shape.records(t)
			got, report := generate(t, a.Bin, asData(t, records), rawWeights())
			if diff := cmp.Diff(text(t, want), text(t, got)); diff != "" {
				t.Errorf("%sprofile (-want +got):\n%s", report, diff)
			}
		})
	}
}

func TestKernelPlacementsThatAreRefused(t *testing.T) {
	const name = "[kernel.kallsyms]"
	for want, shape := range map[string]kernelShape{
		"may begin at _text or at _stext":           {armKernel, clock, oddKASLR, name, "_stext", false},
		"return addresses follow no call":           {armKernel, stacks, kaslr, name + "_text", "op_add", true},
		"branch sources are no branch instructions": {x86Kernel, branches, kaslr, name + "_text", "relay", true},
		"sampled addresses begin no instruction":    {x86Kernel, clock, 3, name + "_text", "", false},
	} {
		a, records := shape.records(t)
		_, _, err := profgen.Generate(t.Context(), a.Bin, asData(t, records), nil)
		if !errors.Is(err, profgen.ErrMismatch) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mismatch with %q", err, want)
		}
		allow := &profgen.Options{Count: profgen.CountOptions{AllowMismatch: true}}
		if _, report := generate(t, a.Bin, asData(t, records), allow); report.Used == 0 {
			t.Errorf("%s: nothing is used though it is allowed", want)
		}
	}
}

// The kernel patches instructions into shorter ones, and one of those can have most samples.
func TestOneHotPatchedAddressDoesNotRefuseAKernel(t *testing.T) {
	a, records := kernelShape{x86Kernel, clock, kaslr, "[kernel.kallsyms]_text", "_text", true}.records(t)
	good := len(records) - 1
	const insideAnInstruction = 2
	patched := &perf.Sample{Event: clock, PID: a.PID, IP: a.addr(t, "step") + insideAnInstruction + kaslr}
	for range 5 * good {
		records = append(records, patched)
	}
	if _, report := generate(t, a.Bin, asData(t, records), nil); report.DroppedFor(profgen.BadAddress) != uint64(5*good) {
		t.Errorf("want only the patched address dropped:\n%s", report)
	}
}

func TestAKernelThatMovedUnseen(t *testing.T) {
	a, records := kernelShape{armKernel, clock, kaslr, "[kernel.kallsyms]", "", false}.records(t)
	_, _, err := profgen.Generate(t.Context(), a.Bin, asData(t, records), nil)
	if !errors.Is(err, profgen.ErrNoSamples) || !strings.Contains(err.Error(), "hidden") {
		t.Errorf("got %v, want to be told that its address was hidden", err)
	}
}
