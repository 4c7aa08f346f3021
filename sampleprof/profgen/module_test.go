package profgen_test

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const (
	toyKernels    = "../../elfload/testdata/modules/"
	installedPath = "/lib/modules/6.12.0-toy/kernel/drivers/toy-disk.ko.xz"
)

func bootKernel(t *testing.T, machine string) simulate.Kernel {
	t.Helper()
	return simulate.Kernel{
		Image:  simulate.Open(t, toyKernels+machine+"/vmlinux"),
		Module: simulate.Open(t, toyKernels+machine+"/toy-disk.ko"),
		Path:   installedPath,
	}
}

func partsOf(k simulate.Kernel) []*elfload.File { return []*elfload.File{k.Image, k.Module} }

// generateKernel also checks that each report accounts for every sample.
func generateKernel(
	t *testing.T, bins []*elfload.File, recordings []profgen.Recording, opts *profgen.Options,
) (*sampleprof.Profile, *profgen.Report) {
	t.Helper()
	profile, report, err := profgen.GenerateKernel(t.Context(), bins, recordings, opts)
	if err != nil {
		t.Fatalf("GenerateKernel: %v", err)
	}
	for _, r := range append(report.Parts, report) {
		checkAccount(t, r)
	}
	return profile, report
}

// callsOf returns the targets of all calls on a function's own lines.
func callsOf(t *testing.T, profile *sampleprof.Profile, name string) map[string]uint64 {
	t.Helper()
	calls := make(map[string]uint64)
	f := profile.Function(name)
	if f == nil {
		t.Fatalf("no %s in:\n%s", name, text(t, profile))
	}
	for loc := range f.Lines() {
		for callee, n := range f.Calls(loc) {
			calls[callee] += n
		}
	}
	return calls
}

func branchesTo(samples []lbr.Sample, addr uint64) (n uint64) {
	for _, s := range samples {
		for _, b := range s.Branches {
			if b.To == addr {
				n++
			}
		}
	}
	return n
}

// checkCalls holds the calls and the head samples of a kernel's profile against the walk.
func checkCalls(t *testing.T, k simulate.Kernel, samples []lbr.Sample, profile *sampleprof.Profile) {
	t.Helper()
	for caller, callees := range map[string][]string{
		"kernel_read": {"toy_read"},
		"toy_read":    {"kernel_copy", "toy_fail", "toy_poll"},
	} {
		want := make(map[string]uint64)
		for _, callee := range callees {
			want[callee] = branchesTo(samples, k.Addr(t, callee))
			if f := profile.Function(callee); f == nil || f.Head != want[callee] {
				t.Errorf("want %d head samples of %s in:\n%s", want[callee], callee, text(t, profile))
			}
		}
		if diff := cmp.Diff(want, callsOf(t, profile, caller)); diff != "" {
			t.Errorf("calls of %s (-want +got):\n%s", caller, diff)
		}
	}
}

func TestKernelProfileFromBranches(t *testing.T) {
	for _, machine := range []string{"x86_64", "aarch64"} {
		k := bootKernel(t, machine)
		module, _ := k.Module.Module()
		for k.Layout = range module.Layouts {
			samples := k.Run(t, numSamples)
			profile, report := generateKernel(t, partsOf(k), asData(t, k.Record(branches, samples)), nil)
			checkCalls(t, k, samples, profile)
			if report.Used != numSamples || report.BadRanges > 0 || report.Entries != (profgen.Entries{}) {
				t.Errorf("%s, layout %d: want all used:\n%s", machine, k.Layout, report)
			}
		}
	}
}

func TestWaysToRecordAModule(t *testing.T) {
	k := bootKernel(t, "x86_64")
	samples := k.Run(t, numSamples)
	profile, _ := generateKernel(t, partsOf(k), asData(t, k.Record(branches, samples)), nil)
	want := text(t, profile)
	for _, tt := range []struct {
		path string
		id   []byte
	}{
		{"[toy_disk]", nil},
		{"/lib/modules/5.14.0-other/weak-updates/toy_disk.ko", nil},
		{installedPath, k.Module.BuildID()},
	} {
		k.Path, k.BuildID = tt.path, mmap.BuildID(tt.id)
		records := k.Record(branches, samples)
		printed := strings.ReplaceAll(string(simulate.Text(records)), "r-xp", "---p")
		for _, recordings := range [][]profgen.Recording{asData(t, records), recording([]byte(printed))} {
			got, report := generateKernel(t, partsOf(k), recordings, nil)
			if diff := cmp.Diff(want, text(t, got)); diff != "" {
				t.Errorf("%sprofile (-want +got):\n%s", report, diff)
			}
		}
	}
}

