package lbr_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
)

var _ lbr.Verifier = (*elfload.File)(nil)

// A fixture is a binary, whose addresses the tests spell as "symbol", "symbol+2" or "out".
type fixture struct {
	*elfload.File
	t *testing.T
}

func openFixture(t *testing.T, name string) fixture {
	t.Helper()
	return fixture{simulate.Open(t, filepath.Join("testdata", name)), t}
}

func (b fixture) addr(text string) uint64 {
	b.t.Helper()
	name, offsetText, _ := strings.Cut(text, "+")
	offset, _ := strconv.ParseUint(offsetText, 10, 64)
	if name == "out" {
		return lbr.External
	}
	if call, isStub := strings.CutPrefix(name, "stubOf."); isStub {
		inst, _ := b.InstAt(b.addr(call))
		return inst.Target
	}
	sym, ok := b.Symbol(name)
	if !ok {
		b.t.Fatalf("%s has no symbol %s", b.Name(), name)
	}
	return sym.Addr + offset
}

// sample reads entries such as "a>b c>d", oldest first, and return addresses, innermost first.
func (b fixture) sample(entries, returnAddrs string) lbr.Sample {
	var ends []uint64
	for end := range strings.FieldsSeq(strings.ReplaceAll(entries, ">", " ")) {
		ends = append(ends, b.addr(end))
	}
	s := lbr.Sample{Branches: oldestFirst(ends...), Stack: []uint64{ends[len(ends)-1]}}
	for addr := range strings.FieldsSeq(returnAddrs) {
		s.Stack = append(s.Stack, b.addr(addr))
	}
	return s
}

// counts reads contexts such as "call: a-b c>d; e>f". An item counts as often as it is listed.
func (b fixture) counts(text string) *lbr.Counts {
	counts := new(lbr.Counts)
	for context := range strings.SplitSeq(text, ";") {
		var callers []uint64
		for word := range strings.FieldsSeq(context) {
			if from, to, isBranch := strings.Cut(word, ">"); isBranch {
				counts.AddBranch(callers, lbr.Branch{From: b.addr(from), To: b.addr(to)}, 1)
			} else if start, end, isRange := strings.Cut(word, "-"); isRange {
				counts.AddRange(callers, lbr.Range{Start: b.addr(start), End: b.addr(end)}, 1)
			} else {
				callers = append(callers, b.addr(strings.TrimSuffix(word, ":")))
			}
		}
	}
	return counts
}

// findings are the figures of a Verifier.
type findings struct{ Repeated, Impossible, Doubtful uint64 }

func findingsOf(s lbr.Stats) findings { return findings{s.Repeated, s.Impossible, s.Doubtful} }

// An entriesCase is a sample, and what it must give with contexts. Flat, it must give their sum.
type entriesCase struct {
	name, entries, stack, want string
	findings
}

func checkCases(t *testing.T, file string, cases []entriesCase) {
	for _, tt := range cases {
		t.Run(file+"/"+tt.name, func(t *testing.T) {
			bin := openFixture(t, file)
			want := bin.counts(tt.want)
			for _, contexts := range []bool{true, false} {
				if !contexts {
					want.Flatten()
				}
				c := lbr.NewCounter(bin.File, &lbr.Options{Contexts: contexts, ExactStacks: true})
				c.Add(bin.sample(tt.entries, tt.stack))
				if diff := cmp.Diff(listed(want), listed(c.Snapshot())); diff != "" {
					t.Errorf("%s, contexts=%t (-want +got):\n%s", tt.entries, contexts, diff)
				}
				if got := findingsOf(c.Stats()); got != tt.findings {
					t.Errorf("%s, contexts=%t: %+v, want %+v", tt.entries, contexts, got, tt.findings)
				}
			}
			if err := bin.Err(); err != nil {
				t.Error(err)
			}
		})
	}
}

var (
	none       = findings{}
	repeated   = findings{Repeated: 1}
	impossible = findings{Impossible: 1}
	doubtful   = findings{Doubtful: 1}
)

