package profgen_test

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// callsTo returns the calls from anywhere in f itself to callee.
func callsTo(f *sampleprof.Function, callee string) uint64 {
	var n uint64
	for loc := range f.Lines() {
		n += f.CallCount(loc, callee)
	}
	return n
}

func TestFlatProfileHasTheTrueCalls(t *testing.T) {
	for _, build := range []string{"pie/app", "arm64/app"} {
		a := load(t, build)
		entries := make(map[uint64]uint64)
		for _, s := range a.samples {
			for _, b := range s.Branches {
				entries[b.To]++
			}
		}
		profile, _ := generate(t, a.Bin, asData(t, a.record(branches)), nil)
		for _, name := range []string{"step", "op_add", "op_mul", "relay", "leaf", "descend"} {
			if got, want := profile.Function(name).Head, entries[a.addr(t, name)]; got != want || want == 0 {
				t.Errorf("%s: %s has %d head samples, want %d", build, name, got, want)
			}
		}
		for _, op := range []string{"op_add", "op_mul"} {
			if got, want := callsTo(profile.Function("step"), op), entries[a.addr(t, op)]; got != want {
				t.Errorf("%s: step calls %s %d times, want %d", build, op, got, want)
			}
		}
		if inlinees := maps.Collect(profile.Function("leaf").Inlinees()); inlinees[sampleprof.Location{Line: 2}].Name() != "mix" {
			t.Errorf("%s: leaf has the inlinees %v, want mix on its line 2", build, inlinees)
		}
		if profile.Function("never") != nil {
			t.Errorf("%s: the profile has a function that never ran", build)
		}
	}
}

func TestZeroFillNeedsNoSamples(t *testing.T) {
	a := load(t, "pie/app")
	opts := &profgen.Options{Profile: profgen.ProfileOptions{ZeroFill: true, SymbolList: true}}
	profile, _ := generate(t, a.Bin, asData(t, a.Maps()), opts)
	if never := profile.Function("never"); never == nil || never.Total != 0 || profile.Summary().Lines == 0 {
		t.Errorf("want lines with the count 0:\n%s", text(t, profile))
	}
	if symbols := slices.Collect(profile.Symbols()); !slices.Contains(symbols, "never") || slices.Contains(symbols, "opaque") {
		t.Errorf("the symbol list is %q, want the functions with debug information", symbols)
	}
}

func TestContexts(t *testing.T) {
	for _, tt := range []struct {
		name, build  string
		change       func(*profgen.ContextOptions)
		want, absent string
	}{
		{"an inlined call is a frame", "pie/app", nil, "_start step op_mul descend mix", "descend mix"},
		{"recursion is compressed", "pie/app", nil, "_start step op_mul descend descend", "_start step op_mul descend descend descend"},
		{"or not", "pie/app", func(o *profgen.ContextOptions) { o.MaxCycle = new(0) }, "_start step op_mul descend descend descend", "descend"},
		{"depth", "pie/app", func(o *profgen.ContextOptions) { o.MaxDepth = new(1) }, "op_mul descend", "step op_mul descend"},
		{"a caller without debug information cuts", "pie/app", nil, "leaf mix", "_start step leaf"},
		{"lines lose a tail caller", "arm64/app", nil, "_start step op_add leaf", "_start step op_add relay leaf"},
		{"probes get it back", "probes/app", nil, "_start step op_add relay leaf", "_start step op_add leaf"},
		{"unless told not to", "probes/app", func(o *profgen.ContextOptions) { o.MaxTailCalls = new(0) }, "_start step op_add leaf", "_start step op_add relay leaf"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			a, opts := load(t, tt.build), allContexts()
			if tt.change != nil {
				tt.change(&opts.Profile.Contexts)
			}
			profile, _ := generate(t, a.Bin, asData(t, a.record(hybrid)), opts)
			if names := contextNames(profile); !names[tt.want] || names[tt.absent] {
				t.Errorf("want %q and not %q among %q", tt.want, tt.absent, slices.Sorted(maps.Keys(names)))
			}
		})
	}
}