// From Linux 6.4 on, the size of one module's mapping reaches over the code of others.
func TestOverlappingModules(t *testing.T) {
	k := bootKernel(t, "x86_64")
	neighbour := &perf.Mmap{PID: mmap.KernelPID, Mapping: mmap.Mapping{
		Start: simulate.ModuleStart - 0x1000, Size: 0x100000, Path: "[xfs]",
	}}
	samples := append(k.Run(t, numSamples), lbr.Sample{Stack: []uint64{simulate.ModuleStart - 0x800}})
	for _, place := range []int{1, 2} {
		records := slices.Insert(k.Record(clock, samples), place, perf.Record(neighbour))
		_, report := generateKernel(t, partsOf(k), asData(t, records), nil)
		if report.Used != numSamples || !strings.Contains(report.String(), "xfs (1 samples)") {
			t.Errorf("as mapping %d, want all used but that of xfs:\n%s", place, report)
		}
	}
}

func TestOtherBuildsOfAModule(t *testing.T) {
	k := bootKernel(t, "x86_64")
	rebuilt := k
	rebuilt.Module = simulate.Open(t, toyKernels+"other/rebuilt.ko")
	withID, otherRelease, displaced := rebuilt, k, rebuilt
	withID.BuildID = mmap.BuildID(rebuilt.Module.BuildID())
	otherRelease.Path = strings.Replace(installedPath, "6.12.0", "6.12.1", 1)
	displaced.BuildID = mmap.BuildID(k.Module.BuildID())
	tree, err := profgen.OpenDir(toyKernels+"x86_64", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	for _, tt := range []struct {
		running simulate.Kernel
		want    error
		reason  profgen.Reason
		mention string
	}{
		{withID, profgen.ErrOtherBuild, profgen.OtherBuild, "has build id"},
		{otherRelease, profgen.ErrOtherBuild, profgen.OtherBuild, "is for Linux 6.12.0-toy"},
		{rebuilt, profgen.ErrMismatch, profgen.Mismatch, "it is another build"},
		{displaced, profgen.ErrMismatch, profgen.Mismatch, "other code took its place"},
	} {
		for _, event := range []*perf.Event{branches, clock} {
			records := tt.running.Record(event, tt.running.Run(t, numSamples))
			_, _, err := profgen.GenerateKernel(t.Context(), partsOf(k), asData(t, records), nil)
			if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.mention) {
				t.Errorf("given, %s: got %v, want %v with %q", event.Name, err, tt.want, tt.mention)
			}
			found := &profgen.Options{Count: profgen.CountOptions{Find: tree.FindKernel}}
			profile, report := generateKernel(t, nil, asData(t, records), found)
			wasCounted := strings.Contains(text(t, profile), "toy_")
			if wasCounted || !strings.Contains(report.String(), tt.mention) || report.DroppedFor(tt.reason) == 0 && event == clock {
				t.Errorf("found, %s: want it left out with %q:\n%s%s", event.Name, tt.mention, report, text(t, profile))
			}
		}
	}
}

func TestSampleInAPatchedInstructionIsNoMismatch(t *testing.T) {
	k := bootKernel(t, "x86_64")
	// The call at this offset goes to a retpoline. It becomes a call of 2 or 3 bytes, and a nop.
	retpoline := k.Addr(t, "toy_patched") + 10
	samples := k.Run(t, numSamples)
	for range numSamples {
		samples = append(samples, lbr.Sample{Stack: []uint64{retpoline + 2}}, lbr.Sample{Stack: []uint64{retpoline + 3}})
	}
	if _, report := generateKernel(t, partsOf(k), asData(t, k.Record(clock, samples)), nil); report.Used != numSamples {
		t.Errorf("want the others used:\n%s", report)
	}
}

// LLD puts the stubs before the code, whose place then has to be told by call stacks or branches.
func TestModuleOfUnknownLayout(t *testing.T) {
	k := bootKernel(t, "aarch64")
	var want string
	for _, k.Layout = range []int{0, 2, 5} {
		samples := k.Run(t, numSamples)
		profile, report := generateKernel(t, partsOf(k), asData(t, k.Record(clock, samples)), nil)
		isTold := report.DroppedFor(profgen.Unplaced) > 0 && strings.Contains(report.String(), "perf record -b or -g")
		if strings.Contains(text(t, profile), "toy_") || !isTold {
			t.Errorf("layout %d: want the module unplaced:\n%s", k.Layout, report)
		}

		profile, report = generateKernel(t, partsOf(k), asData(t, k.Record(stacks, samples)), nil)
		if k.Layout == 0 {
			want = text(t, profile)
		}
		if diff := cmp.Diff(want, text(t, profile)); diff != "" || len(report.Dropped) > 0 {
			t.Errorf("layout %d: %sprofile (-want +got):\n%s", k.Layout, report, diff)
		}
	}
}

