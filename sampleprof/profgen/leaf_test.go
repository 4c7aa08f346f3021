package profgen_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const inKernel = 0xffffffff81200000

// countedStack returns the stack under which one sample is counted, with calls for return addresses.
func (a app) countedStack(t *testing.T, s *perf.Sample) []uint64 {
	t.Helper()
	source := script(append(a.Maps(), s))
	counts, _, err := profgen.Count(t.Context(), a.Bin, []profgen.Recording{{Source: &source}}, nil)
	if err != nil {
		return nil
	}
	for context := range counts.Contexts() {
		for r := range context.Ranges() {
			stack := append(slices.Clone(context.Callers()), r.Start)
			slices.Reverse(stack)
			return stack
		}
	}
	return nil
}

func TestASampleCountsAtItsIP(t *testing.T) {
	a := load(t, "pie/app")
	const pastPrologue = 4
	in := func(function string) uint64 { return a.addr(t, function) + pastPrologue }
	inStart, inStep := a.afterCall(t, "_start"), a.afterCall(t, "step")
	inMul, inAdd := a.afterCall(t, "op_mul"), a.afterCall(t, "op_add")
	type frames = []uint64
	for _, tt := range []struct {
		name        string
		stack, want frames
	}{
		{"it ran on", frames{inMul, inStep, inStart}, frames{in("op_mul"), inStep, inStart}},
		{"it called", frames{in("descend"), inMul, inStep, inStart}, frames{in("op_mul"), inStep, inStart}},
		{"it returned", frames{inMul + 3, inStep, inStart}, frames{in("descend"), inMul, inStep, inStart}},
		{"it made a tail call", frames{in("leaf"), inAdd, inStep}, frames{in("relay"), inAdd, inStep}},
		{"nothing connects them", frames{in("descend"), inMul, inStep}, frames{in("never")}},
		{"it entered the kernel", frames{inKernel - bias, inMul, inStep}, frames{in("op_mul"), inStep}},
		{"only the kernel's frames", frames{inKernel - bias}, frames{in("op_mul")}},
	} {
		s := a.Samples(stacks, []lbr.Sample{{Stack: tt.stack}})[0].(*perf.Sample)
		s.IP = tt.want[0] + a.Bias
		for i := 1; i < len(tt.want); i++ {
			tt.want[i], _ = a.Bin.CallBefore(tt.want[i])
		}
		if got := a.countedStack(t, s); !slices.Equal(got, tt.want) {
			t.Errorf("%s: counted under %x, want %x", tt.name, got, tt.want)
		}
	}
}

// With perf record --user-callchains, a sample in the kernel has a stack that begins in the program.
func TestKernelTimeIsNotBilledToUserLines(t *testing.T) {
	a := load(t, "pie/app")
	records := a.record(stacks)
	for _, record := range records[1:101] {
		record.(*perf.Sample).IP = inKernel
	}
	got, report := generate(t, a.Bin, asData(t, records), nil)
	if diff := cmp.Diff(a.plain(t, stacks, a.samples[100:]), text(t, got)); diff != "" {
		t.Errorf("%sprofile (-want +got):\n%s", report, diff)
	}
}

func TestBranchesUnderAStackThatWasWalkedLater(t *testing.T) {
	a := load(t, "pie/app")
	const pastPrologue = 4
	// These were taken in op_mul, and their stacks were walked once it had called descend.
	var exact, late []lbr.Sample
	for _, s := range a.samples {
		if s.Stack[0] == a.addr(t, "op_mul") {
			s.Stack = slices.Concat([]uint64{s.Stack[0] + pastPrologue}, s.Stack[1:])
			exact = append(exact, s)
			s.Stack = slices.Concat([]uint64{a.addr(t, "descend") + pastPrologue, a.afterCall(t, "op_mul")}, s.Stack[1:])
			late = append(late, s)
		}
	}
	records := a.Record(hybrid, late)
	for _, record := range records[1:] {
		record.(*perf.Sample).IP = a.addr(t, "op_mul") + a.Bias
	}
	want, _ := generate(t, a.Bin, asData(t, a.Record(hybrid, exact)), allContexts())
	got, _ := generate(t, a.Bin, asData(t, records), allContexts())
	if diff := cmp.Diff(text(t, want), text(t, got)); diff != "" {
		t.Errorf("profile (-want +got):\n%s", diff)
	}
}

func TestASourceMayLeaveMarkersInAStack(t *testing.T) {
	const kernel, user, deferred = 1<<64 - 128, 1<<64 - 512, 1<<64 - 640
	a := load(t, "pie/app")
	for _, event := range []*perf.Event{stacks, hybrid} {
		records := a.record(event)
		for i, record := range records[1:] {
			s := record.(*perf.Sample)
			s.Stack = slices.Concat([]uint64{user}, s.Stack)
			switch i % 3 {
			case 0:
				s.IP = 0
			case 1:
				s.Stack = slices.Concat([]uint64{kernel}, s.Stack, []uint64{deferred, s.Stack[len(s.Stack)-1]})
			}
		}
		source := script(records)
		got, report := generate(t, a.Bin, []profgen.Recording{{Source: &source}}, nil)
		if diff := cmp.Diff(a.plain(t, event, a.samples), text(t, got)); diff != "" {
			t.Errorf("%sprofile (-want +got):\n%s", report, diff)
		}
	}
}
