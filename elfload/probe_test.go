package elfload_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

func showProbes(t *testing.T, path string) string {
	return testenv.Run(t, "llvm-profgen-22", "--binary="+path, "--output="+os.DevNull, "--show-disassembly-only",
		"--show-pseudo-probe")
}

// listProbes spells each probe of f as llvm-profgen does, after its address,
// and each node's description.
func listProbes(t *testing.T, f *elfload.File) (probes, descs []string) {
	t.Helper()
	seen := map[*elfload.ProbeNode]bool{}
	var walk func(node, parent *elfload.ProbeNode, inlined string)
	walk = func(node, parent *elfload.ProbeNode, inlined string) {
		if node.Parent != parent {
			t.Errorf("%s has the wrong parent", node.Func)
		}
		descs = append(descs, fmt.Sprintf("GUID: %d Name: %s\nHash: %d\n", node.GUID, node.Func, node.Checksum))
		for _, p := range node.Probes {
			text := fmt.Sprintf("%x FUNC: %s Index: %d", p.Addr, p.Node.Func, p.Index)
			if p.Discriminator != 0 {
				text += fmt.Sprintf(" Discriminator: %d", p.Discriminator)
			}
			text += " Type: " + [...]string{"Block", "IndirectCall", "DirectCall"}[p.Kind]
			if inlined != "" {
				text += " Inlined:" + inlined
			}
			if f.IsInstruction(p.Addr) {
				probes = append(probes, text)
			}
		}
		for _, child := range node.Children {
			walk(child, node, fmt.Sprintf("%s @ %s:%d", inlined, node.Func, child.CallIndex))
		}
	}
	for _, fn := range allFuncs(t, f) {
		trees, err := f.Probes(fn)
		if err != nil {
			t.Fatal(err)
		}
		for _, tree := range trees {
			if !seen[tree] {
				seen[tree] = true
				walk(tree, nil, "")
			}
		}
	}
	slices.Sort(probes)
	slices.Sort(descs)
	return probes, slices.Compact(descs)
}

// checkProbes compares all probes with llvm-profgen's listing.
func checkProbes(t *testing.T, f *elfload.File, listing string) {
	t.Helper()
	var want, pending []string
	for line := range strings.Lines(listing) {
		if text, ok := strings.CutPrefix(line, " [Probe]:"); ok {
			pending = append(pending, strings.Join(strings.Fields(text), " "))
		} else if vaddr, _, ok := listedInst(line); ok {
			for _, text := range pending {
				want = append(want, fmt.Sprintf("%x %s", vaddr, text))
			}
			pending = nil
		}
	}
	slices.Sort(want)
	got, descs := listProbes(t, f)
	checkLines(t, got, want)
	head, _, _ := strings.Cut(listing, "Disassembly of")
	for _, desc := range descs {
		if !strings.Contains(head, desc) {
			t.Errorf("llvm-profgen does not list %q", desc)
		}
	}
}

func checkLines(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d of %d, want %d\n got %s\nwant %s", i, len(got), len(want), got[i], want[i])
		}
	}
	if len(got) != len(want) || len(got) == 0 {
		t.Errorf("got %d lines, want %d", len(got), len(want))
	}
}

func TestProbesOfFixture(t *testing.T) {
	f := open(t, fixture("app-probes"), nil)
	if !f.HasProbes() {
		t.Error("HasProbes() = false")
	}
	checkProbes(t, f, string(testenv.ReadFile(t, fixture("app-probes.profgen"))))

	// DWARF may lack a function, or call it something else.
	sym := symbol(t, f, "work")
	fn, _ := f.FuncAt(sym.Addr)
	want, _ := f.Probes(fn)
	got, err := f.Probes(&elfload.Func{
		Name: "other", Spans: []elfload.Span{{Start: sym.Addr, End: sym.Addr + sym.Size}},
	})
	if err != nil || len(got) != 1 || !slices.Equal(got, want) {
		t.Errorf("Probes of a function made from a symbol = %v, %v, want %v", got, err, want)
	}
}