// The compiler marks a binary only if some function of it got such a discriminator.
func TestFlowSensitiveKernelWithAnUnmarkedModule(t *testing.T) {
	k := bootKernel(t, "x86_64")
	k.Image = simulate.Open(t, toyKernels+"other/flow-sensitive")
	samples := k.Run(t, numSamples)
	profile, _ := generateKernel(t, partsOf(k), asData(t, k.Record(branches, samples)), nil)
	checkCalls(t, k, samples, profile)
	if profile.Flags != sampleprof.FlowSensitive {
		t.Errorf("the profile is %v", profile.Flags)
	}
}

func TestCallsOfTheKernelByProbes(t *testing.T) {
	k := bootKernel(t, "x86_64")
	k.Module = simulate.Open(t, toyKernels+"other/probes.ko")
	samples := k.Run(t, numSamples)
	profile, _ := generate(t, k.Module, asData(t, k.Record(branches, samples)), nil)
	got, want := callsOf(t, profile, "toy_read")["kernel_copy"], branchesTo(samples, k.Addr(t, "kernel_copy"))
	if got != want || profile.Flags != sampleprof.ProbeBased {
		t.Errorf("want %d calls of kernel_copy, by probes:\n%s", want, text(t, profile))
	}
}

func TestKernelPartsHaveOneScale(t *testing.T) {
	k := bootKernel(t, "x86_64")
	samples := k.Run(t, numSamples)
	totals := func(period uint64) (kernel, module float64, halvings int) {
		for i := range samples {
			samples[i].Weight = period
			if samples[i].Stack[0] >= simulate.ModuleStart {
				samples[i].Weight *= 1000 // so that only the module would have to be halved
			}
		}
		profile, report := generateKernel(t, partsOf(k), asData(t, k.Record(clock, samples)), nil)
		if summary := profile.Summary(); summary.Max > math.MaxUint32 {
			t.Errorf("a count of %d", summary.Max)
		}
		if callsOf(t, profile, "toy_read")["kernel_copy"] == 0 {
			t.Errorf("no call of the kernel in:\n%s", text(t, profile))
		}
		return float64(profile.Function("kernel_copy").Total), float64(profile.Function("toy_read").Total), report.Halvings
	}
	kernel, module, none := totals(1e7)
	longKernel, longModule, halvings := totals(1e11)
	change := longModule / longKernel / (module / kernel)
	if none != 0 || halvings == 0 || math.Abs(change-1) > 0.01 {
		t.Errorf("with %d halvings, and then %d, the module's share changes %.3f times", none, halvings, change)
	}
}

func TestKernelFromStoredCounts(t *testing.T) {
	k := bootKernel(t, "x86_64")
	samples := k.Run(t, numSamples)
	for _, event := range []*perf.Event{branches, hybrid, stacks} {
		records := k.Record(event, samples)
		counts := countParts(t, partsOf(k), asData(t, records))
		got, err := profgen.SymbolizeKernel(t.Context(), partsOf(k), counts, nil)
		if err != nil {
			t.Fatal(err)
		}
		recorded, _ := generateKernel(t, partsOf(k), asData(t, records), nil)
		want := text(t, recorded)
		if event == branches { // Counts do not keep the target of the indirect call.
			_, target, _ := strings.Cut(want, " toy_read:")
			number, _, _ := strings.Cut(target, "\n")
			want = strings.Replace(want, " toy_read:"+number, "", 1)
		}
		if diff := cmp.Diff(want, text(t, got)); diff != "" || !strings.Contains(want, "toy_poll") {
			t.Errorf("%+v (-recorded +stored):\n%s", event, diff)
		}
	}
}

func TestColdIsDecidedForTheWholeKernel(t *testing.T) {
	k := bootKernel(t, "x86_64")
	samples := []lbr.Sample{
		{Stack: []uint64{k.Addr(t, "kernel_copy")}, Weight: 1e9},
		{Stack: []uint64{k.Addr(t, "kernel_idle")}, Weight: 1e8},
		{Stack: []uint64{k.Addr(t, "toy_read")}, Weight: 1e3},
		{Stack: []uint64{k.Addr(t, "toy_control")}, Weight: 1e1},
	}
	opts := &profgen.Options{Profile: profgen.ProfileOptions{RawWeights: true, TrimCold: true, ColdCutoff: 999_000}}
	profile, _ := generateKernel(t, partsOf(k), asData(t, k.Record(clock, samples)), opts)
	if got := text(t, profile); strings.Contains(got, "toy_") || !strings.Contains(got, "kernel_copy") {
		t.Errorf("want only the kernel's functions:\n%s", got)
	}
}