// Pre-inlining later gives what pre-inlining at once does.
func TestRefine(t *testing.T) {
	for _, build := range []string{"pie/app", "probes/app"} {
		a := load(t, build)
		raw, _ := generate(t, a.Bin, asData(t, a.record(hybrid)), allContexts())
		before := text(t, raw)
		refined, err := profgen.Refine(t.Context(), raw, a.Bin, nil)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(a.plain(t, hybrid, a.samples), text(t, refined)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", build, diff)
		}
		if text(t, raw) != before {
			t.Errorf("%s: Refine changed its input", build)
		}

		hashed := &sampleprof.Profile{Flags: sampleprof.MD5Names}
		if err := hashed.Merge(raw, 1); err != nil {
			t.Fatal(err)
		}
		hashed, err = profgen.Refine(t.Context(), hashed, a.Bin, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := hashed.Function("_start").Total, refined.Function("_start").Total; got != want {
			t.Errorf("%s: with MD5 names _start has the total %d, want %d", build, got, want)
		}
	}
}

func TestRawWeightsOfSampledAddresses(t *testing.T) {
	for _, build := range []string{"pie/app", "arm64/app", "probes/app"} {
		a := load(t, build)
		returnFrom := func(caller string) uint64 {
			for inst := range a.Bin.Insts(a.addr(t, caller), ^uint64(0)) {
				if a.Bin.IsCall(inst.Addr) {
					return inst.Addr + uint64(inst.Size)
				}
			}
			return 0
		}
		// Both return addresses lie past their functions' prologues.
		samples := []lbr.Sample{
			{Stack: []uint64{returnFrom("op_mul"), returnFrom("step"), returnFrom("_start")}, Weight: 3000},
			{Stack: []uint64{returnFrom("op_add"), returnFrom("step"), returnFrom("_start")}, Weight: 1000},
		}
		profile, report := generate(t, a.Bin, asData(t, a.Record(stacks, samples)), rawWeights())
		if report.Method != profgen.Addresses || !strings.Contains(report.String(), "sampled addresses") {
			t.Errorf("%s: the report does not say how it counted:\n%s", build, report)
		}
		step := profile.Function("step")
		mul, add := callsTo(step, "op_mul"), callsTo(step, "op_add")
		if add == 0 || mul != 3*add || profile.Function("op_mul").Head == 0 || callsTo(profile.Function("_start"), "step") == 0 {
			t.Errorf("%s: want step to call op_mul three times as often as op_add:\n%s", build, text(t, profile))
		}

		profile, _ = generate(t, a.Bin, asData(t, a.Record(clock, samples)), rawWeights())
		if profile.Len() != 2 || profile.Summary().Max != 3000 {
			t.Errorf("%s: without stacks, want two functions, weighted by period:\n%s", build, text(t, profile))
		}
	}
}

func TestLongRecordingsFitBranchWeights(t *testing.T) {
	a := load(t, "pie/app")
	profile, _ := generate(t, a.Bin, asData(t, a.Record(clock, []lbr.Sample{
		{Stack: []uint64{a.addr(t, "leaf")}, Weight: 3 << 40},
		{Stack: []uint64{a.addr(t, "step")}, Weight: 1 << 40},
		{Stack: []uint64{a.addr(t, "relay")}, Weight: 1},
	})), rawWeights())
	for name, want := range map[string]uint64{"leaf": 3 << 30, "step": 1 << 30, "relay": 1} {
		if got, _ := profile.Function(name).Samples(sampleprof.Location{}); got != want {
			t.Errorf("%s has the count %d, want %d", name, got, want)
		}
	}
}

// perf record --call-graph lbr has the call stack in the branch stack.
func TestCallStackInBranchStack(t *testing.T) {
	a := load(t, "pie/app")
	var exact, calls []lbr.Sample
	for _, s := range a.samples {
		if len(s.Stack) > 1 && !a.Bin.InPrologueOrEpilogue(s.Stack[0]) {
			exact = append(exact, s)
			s.Branches = nil
			for _, returnAddr := range s.Stack[1:] {
				call, _ := a.Bin.CallBefore(returnAddr)
				s.Branches = append(s.Branches, lbr.Branch{From: call, To: a.addr(t, "leaf")})
			}
			calls = append(calls, s)
		}
	}
	event := &perf.Event{Name: "cycles", HasBranches: true, BranchFilter: perf.BranchCallStack | perf.BranchUser}
	if diff := cmp.Diff(a.plain(t, stacks, exact), a.plain(t, event, calls)); diff != "" {
		t.Errorf("profile (-want +got):\n%s", diff)
	}
}

func TestSamplesWithoutDebugInformation(t *testing.T) {
	a := load(t, "pie/app")
	opaque := lbr.Sample{Stack: []uint64{a.addr(t, "opaque")}}
	_, report := generate(t, a.Bin, asData(t, a.Record(clock, []lbr.Sample{opaque, {Stack: []uint64{a.addr(t, "leaf")}}})), nil)
	if report.Used != 1 || report.DroppedFor(profgen.NoDebugInfo) != 1 {
		t.Errorf("want one sample used and one without debug information:\n%s", report)
	}
	var counts lbr.Counts
	counts.AddRange(nil, lbr.Range{Start: opaque.Stack[0], End: opaque.Stack[0]}, 1)
	if _, err := profgen.Symbolize(t.Context(), &counts, a.Bin, nil); !errors.Is(err, profgen.ErrNoSamples) {
		t.Errorf("Symbolize = %v, want ErrNoSamples", err)
	}
}

// jit is one function of one-byte instructions, each with its own discriminator.
type jit []uint32

func (j jit) Insts(start, end uint64) iter.Seq[elfload.Inst] {
	return func(yield func(elfload.Inst) bool) {
		for addr := max(start, 0x100); addr < min(end, 0x100+uint64(len(j))); addr++ {
			if !yield(elfload.Inst{Addr: addr, Size: 1}) {
				return
			}
		}
	}
}

func (j jit) FuncAt(uint64) (*elfload.Func, error) {
	return &elfload.Func{Name: "f", Spans: []elfload.Span{{Start: 0x100, End: 0x100 + uint64(len(j))}}}, nil
}

func (j jit) AppendFrames(dst []elfload.Frame, vaddr uint64) ([]elfload.Frame, error) {
	return append(dst, elfload.Frame{Func: "f", StartLine: 10, Line: 10 + int(vaddr-0x100), Discriminator: j[vaddr-0x100]}), nil
}

func TestDiscriminators(t *testing.T) {
	code := jit{
		0,
		3 << 1,                                  // base 3
		3<<1 | 4<<1<<7,                          // and unrolled 4 times
		1 | 8<<1<<1,                             // base 0, unrolled 8 times
		(100&0x1f|0x20|100>>5<<6)<<1 | 2<<1<<14, // base 100, unrolled twice
		7 | 9<<3,                                // a call's probe 9
		7 | 9<<3 | 5<<16 | 1<<28,                // and with the base 5
		0,                                       // never reached
	}
	var counts lbr.Counts
	counts.AddRange(nil, lbr.Range{Start: 0x100, End: 0x106}, 10)
	profile, err := profgen.Symbolize(t.Context(), &counts, code, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := "f:70:0\n 0: 10\n 1.3: 10\n 2.3: 40\n 3: 80\n 4.100: 20\n 5.9: 10\n 6.5: 10\n 7: 0\n"
	if diff := cmp.Diff(want, text(t, profile)); diff != "" {
		t.Errorf("profile (-want +got):\n%s", diff)
	}
}

// Hosts can count with a stripped binary, and store the counts in any form.
func TestUnsymbolizedRoundTrip(t *testing.T) {
	for _, tt := range []struct {
		name, build, counter string
		event                *perf.Event
		base                 profgen.OffsetBase
		line                 string
	}{
		{"flat", "pie/app", "stripped/app", branches, profgen.FileBase, "->"},
		{"flat, by page", "fixed/app", "fixed/app", branches, profgen.PageBase, "->"},
		{"contexts of names", "arm64/app", "arm64/app", hybrid, profgen.NoBase, "[_start:2 @ step]\n"},
		{"contexts of addresses", "probes/app", "probes/app", hybrid, profgen.FileBase, " @ 0x"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			a, counter := load(t, tt.build), simulate.Open(t, "testdata/"+tt.counter)
			opts := &profgen.TextOptions{Base: tt.base}
			var stored profgen.Unsymbolized
			for half := range slices.Chunk(a.samples, numSamples/2) {
				counts, _, err := profgen.Count(t.Context(), counter, asData(t, a.Record(tt.event, half)), nil)
				if err != nil {
					t.Fatal(err)
				}
				var b strings.Builder
				if err := profgen.WriteUnsymbolized(t.Context(), &b, counts, counter, opts); err != nil || !strings.Contains(b.String(), tt.line) {
					t.Fatalf("WriteUnsymbolized = %v, want text with %q:\n%s", err, tt.line, &b)
				}
				if err := stored.Read(strings.NewReader(b.String()), a.Bin, opts); err != nil {
					t.Fatal(err)
				}
				wrong := &profgen.TextOptions{Base: (tt.base + 1) % 3}
				if wrong.BaseOf(a.Bin) != opts.BaseOf(a.Bin) {
					if err := stored.Read(strings.NewReader(b.String()), a.Bin, wrong); !errors.Is(err, profgen.ErrMismatch) || !strings.Contains(err.Error(), "TextOptions.Base") {
						t.Errorf("Read from the wrong base = %v, want an ErrMismatch that names the option", err)
					}
				}
			}
			got, err := stored.Symbolize(t.Context(), a.Bin, &allContexts().Profile)
			if err != nil {
				t.Fatal(err)
			}
			want, _ := generate(t, a.Bin, asData(t, a.record(tt.event)), allContexts())
			if !strings.HasPrefix(tt.line, "[") { // names do not tell what was inlined
				if diff := cmp.Diff(text(t, want), text(t, got)); diff != "" {
					t.Errorf("profile (-want +got):\n%s", diff)
				}
			} else if diff := cmp.Diff(strings.ReplaceAll(text(t, want), " !Attributes: 1\n", ""), text(t, got)); diff != "" {
				t.Errorf("profile (-want +got):\n%s", diff)
			}
		})
	}
}
