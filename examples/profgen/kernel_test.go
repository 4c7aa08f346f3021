package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const (
	toyTree   = "../../elfload/testdata/modules/x86_64"
	toyOthers = "../../elfload/testdata/modules/other"
)

func TestKernelGetsOneProfile(t *testing.T) {
	k := simulate.Kernel{
		Image: simulate.Open(t, toyTree+"/vmlinux"), Module: simulate.Open(t, toyTree+"/toy-disk.ko"), Path: "[toy_disk]",
	}
	data := perfData(t, k.Record(&perf.Event{Name: "cpu-clock:k", HasStacks: true}, k.Run(t, 1000)))
	image, module, idle := "--binary="+k.Image.Name(), "--binary="+k.Module.Name(), "--binary="+toyOthers+"/gcc.ko"
	profileOf := func(args ...string) string {
		return succeed(t, append(args, "--kernel", "--format=text", "--output=-")...).out
	}
	reportPath := filepath.Join(t.TempDir(), "report.json")
	want := profileOf(image, module, data, "--report="+reportPath)
	if !strings.Contains(want, "kernel_read:") || !strings.Contains(want, "toy_poll:") {
		t.Errorf("got the profile:\n%s", want)
	}
	var report profgen.Report
	if err := json.Unmarshal(testenv.ReadFile(t, reportPath), &report); err != nil {
		t.Fatal(err)
	}
	if report.Used != 1000 || len(report.Parts) != 2 || report.Parts[0].Used+report.Parts[1].Used != 1000 {
		t.Errorf("got the report %+v", report)
	}

	stored := t.TempDir()
	succeed(t, "--kernel", "--binary-dir="+toyTree, data, "--format=counts", "--output="+stored)
	counts := []string{"--up=" + stored + "/vmlinux.counts", "--up=" + stored + "/toy_disk.ko.counts"}
	for _, args := range [][]string{
		{"--binary-dir=" + toyTree, data},
		{module, idle, "--binary-dir=" + toyTree, data},
		append([]string{"--binary-dir=" + toyTree}, counts...),
		append([]string{module, idle, image}, counts...),
	} {
		if got := profileOf(args...); got != want {
			t.Errorf("with %v, got the profile:\n%s\nwant:\n%s", args, got, want)
		}
	}

	refused := filepath.Join(t.TempDir(), "refused")
	for _, input := range [][]string{{data}, counts} {
		args := append([]string{"--kernel", "--binary-dir=" + toyTree, "--format=propeller", "-o", refused}, input...)
		got := invoke(t.Context(), nil, args...)
		if _, err := os.Stat(refused); got.status != 1 || err == nil {
			t.Errorf("with no block maps, want no directory: %+v", got)
		}
	}

	rebuilt := "--binary=" + toyOthers + "/rebuilt.ko"
	got := invoke(t.Context(), nil, append([]string{"--kernel", image, rebuilt, "--output=-"}, counts...)...)
	if got.status != 1 || !strings.Contains(got.err, "use that build") {
		t.Errorf("with another build of the module: %+v", got)
	}

	earlier := testenv.WriteFile(t, "kernel.prof", []byte("earlier"))
	for _, input := range [][]string{{data}, counts} {
		args := append([]string{"--kernel", image, "--binary=" + toyOthers + "/stripped.ko", "-o", earlier}, input...)
		got := invoke(t.Context(), nil, args...)
		kept, _ := os.ReadFile(earlier)
		if got.status != 1 || !strings.Contains(got.err, "CONFIG_DEBUG_INFO") || string(kept) != "earlier" {
			t.Errorf("with a stripped module: %+v", got)
		}
	}
}
