package elfload_test

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
)

const profgenFixtures = "../sampleprof/profgen/testdata/"

func TestInlineesAreThoseOfTheFrames(t *testing.T) {
	paths := []string{profgenFixtures + "pie/app", profgenFixtures + "arm64/app"}
	if self, err := os.Executable(); err == nil && runtime.GOOS == "linux" && runtime.GOARCH == "amd64" {
		paths = append(paths, self)
	}
	const enough = 300
	for _, path := range paths {
		bin := simulate.Open(t, path)
		found := 0
		for fn, err := range bin.Funcs() {
			if err != nil {
				t.Fatal(err)
			}
			want := make(map[string]bool)
			for inst := range bin.Insts(fn.Spans[0].Start, fn.Spans[0].End) {
				frames, _ := bin.AppendFrames(nil, inst.Addr)
				for _, frame := range frames[min(1, len(frames)):] {
					want[frame.Func] = true
				}
			}
			got, err := bin.Inlinees(fn)
			if err != nil || !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
				t.Errorf("%s: Inlinees(%s) = %v, %v; want %v", path, fn.Name, got, err, want)
			}
			found += len(got)
			if found > enough {
				break
			}
		}
		if found == 0 {
			t.Errorf("%s has no inlinees", path)
		}
	}
}

func TestProbeDescsAreThoseOfTheTrees(t *testing.T) {
	bin := simulate.Open(t, profgenFixtures+"probes/app")
	descs := make(map[string]elfload.ProbeDesc)
	for desc, err := range bin.ProbeDescs() {
		if err != nil {
			t.Fatal(err)
		}
		descs[desc.Func] = desc
	}
	step, err := bin.FuncsNamed("step")
	if err != nil {
		t.Fatal(err)
	}
	trees, err := bin.Probes(step[0])
	if err != nil {
		t.Fatal(err)
	}
	// The second is mix, which has no code of its own.
	for _, node := range []*elfload.ProbeNode{trees[0], trees[0].Children[0]} {
		if want := (elfload.ProbeDesc{Func: node.Func, GUID: node.GUID, Checksum: node.Checksum}); descs[node.Func] != want {
			t.Errorf("got %+v, want %+v", descs[node.Func], want)
		}
	}
	for desc, err := range simulate.Open(t, profgenFixtures+"pie/app").ProbeDescs() {
		t.Errorf("a binary without probes has %+v, %v", desc, err)
	}
}
