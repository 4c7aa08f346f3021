package profgen_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// openFiles makes a directory of some files, and opens it.
func openFiles(t *testing.T, files map[string][]byte) (dir *profgen.Dir, root string) {
	t.Helper()
	root = t.TempDir()
	for name, data := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	dir, err := profgen.OpenDir(root, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dir.Close(); err != nil {
			t.Error(err)
		}
	})
	return dir, root
}

func toyFile(t *testing.T, name string) []byte {
	t.Helper()
	return testenv.ReadFile(t, toyKernels+name)
}

// recordKernel returns a recording of time samples, in which the module has its build id.
func recordKernel(t *testing.T, k simulate.Kernel) []profgen.Recording {
	t.Helper()
	k.BuildID = mmap.BuildID(k.Module.BuildID())
	return asData(t, k.Record(clock, k.Run(t, numSamples)))
}

// countParts returns the counts of each of the binaries.
func countParts(t *testing.T, bins []*elfload.File, recordings []profgen.Recording) []*lbr.Counts {
	t.Helper()
	results, err := profgen.CountAll(t.Context(), bins, recordings, nil)
	if err != nil {
		t.Fatal(err)
	}
	var counts []*lbr.Counts
	for _, r := range results {
		if r.Err != nil {
			t.Fatal(r.Err)
		}
		counts = append(counts, r.Counts)
	}
	return counts
}

// symbolizeKernel returns the profile as text, and the notes.
func symbolizeKernel(
	t *testing.T, bins []*elfload.File, counts []*lbr.Counts, dir *profgen.Dir,
) (profile, notes string, _ error) {
	t.Helper()
	opts := new(profgen.SymbolizeKernelOptions)
	opts.Profile.Note = func(note string) { notes += note + "\n" }
	if dir != nil {
		opts.Find = dir.FindOrigin
	}
	made, err := profgen.SymbolizeKernel(t.Context(), bins, counts, opts)
	if err != nil {
		return "", "", err
	}
	return text(t, made), notes, nil
}

// otherBuilds returns the kernel with another vmlinux, and with another module.
func otherBuilds(t *testing.T, k simulate.Kernel) (ofImage, ofModule simulate.Kernel) {
	t.Helper()
	ofImage, ofModule = k, k
	ofImage.Image = simulate.Open(t, toyKernels+"other/flow-sensitive")
	ofModule.Module = simulate.Open(t, toyKernels+"other/rebuilt.ko")
	return ofImage, ofModule
}

func TestStoredImageMayHaveAnyName(t *testing.T) {
	k := bootKernel(t, "x86_64")
	want, _ := generateKernel(t, partsOf(k), recordKernel(t, k), nil)
	program, programCounts := gccRun(t, "dwarf5")
	key, err := program.BuildKey()
	if err != nil {
		t.Fatal(err)
	}
	programCounts.SetOrigin(lbr.Origin{Build: lbr.Build(key), Binary: "vmlinux-viewer"})
	for _, name := range []string{"linux-6.12.debug", "[kernel.kallsyms]/0123/elf"} {
		dir, root := openFiles(t, map[string][]byte{
			name:             toyFile(t, "x86_64/vmlinux"),
			"toy-disk.ko":    toyFile(t, "x86_64/toy-disk.ko"),
			"vmlinux-viewer": testenv.ReadFile(t, program.Name()),
		})
		bins := []*elfload.File{simulate.Open(t, filepath.Join(root, name)), k.Module}
		counts := append(countParts(t, bins, recordKernel(t, k)), programCounts)
		got, notes, err := symbolizeKernel(t, nil, counts, dir)
		if diff := cmp.Diff(text(t, want), got); diff != "" || err != nil {
			t.Errorf("as %s: %v; profile (-want +got):\n%s", name, err, diff)
		}
		if !strings.Contains(notes, "vmlinux-viewer is neither") {
			t.Errorf("as %s, the notes lack the program:\n%s", name, notes)
		}
	}
}

func TestStoredCountsOfOneBuildAddUp(t *testing.T) {
	k := bootKernel(t, "x86_64")
	want, _ := generateKernel(t, partsOf(k), slices.Concat(recordKernel(t, k), recordKernel(t, k)), nil)
	counts := countParts(t, partsOf(k), recordKernel(t, k))
	copyOfModule := simulate.Open(t, k.Module.Name())
	for range 2 { // The first call must leave the counts as they were.
		got, _, err := symbolizeKernel(t, append(partsOf(k), copyOfModule), slices.Concat(counts, counts), nil)
		if diff := cmp.Diff(text(t, want), got); diff != "" || err != nil {
			t.Errorf("%v; profile (-want +got):\n%s", err, diff)
		}
	}
}