func TestKernelsThatCannotBeJoined(t *testing.T) {
	k := bootKernel(t, "x86_64")
	probed := k
	probed.Module = simulate.Open(t, toyKernels+"other/probes.ko")
	stripped := simulate.Open(t, toyKernels+"other/stripped.ko")
	arm := bootKernel(t, "aarch64")
	strict := &profgen.Options{Count: profgen.CountOptions{MinUsed: 0.9}}
	for _, tt := range []struct {
		running simulate.Kernel
		bins    []*elfload.File
		opts    *profgen.Options
		mention string
	}{
		{probed, partsOf(probed), nil, "-fpseudo-probe-for-profiling"},
		{k, []*elfload.File{k.Image, stripped}, nil, "CONFIG_DEBUG_INFO"},
		{k, []*elfload.File{k.Image, arm.Image}, nil, "one vmlinux"},
		{k, []*elfload.File{arm.Image, k.Module}, nil, "use that build"},
		{k, []*elfload.File{k.Module}, strict, "not the 90.0% required"},
		{k, nil, nil, "toy_disk ("},
	} {
		records := tt.running.Record(clock, tt.running.Run(t, numSamples))
		_, report, err := profgen.GenerateKernel(t.Context(), tt.bins, asData(t, records), tt.opts)
		if err == nil || !strings.Contains(err.Error(), tt.mention) {
			t.Errorf("got %v, want an error with %q", err, tt.mention)
		}
		if report != nil {
			checkAccount(t, report)
		}
	}
	// Each part alone has less than that, and a module that did not run is no fault.
	idle := simulate.Open(t, toyKernels+"other/gcc.ko")
	generateKernel(t, append(partsOf(k), idle), asData(t, k.Record(clock, k.Run(t, numSamples))), strict)
}

func TestModulesInADirectory(t *testing.T) {
	k := bootKernel(t, "x86_64")
	records := k.Record(clock, k.Run(t, numSamples))
	profile, _ := generateKernel(t, partsOf(k), asData(t, records), nil)
	want := text(t, profile)
	counts := countParts(t, partsOf(k), asData(t, records))
	k.Path = "[toy_disk]" // What is wrong with a file must not be guessed from the recorded path.
	pathless := k.Record(clock, k.Run(t, numSamples))

	module := testenv.ReadFile(t, k.Module.Name())
	stripped := testenv.ReadFile(t, toyKernels+"other/stripped.ko")
	otherRelease := []byte(strings.Replace(string(testenv.ReadFile(t, toyKernels+"other/rebuilt.ko")), "6.12.0", "6.11.0", 1))
	for _, tt := range []struct {
		files map[string][]byte
		note  string // if the module is left out
	}{
		{map[string][]byte{"renamed.ko.zst": zstd.EncodeTo(nil, module), "toy-disk.o": module}, ""},
		{map[string][]byte{"a/toy-disk.ko": stripped, "debug/toy-disk.ko": module}, ""},
		{map[string][]byte{"6.11/toy-disk.ko": otherRelease, "6.12/toy-disk.ko": module}, ""},
		{map[string][]byte{"toy-disk.ko/0123/elf": module}, ""},
		{map[string][]byte{"toy-disk.ko.debug": module}, ""},
		{map[string][]byte{"a/toy-disk.ko": module[:500], "b/toy-disk.ko": module}, ""},
		{map[string][]byte{"toy-disk.ko": stripped}, "CONFIG_DEBUG_INFO"},
		{map[string][]byte{"toy-disk.ko.xz": append([]byte("\xfd7zXZ\x00"), module...)}, "xz -dk"},
		{map[string][]byte{"cut/toy-disk.ko": module[:500]}, filepath.Join("cut", "toy-disk.ko")},
		{map[string][]byte{"empty/toy-disk.ko": nil}, filepath.Join("empty", "toy-disk.ko")},
		{map[string][]byte{"toy-disk.ko.debug": toyFile(t, "other/toy-disk.debug")}, "has no code"},
	} {
		dir, _ := openFiles(t, tt.files)
		opts := &profgen.Options{Count: profgen.CountOptions{Find: dir.FindKernel}}
		if tt.note != "" {
			_, report := generateKernel(t, []*elfload.File{k.Image}, asData(t, pathless), opts)
			if !strings.Contains(report.String(), tt.note) {
				t.Errorf("with no recorded path, want the note %q:\n%s", tt.note, report)
			}
		}
		got, report := generateKernel(t, []*elfload.File{k.Image}, asData(t, records), opts)
		isWhole := text(t, got) == want && report.Used == numSamples
		if isWhole != (tt.note == "") || !strings.Contains(report.String(), tt.note) {
			t.Errorf("want the note %q:\n%s", tt.note, report)
		}
		stored, notes, err := symbolizeKernel(t, []*elfload.File{k.Image}, counts, dir)
		if err != nil || (stored == want) != (tt.note == "") || !strings.Contains(notes, tt.note) {
			t.Errorf("from stored counts, got %v and want the note %q:\n%s", err, tt.note, notes)
		}
	}
}