func TestNoProbes(t *testing.T) {
	f := open(t, fixture("app"), nil)
	if trees, err := f.Probes(allFuncs(t, f)[0]); f.HasProbes() || trees != nil || err != nil {
		t.Errorf("HasProbes() = %t, Probes() = %v, %v, want none", f.HasProbes(), trees, err)
	}
}

// Static functions of one name get their own probes, as if their names differed.
func TestProbesOfNamesakes(t *testing.T) {
	got, _ := listProbes(t, open(t, fixture("app-probes-namesakes"), nil))
	want, _ := listProbes(t, open(t, fixture("app-probes"), nil))
	unique := regexp.MustCompile(`\.__uniq\.\d+`)
	for i := range want {
		want[i] = unique.ReplaceAllString(want[i], "")
	}
	slices.Sort(want)
	checkLines(t, got, want)
}

func TestNamesakeWithoutProbes(t *testing.T) {
	const compile = "clang++-22 -O2 -g -fno-exceptions -c "
	f := open(t, build(t, compile+"app.cpp",
		compile+"util.cpp -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names",
		"ld.lld-22 app.o util.o -o out"), nil)
	helpers, err := f.FuncsNamed("helper")
	if err != nil || len(helpers) != 2 {
		t.Fatalf("FuncsNamed(helper) = %v, %v, want two", helpers, err)
	}
	for want, fn := range helpers {
		if trees, err := f.Probes(fn); err != nil || len(trees) != want {
			t.Errorf("the helper of %s has %d trees (error %v), want %d", fn.File, len(trees), err, want)
		}
	}
}

func TestProbesOfCompilers(t *testing.T) {
	const flags = " -O2 -g -fpseudo-probe-for-profiling -funique-internal-linkage-names -fuse-ld=lld util.cpp -o out "
	const small = flags + "-fno-exceptions -nostdlib -static app.cpp"
	for name, command := range map[string]string{
		"absolute addresses": "clang++-14" + small + " -fuse-ld=bfd",
		"flow-sensitive":     "clang++-22 -mllvm -enable-fs-discriminator" + flags + "library.cpp",
		"ThinLTO":            "clang++-22 -flto=thin" + small,
		"AArch64":            "clang++-22 --target=aarch64-linux-gnu" + small,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := build(t, command)
			checkProbes(t, open(t, path, nil), showProbes(t, path))
		})
	}
}

// The probes of a cold part follow a sentinel that names its symbol.
func TestProbesOfSplitFunction(t *testing.T) {
	f := open(t, build(t, "clang-22 --target=x86_64-linux-gnu -nostdlib -static -fuse-ld=lld split.s -o out"), nil)
	hot, cold := symbol(t, f, "work").Addr, symbol(t, f, "work.cold").Addr
	trees, err := f.Probes(&elfload.Func{
		Name: "work", Spans: []elfload.Span{{Start: hot, End: hot + 2}, {Start: cold, End: cold + 2}},
	})
	if err != nil {
		t.Fatal(err)
	}
	got := map[uint32]uint64{}
	for _, tree := range trees {
		for _, p := range tree.Probes {
			got[p.Index] = p.Addr
		}
	}
	if want := map[uint32]uint64{1: hot, 2: hot + 1, 3: cold + 1}; len(trees) != 2 || !maps.Equal(got, want) {
		t.Errorf("got %d trees with probes at %#x, want 2 with %#x", len(trees), got, want)
	}
}

func TestProbesOfStripped(t *testing.T) {
	want, _ := listProbes(t, open(t, fixture("app-probes"), nil))
	stripped := testenv.WriteFile(t, "app", nil)
	for _, tt := range []struct {
		flag string
		opts *elfload.Options
	}{
		{"--strip-sections", &elfload.Options{DebugFile: fixture("app-probes")}},
		{"--discard-all", nil},
	} {
		testenv.Run(t, "llvm-objcopy-22", tt.flag, "--keep-section=.debug*", fixture("app-probes"), stripped)
		got, _ := listProbes(t, open(t, stripped, tt.opts))
		checkLines(t, got, want)
	}
}