func TestStoredPartsThatCannotBeUsed(t *testing.T) {
	k := bootKernel(t, "x86_64")
	ofImage, ofModule := otherBuilds(t, k)
	counts := countParts(t, partsOf(k), recordKernel(t, k))
	image, module := counts[0], counts[1]
	ofBranches := countParts(t, partsOf(k), asData(t, k.Record(branches, k.Run(t, numSamples))))[0]
	inNoFunction := func(like *lbr.Counts) *lbr.Counts {
		stray := lbr.NewCounter(k.Image, &lbr.Options{AddressesOnly: true}).Drain()
		stray.AddRange(nil, lbr.Range{Start: 1, End: 1}, 1e6)
		stray.SetOrigin(like.Origin())
		stray.SetSampling(like.Sampling())
		return stray
	}
	tree, _ := openFiles(t, map[string][]byte{"toy-disk.ko": toyFile(t, "x86_64/toy-disk.ko")})
	for _, tt := range []struct {
		name   string
		bins   []*elfload.File
		counts []*lbr.Counts
		want   error
		note   string // if the module is only found
	}{
		{"another module", partsOf(ofModule), counts, profgen.ErrOtherBuild, ""},
		{"both modules", append(partsOf(k), ofModule.Module), counts, profgen.ErrOtherBuild, ""},
		{"another vmlinux", partsOf(ofImage), counts, profgen.ErrOtherBuild, ""},
		{"no counts of vmlinux", partsOf(k), []*lbr.Counts{module}, profgen.ErrNoSamples, ""},
		{"vmlinux in no function", partsOf(k), []*lbr.Counts{inNoFunction(image), module}, profgen.ErrNoSamples, ""},
		{"a module in none", partsOf(k), []*lbr.Counts{image, inNoFunction(module)}, profgen.ErrNoSamples, "toy-disk"},
		{"another kind", partsOf(k), []*lbr.Counts{ofBranches, module}, lbr.ErrKindMismatch, "record all parts alike"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if _, _, err := symbolizeKernel(t, tt.bins, tt.counts, nil); !errors.Is(err, tt.want) {
				t.Errorf("given: got %v, want %v", err, tt.want)
			}
			if tt.note == "" {
				return
			}
			_, notes, err := symbolizeKernel(t, tt.bins[:1], tt.counts, tree)
			if err != nil || !strings.Contains(notes, tt.note) {
				t.Errorf("found: got %v, want a note with %q:\n%s", err, tt.note, notes)
			}
		})
	}

	for says, bad := range map[string]*lbr.Counts{"are nil": nil, "name no build": new(lbr.Counts)} {
		_, _, err := symbolizeKernel(t, partsOf(k), []*lbr.Counts{bad, module}, nil)
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
	for _, dir := range []*profgen.Dir{nil, tree} {
		_, notes, err := symbolizeKernel(t, []*elfload.File{k.Module}, counts, dir)
		if err != nil || !strings.Contains(notes, string(image.Origin().Build)) {
			t.Errorf("got %v, want a note on the counts of vmlinux:\n%s", err, notes)
		}
	}
}

func TestTwoBuildsOfAPartAreRefused(t *testing.T) {
	k := bootKernel(t, "x86_64")
	ofImage, ofModule := otherBuilds(t, k)
	dir, _ := openFiles(t, map[string][]byte{
		"a/vmlinux":     toyFile(t, "x86_64/vmlinux"),
		"a/toy-disk.ko": toyFile(t, "x86_64/toy-disk.ko"),
		"b/vmlinux":     toyFile(t, "other/flow-sensitive"),
		"b/toy-disk.ko": toyFile(t, "other/rebuilt.ko"),
	})
	for says, other := range map[string]simulate.Kernel{"one vmlinux": ofImage, "one toy_disk": ofModule} {
		both := slices.Concat(recordKernel(t, k), recordKernel(t, other))
		opts := &profgen.Options{Count: profgen.CountOptions{Find: dir.FindKernel}}
		_, report, err := profgen.GenerateKernel(t.Context(), nil, both, opts)
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(report.String(), "left out") {
			t.Errorf("recorded: got %v, want an error with %q, and nothing left out:\n%s", err, says, report)
		}

		counts := slices.Concat(
			countParts(t, partsOf(k), recordKernel(t, k)), countParts(t, partsOf(other), recordKernel(t, other)))
		if _, _, err := symbolizeKernel(t, nil, counts, dir); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("stored: got %v, want an error with %q", err, says)
		}
	}
}