func TestEntriesThatFollowThemselves(t *testing.T) {
	checkCases(t, "app", []entriesCase{
		{
			"a call pops one frame", "again>top callLeaf>leaf callLeaf>leaf", "back1 back4",
			"callAny: again>top top-callLeaf callLeaf>leaf", repeated,
		},
		{
			"a return pushes one frame", "callLeaf>leaf leafRet>back1 leafRet>back1", "back4",
			"callAny: callLeaf>leaf; callAny callLeaf: leaf-leafRet leafRet>back1", repeated,
		},
		{
			"a jump forwards", "leafRet>back1 skip>skipped skip>skipped", "back4",
			"callAny: back1-skip skip>skipped; callAny callLeaf: leafRet>back1", repeated,
		},
		{
			"a jump back over calls", "out>back4 again>top again>top", "back1",
			"out>back4; callLeaf: back4-again again>top", repeated,
		},
		{
			"a conditional jump back over a jump", "jumpingEnd>jumping jumpingEnd>jumping", "back4",
			"callAny: jumpingEnd>jumping", repeated,
		},
		{
			"a call of a stub", "skip>skipped callPuts>stubOf.callPuts callPuts>stubOf.callPuts", "back2 back4",
			"callAny: skip>skipped skipped-callPuts", repeated,
		},
		{
			"a call from outside", "skip>skipped callPuts>out out>leaf out>leaf", "out back2 back4",
			"out>leaf; callAny: skip>skipped skipped-callPuts", repeated,
		},
		{
			"a return from outside", "skip>skipped callPuts>out out>back2 out>back2", "back4",
			"out>back2; callAny: skip>skipped skipped-callPuts", repeated,
		},
		{
			"further back it may be a gap", "again>top callLeaf>leaf callLeaf>leaf spinEnd>spin", "back1 back4",
			"again>top top-callLeaf; callAny: callLeaf>leaf; callAny callLeaf: leaf-spinEnd spinEnd>spin", repeated,
		},
		{
			"a loop that may lack its calls", "callingEnd>calling callingEnd>calling", "back4",
			"callingEnd>calling; callAny: callingEnd>calling", doubtful,
		},
		{"a tight loop", "spinEnd>spin spinEnd>spin", "back1", "callLeaf: spin-spinEnd spinEnd>spin spinEnd>spin", none},
		{
			"a recursive call", "callSelf>recurse callSelf>recurse", "backSelf backSelf",
			"callSelf>recurse; callSelf: recurse-callSelf callSelf>recurse", none,
		},
		{
			"returns from recursion", "recurseRet>backSelf recurseRet>backSelf", "",
			"callSelf: backSelf-recurseRet recurseRet>backSelf; callSelf callSelf: recurseRet>backSelf", none,
		},
		{"page faults of one instruction", "out>spin out>spin", "", "out>spin out>spin", none},
		{"external code", "out>out out>out out>leaf", "", "out>leaf", none},
		{"with external code between", "out>leaf out>out out>leaf", "", "out>leaf out>leaf", none},
	})
}

func TestEntriesThatNoInstructionMade(t *testing.T) {
	// Neither range beside the entry counts, nor one across it, and the older ones lose their callers.
	between := func(name, entry string) entriesCase {
		return entriesCase{
			name, "out>back4 again>top " + entry + " spinEnd>spin spinEnd>spin", "back1",
			"out>back4 back4-again again>top; callLeaf: spin-spinEnd spinEnd>spin spinEnd>spin", impossible,
		}
	}
	checkCases(t, "app", []entriesCase{
		between("no branch", "top>leaf"),
		between("the middle of an instruction", "callLeaf+1>leaf"),
		between("a call of another function", "callLeaf>recurse"),
		between("a call of a stub that it does not name", "callLeaf>stubOf.callPuts"),
		between("a stub of another function", "callPuts>leaf"),
		between("a jump to elsewhere", "again>leaf"),
		between("a conditional jump to elsewhere", "skip>leaf"),
		between("into the middle of an instruction", "callAny>spin+1"),
		between("not the instruction before its jump", "spin>spin"),
		between("a nop that no table lists", "leaf>spin"),
	})
}

