package profgen_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// pprof's callers lie inside their calls, one of its samples stands for many, and
// some exporters leave a location to imply the only mapping.
func TestPprofSamples(t *testing.T) {
	a := load(t, "pie/app")
	m := a.Maps()[0].(*perf.Mmap).Mapping
	call := firstInst(t, a.Bin, a.addr(t, "op_mul"), elfload.Call)
	leaf := &profile.Location{ID: 1, Address: a.addr(t, "descend") + a.Bias}
	caller := &profile.Location{ID: 2, Address: call.Addr + uint64(call.Size) - 1 + a.Bias}
	prof := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		Mapping: []*profile.Mapping{
			{ID: 1, Start: uint64(m.Start), Limit: uint64(m.End()), Offset: uint64(m.Offset), File: m.Path},
		},
		Location: []*profile.Location{leaf, caller},
		Sample:   []*profile.Sample{{Location: []*profile.Location{leaf, caller}, Value: []int64{3, 3000}}},
	}
	var data bytes.Buffer
	if err := prof.Write(&data); err != nil {
		t.Fatal(err)
	}
	counts, report, err := profgen.Count(t.Context(), a.Bin, recording(data.Bytes()), nil)
	if err != nil {
		t.Fatal(err)
	}
	if report.Used != 3 || counts.Len() != 1 {
		t.Fatalf("want 3 samples used, in one context:\n%s", report)
	}
	for x := range counts.Contexts() {
		if !slices.Equal(x.Callers(), []uint64{call.Addr}) {
			t.Errorf("the callers are %x, want the call at %x", x.Callers(), call.Addr)
		}
		for r, weight := range x.Ranges() {
			if r.Start != a.addr(t, "descend") || weight != 3000 {
				t.Errorf("%x has the weight %d, want 3000 at the start of descend", r, weight)
			}
		}
	}
}

func TestPprofTellsItsCPUTime(t *testing.T) {
	a := load(t, "pie/app")
	m := a.Maps()[0].(*perf.Mmap).Mapping
	leaf := &profile.Location{ID: 1, Address: a.addr(t, "descend") + a.Bias}
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	for _, tt := range []struct {
		sampleType *profile.ValueType
		value      int64
		want       lbr.Sampling
	}{
		{&profile.ValueType{Type: "samples", Unit: "count"}, 300, lbr.Sampling{Samples: 300, CPUTime: 3 * time.Second}},
		{cpu, 3e9, lbr.Sampling{Samples: 300, CPUTime: 3 * time.Second}},
		{&profile.ValueType{Type: "time", Unit: "milliseconds"}, 3000, lbr.Sampling{Samples: 1, CPUTime: 3 * time.Second}},
	} {
		prof := &profile.Profile{
			SampleType: []*profile.ValueType{tt.sampleType},
			PeriodType: cpu,
			Period:     10e6,
			Mapping: []*profile.Mapping{
				{ID: 1, Start: uint64(m.Start), Limit: uint64(m.End()), Offset: uint64(m.Offset), File: m.Path},
			},
			Location: []*profile.Location{leaf},
			Sample:   []*profile.Sample{{Location: []*profile.Location{leaf}, Value: []int64{tt.value}}},
		}
		var data bytes.Buffer
		if err := prof.Write(&data); err != nil {
			t.Fatal(err)
		}
		counts, _, err := profgen.Count(t.Context(), a.Bin, recording(data.Bytes()), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := counts.Sampling(); got != tt.want {
			t.Errorf("%d of %s gives %+v, want %+v", tt.value, tt.sampleType.Type, got, tt.want)
		}
	}
}