func TestMissingBuildsAreToldApart(t *testing.T) {
	k := bootKernel(t, "x86_64")
	other, _ := otherBuilds(t, k)
	both := slices.Concat(recordKernel(t, k), recordKernel(t, other))
	_, report := generateKernel(t, []*elfload.File{k.Module}, both, nil)
	for _, image := range []*elfload.File{k.Image, other.Image} {
		want := "vmlinux with build id " + mmap.BuildID(image.BuildID()).String()
		if !strings.Contains(report.String(), want) {
			t.Errorf("want %q in:\n%s", want, report)
		}
	}
}

func TestNameAloneDoesNotChooseAGivenModule(t *testing.T) {
	k := bootKernel(t, "x86_64")
	_, other := otherBuilds(t, k)
	records := k.Record(clock, k.Run(t, numSamples))
	for _, bins := range [][]*elfload.File{{k.Module, other.Module}, {other.Module, k.Module}} {
		_, _, joinedErr := profgen.GenerateKernel(t.Context(), bins, asData(t, records), nil)
		_, apartErr := profgen.CountAll(t.Context(), bins, asData(t, records), nil)
		for _, err := range []error{joinedErr, apartErr} {
			if err == nil || !strings.Contains(err.Error(), bins[0].Name()+" or "+bins[1].Name()) {
				t.Errorf("got %v, want an error that names both", err)
			}
		}
	}
	generateKernel(t, append(partsOf(k), simulate.Open(t, k.Module.Name())), asData(t, records), nil)
}

func TestOnePartTellsOfTheOthers(t *testing.T) {
	k := bootKernel(t, "x86_64")
	for bin, other := range map[*elfload.File]string{k.Image: "toy_disk (", k.Module: "vmlinux ("} {
		_, report := generate(t, bin, recordKernel(t, k), &profgen.Options{Count: profgen.CountOptions{Kernel: true}})
		if !strings.Contains(report.String(), "left out: "+other) {
			t.Errorf("want a note on %q:\n%s", other, report)
		}
	}
}

func TestModulesAreFoundOnlyForAKernel(t *testing.T) {
	k := bootKernel(t, "x86_64")
	dir, _ := openFiles(t, map[string][]byte{
		"vmlinux":       toyFile(t, "x86_64/vmlinux"),
		"a/toy-disk.ko": toyFile(t, "x86_64/toy-disk.ko"),
		"b/toy-disk.ko": toyFile(t, "other/rebuilt.ko"),
	})
	records := k.Record(clock, k.Run(t, numSamples))
	askedAboutModule := false
	find := func(recorded mmap.File) (*elfload.File, error) {
		askedAboutModule = askedAboutModule || strings.Contains(recorded.Path, "toy")
		return dir.Find(recorded)
	}
	results, err := profgen.CountAll(t.Context(), nil, asData(t, records), &profgen.CountOptions{Find: find})
	if !askedAboutModule {
		t.Error("Find was not asked about every sampled file")
	}
	if err != nil || len(results) != 1 || results[0].RecordedName() != "vmlinux" {
		t.Errorf("CountAll = %v, %v; want only vmlinux", results, err)
	}
}

func TestModulesAreReadWhenOneIsAskedFor(t *testing.T) {
	dir, root := openFiles(t, map[string][]byte{"toy-disk.ko": make([]byte, 1000)})
	if _, err := dir.FindOrigin(lbr.Origin{Binary: "app", Build: "0123"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("FindOrigin of a program: %v", err)
	}
	if bin, err := dir.FindKernel(mmap.File{Path: "/bin/app"}); bin != nil || err != nil {
		t.Errorf("Find of a program = %v, %v", bin, err)
	}
	// Had it been read by now, it would have been refused.
	if err := os.WriteFile(filepath.Join(root, "toy-disk.ko"), toyFile(t, "x86_64/toy-disk.ko"), 0o666); err != nil {
		t.Fatal(err)
	}
	if bin, err := dir.FindKernel(mmap.File{Path: "[toy_disk]"}); bin == nil || err != nil {
		t.Errorf("Find of the module = %v, %v", bin, err)
	}
}