func TestEntriesThatOnlySeemImpossible(t *testing.T) {
	checkCases(t, "app", []entriesCase{
		{
			"an interrupt at a jump", "leafRet>back1 skip>out out>skip", "",
			"out>skip back1-skip; callLeaf: leafRet>back1", none,
		},
		{"a fused comparison", "compare>spin compare>spin", "back1", "callLeaf: spin-spinEnd spinEnd>spin spinEnd>spin", none},
		{"a jump that was not taken", "spinEnd>leafRet", "", "spinEnd>leafRet", none},
		{"a return that jumps", "leafRet>recurse", "", "leafRet>recurse", none},
		{"a system call", "sysCall>spin", "back1", "sysCall>spin", none},
		{"an aborted transaction", "inside>fallback", "", "inside>fallback", none},
		{"an abort in a callee", "callSelf>fallback", "back1", "callSelf>fallback", none},
		{"a restarted sequence", "inside>restart", "", "inside>restart", none},
		{"a stub left out", "callOwn>exported", "back3 back4", "callAny: callOwn>exported", doubtful},
		{"a trip outside left out", "callPuts>back2", "", "callPuts>back2", doubtful},
	})
	checkCases(t, "app-signals", []entriesCase{
		{"straight into a handler", "again>top top>leaf", "back1", "again>top top-top top>leaf", doubtful},
		{"but not into its middle", "top>spin", "", "", impossible},
	})
}

func TestPatchedPrograms(t *testing.T) {
	checkCases(t, "app", []entriesCase{
		{"a sled that is off", "callAny>traced traced>tracedBody", "back4", "callAny>traced; callAny: traced-traced traced>tracedBody", none},
		{
			"an entry sled", "callAny>traced traced+6>leaf leafRet>tracedBody", "back4",
			"callAny>traced; callAny: traced-traced traced>leaf; callAny traced: leaf-leafRet leafRet>tracedBody", none,
		},
		{
			"an exit sled", "event>tracedExit tracedExit+6>leaf", "back4",
			"callAny: event>tracedExit tracedExit-tracedExit tracedExit>leaf", none,
		},
		{"an exit sled that is off", "tracedExit>back4", "", "callAny: tracedExit>back4", none},
		{
			"an event sled", "traced>tracedBody eventCall>leaf", "tracedExit",
			"traced>tracedBody tracedBody-eventCall eventCall>leaf", none,
		},
		{
			"a patchable entry", "nops>leaf spinEnd>spin", "patchableRet back4",
			"callAny: nops>leaf; callAny nops: leaf-spinEnd spinEnd>spin", none,
		},
	})
}

// keptInAnyKernel are right with tables, and without.
var keptInAnyKernel = []entriesCase{
	{"a label that jumps", "out>main labelOff>cold", "", "out>main main-labelOff labelOff>cold", none},
	{"a label that is gone", "out>main staticCall>first", "back1", "out>main main-staticCall staticCall>first", none},
	{
		"a static call of another function", "coldEnd>warm staticCall>second secondRet>back1", "",
		"coldEnd>warm warm-staticCall staticCall>second; staticCall: second-secondRet secondRet>back1", none,
	},
	{"a static call that is gone", "coldEnd>warm plainCall>first", "back2", "coldEnd>warm warm-plainCall plainCall>first", none},
	{"a static tail call", "staticTail>second", "back2", "plainCall: staticTail>second", none},
	{"a static tail call that returns", "staticTail>back2", "", "plainCall: staticTail>back2", none},
	{"a trampoline", "__SCT__hook>second", "back1", "staticCall: __SCT__hook>second", none},
	{"a return thunk", "firstRet>return_thunk", "back2", "plainCall: firstRet>return_thunk", none},
	{
		"a return in its place", "plainCall>first firstRet>back2", "",
		"plainCall>first; plainCall: first-firstRet firstRet>back2", none,
	},
	{
		"a retpoline that became a short call", "thunkCall>second secondRet>thunkCall+2", "",
		"thunkCall>second; thunkCall: second-secondRet secondRet>back3", none,
	},
	{"one behind a fence", "thunkCall+3>second", "back3 back1", "staticCall: thunkCall>second", none},
	{"one on the call stack", "firstRet>return_thunk", "thunkCall+2", "thunkCall: firstRet>return_thunk", none},
	{
		"a tracer", "firstTrace>second secondRet>firstBody", "back2",
		"plainCall: firstTrace>second; plainCall firstTrace: second-secondRet secondRet>firstBody", none,
	},
	{
		"an interrupt", "coldEnd>warm warm>interrupt interruptEnd>back1", "",
		"coldEnd>warm warm-warm warm>interrupt interrupt-interruptEnd interruptEnd>back1", none,
	},
	{"a doubled call", "plainCall>first plainCall>first", "back2 back1", "staticCall: plainCall>first", repeated},
	{"no site", "warm>cold", "", "", impossible},
	{"padding", "idle+1>cold", "", "", impossible},
}

func TestPatchedKernels(t *testing.T) {
	for _, file := range []string{"kernel", "kernel-old"} {
		checkCases(t, file, keptInAnyKernel)
		checkCases(t, file, []entriesCase{
			{
				"an alternative", "altSite+1>second secondRet>back4", "",
				"altSite+1>second; altSite+1: second-secondRet secondRet>back4", none,
			},
			{"a jump over its padding", "altSite>back4", "back1", "staticCall: altSite>back4", none},
			{
				"a paravirtual call", "paravirt>second secondRet>paravirt+5", "",
				"paravirt>second; paravirt: second-secondRet secondRet>back5", none,
			},
			{"one that was inlined", "out>back4 staticTail>first", "", "out>back4 back4-staticTail staticTail>first", none},
			{"a call thunk", "plainCall>__pfx_first+7", "back2", "plainCall>first", none},
			{"one of a static call", "staticCall>__pfx_first+7", "back1", "staticCall>first", none},
			{"a label to elsewhere", "labelOff>warm", "", "", impossible},
			{"a call that no table lists", "plainCall>second", "", "", impossible},
			{"an interrupt to no entry code", "warm>second", "", "", impossible},
			{"no range passes a plain call", "out>back1 thunkCall>thunk", "", "out>back1 thunkCall>thunk", none},
		})
	}
	for _, file := range []string{"kernel-bare", "kernel-future"} {
		checkCases(t, file, keptInAnyKernel)
		checkCases(t, file, []entriesCase{
			{"any call may be static", "plainCall>second", "back2", "plainCall>second", none},
			{"any nop may be a label", "labelOff>warm", "back1", "staticCall: labelOff>warm", none},
		})
	}
	checkCases(t, "kernel-arm64", []entriesCase{
		{
			"a tracer", "out>main nops+4>first firstRet>labelOff", "",
			"out>main main-nops nops>first; nops: first-firstRet firstRet>labelOff", none,
		},
		{"a label", "labelOff>cold", "back2", "farCall: labelOff>cold", none},
		{
			"alternatives", "out>main altOff>first firstRet>back1", "",
			"out>main main-altOff altOff>first; altOff: first-firstRet firstRet>back1", none,
		},
		{"an exception", "back1>vector vectorEnd>back1", "", "back1>vector vector-vectorEnd vectorEnd>back1", none},
		{"a thunk left out", "farCall>first", "back2", "farCall>first", doubtful},
		{"a thunk for another", "farCall>main", "", "", impossible},
	})
}

func TestStatsOfEntriesThatAreLeftOut(t *testing.T) {
	bin := openFixture(t, "app")
	s := bin.sample("top>leaf callLeaf>recurse again>top callLeaf>leaf callLeaf>leaf", "")
	s.Stack = nil
	s.Weight = 3
	for _, tt := range []struct {
		name   string
		opts   lbr.Options
		want   lbr.Stats
		counts string
	}{
		{
			"by default", lbr.Options{},
			lbr.Stats{Sources: 15, FalseSources: 3, Jumps: 6, Ranges: 3, Repeated: 3, Impossible: 6},
			"again>top top-callLeaf callLeaf>leaf",
		},
		{
			"kept", lbr.Options{KeepImpossible: true},
			lbr.Stats{Sources: 15, FalseSources: 3, Jumps: 6, Ranges: 3, BadRanges: 6, Repeated: 3, Doubtful: 6},
			"top>leaf callLeaf>recurse again>top top-callLeaf callLeaf>leaf",
		},
		{
			"filtered", lbr.Options{Filtered: true, Contexts: true},
			lbr.Stats{Sources: 15, FalseSources: 3, Jumps: 6, Impossible: 6},
			"again>top callLeaf>leaf callLeaf>leaf",
		},
	} {
		c := lbr.NewCounter(bin.File, &tt.opts)
		if got := c.Add(s); got != lbr.Counted {
			t.Errorf("%s: Add = %v", tt.name, got)
		}
		if got := c.Stats(); got != tt.want {
			t.Errorf("%s: Stats = %+v, want %+v", tt.name, got, tt.want)
		}
		want := bin.counts(strings.Repeat(tt.counts+" ", int(s.Weight)))
		if diff := cmp.Diff(listed(want), listed(c.Drain())); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
		if got := c.Stats(); got != (lbr.Stats{}) {
			t.Errorf("%s: after Drain, Stats = %+v", tt.name, got)
		}
		if allocs := testing.AllocsPerRun(10, func() { c.Add(s) }); allocs != 0 {
			t.Errorf("%s: Add allocates %v times", tt.name, allocs)
		}
	}
}

func TestASampleOfImpossibleEntries(t *testing.T) {
	bin := openFixture(t, "app")
	if got := lbr.NewCounter(bin.File, &lbr.Options{ExactStacks: true}).Add(bin.sample("top>spin top>spin", "")); got != lbr.BadEntries {
		t.Errorf("Add = %v, want %v", got, lbr.BadEntries)
	}
}

func TestPatchSitesAreNoSignOfAnotherBuild(t *testing.T) {
	for _, file := range []string{"kernel", "kernel-bare"} {
		bin := openFixture(t, file)
		c := lbr.NewCounter(bin.File, nil)
		c.Add(bin.sample("labelOff>cold thunkCall+3>second idle>cold", ""))
		if got := c.Stats(); got.Sources != 3 || got.FalseSources != 1 {
			t.Errorf("%s: Stats = %+v, want 3 sources, of which the padding is false", file, got)
		}
	}
}

// Damage to a table may change what is dropped. It must not panic, or count what is no code.
func TestDamagedTables(t *testing.T) {
	for _, file := range []string{"app", "kernel", "kernel-old", "kernel-arm64"} {
		data := testenv.ReadFile(t, filepath.Join("testdata", file))
		headers, err := elf.NewFile(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range headers.Sections {
			isTable := s.Type == elf.SHT_PROGBITS && s.Flags&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC
			for offset := s.Offset; isTable && offset < s.Offset+s.Size; offset++ {
				damaged := slices.Clone(data)
				damaged[offset] ^= 0x1b
				if err := countEveryAddress(damaged); err != nil {
					t.Fatalf("%s, damaged at %#x: %v", file, offset, err)
				}
			}
		}
	}
}

// countEveryAddress counts a branch from and to each byte of a binary's code.
func countEveryAddress(data []byte) error {
	bin, err := elfload.NewFile(bytes.NewReader(data), int64(len(data)), nil)
	if err != nil {
		return err
	}
	main, _ := bin.Symbol("main")
	c := lbr.NewCounter(bin, &lbr.Options{Contexts: true, ExactStacks: true})
	for inst := range bin.Insts(0, math.MaxUint64) {
		for addr := inst.Addr; addr < inst.Addr+uint64(inst.Size); addr++ {
			c.Add(lbr.Sample{Branches: oldestFirst(inst.Addr, addr, addr, main.Addr), Stack: []uint64{addr, addr}})
		}
	}
	for r := range c.Snapshot().Total().Ranges() {
		if !bin.IsInstruction(r.Start) || !bin.IsInstruction(r.End) {
			return fmt.Errorf("the range %x is not one of instructions", r)
		}
	}
	return bin.Err()
}
