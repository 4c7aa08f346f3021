package bolt_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/lbr/record"
	"github.com/pgokit/pgokit/sampleprof/bolt"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

const rounds = "4000000"

// recordWithMispredictions records a program with call stacks, and returns the path of its
// perf.data. No processor marks the entries here, so every seventh is said to be mispredicted.
func recordWithMispredictions(t *testing.T, program string) string {
	t.Helper()
	opts := &record.Options{Stacks: true, Interval: 2 * time.Millisecond}
	recorder, err := record.Start(t.Context(), exec.Command(program, rounds), opts)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.Create(filepath.Join(t.TempDir(), "perf.data"))
	if err != nil {
		t.Fatal(err)
	}
	writer := perf.NewWriter(data, &perf.WriteOptions{Events: recorder.Info().Events})
	var batch perf.Batch
	for err == nil {
		err = recorder.ReadBatch(&batch)
		for i := 0; err == nil && i < batch.Len(); i++ {
			err = copyRecord(writer, &batch, i)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	if err := errors.Join(recorder.Wait(), writer.Close(), data.Close()); err != nil {
		t.Fatal(err)
	}
	return data.Name()
}

func copyRecord(w *perf.Writer, batch *perf.Batch, i int) error {
	if r := batch.SideBand(i); r != nil {
		return w.Write(r)
	}
	var s perf.Sample
	if err := batch.Sample(i, &s); err != nil {
		return err
	}
	for entry := i % 7; entry < len(s.Branches); entry += 7 {
		s.Mispredicted = append(s.Mispredicted, entry)
	}
	// Of a rewritten binary's stacks of 32 entries, perf2bolt would drop the newest two.
	s.Branches = s.Branches[:min(len(s.Branches), 31)]
	return w.Write(&s)
}

// writeProfile returns the path of a recording's profile, which has passed through stored counts.
func writeProfile(t *testing.T, bin *elfload.File, recording string, opts *bolt.Options) string {
	t.Helper()
	counts, _, err := profgen.Count(t.Context(), bin, profgen.Files(recording), &profgen.CountOptions{FlatBranches: true})
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := counts.MarshalBinary()
	counts = new(lbr.Counts)
	if err := counts.UnmarshalBinary(stored); err != nil {
		t.Fatal(err)
	}
	var text bytes.Buffer
	if err := bolt.Write(t.Context(), &text, counts, bin, opts); err != nil {
		t.Fatal(err)
	}
	return testenv.WriteFile(t, "app.preagg", text.Bytes())
}

// fdata returns the sorted lines of what perf2bolt makes of a profile.
func fdata(t *testing.T, program string, args ...string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fdata")
	testenv.Run(t, "perf2bolt-22", append(args, "-o", path, program)...)
	return slices.Sorted(strings.Lines(string(testenv.ReadFile(t, path))))
}

func checkAgainstPerf2bolt(t *testing.T, program, recording string, opts *bolt.Options) (profile string) {
	t.Helper()
	profile = writeProfile(t, simulate.Open(t, program), recording, opts)
	want := fdata(t, program, "-p", recording)
	if diff := cmp.Diff(want, fdata(t, program, "--pa", "-p", profile)); diff != "" {
		t.Errorf("the fdata of %s with %+v (-perf2bolt +ours):\n%s", program, opts, diff)
	}
	for _, mention := range []string{"qsort@PLT", "[unknown]", "descend"} {
		if !strings.Contains(strings.Join(want, ""), mention) {
			t.Errorf("the recording has nothing of %s", mention)
		}
	}
	return profile
}

func TestAgainstBOLT(t *testing.T) {
	testenv.Tool(t, "perf")
	app := filepath.Join(t.TempDir(), "app")
	testenv.Run(t, "clang++-22", "-O2", "-w", "-fno-omit-frame-pointer", "-fuse-ld=lld-22", "-Wl,--emit-relocs,--build-id",
		"testdata/app.cpp", "-o", app)
	recording := recordWithMispredictions(t, app)
	checkAgainstPerf2bolt(t, app, recording, &bolt.Options{ForLLVM: 19})
	profile := checkAgainstPerf2bolt(t, app, recording, nil)

	optimize := func(name string, flags ...string) string {
		path := filepath.Join(t.TempDir(), name)
		testenv.Run(t, "llvm-bolt-22", append(flags, app, "-o", path, "--pa", "-data="+profile,
			"-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions")...)
		return path
	}
	optimized := optimize("app.bolt")
	if got, want := testenv.Run(t, optimized, rounds), testenv.Run(t, app, rounds); got != want {
		t.Errorf("the optimized program prints %q, want %q", got, want)
	}
	if err := bolt.Check(simulate.Open(t, optimized), nil); !errors.Is(err, bolt.ErrUnfit) || !strings.Contains(err.Error(), "-enable-bat") {
		t.Errorf("Check of the optimized program = %v", err)
	}

	translated := optimize("app.bat", "-enable-bat")
	checkAgainstPerf2bolt(t, translated, recordWithMispredictions(t, translated), nil)
}

// Time samples must show BOLT which way the branches go, in a binary with no debug information.
func TestEstimatedBranchesFitBOLTsGraph(t *testing.T) {
	app := filepath.Join(t.TempDir(), "app")
	testenv.Run(t, "clang++-22", "-O2", "-w", "-fuse-ld=lld-22", "-Wl,--emit-relocs", "testdata/app.cpp", "-o", app)
	bin := simulate.Open(t, app)
	choose, _ := bin.Symbol("_Z6choosej")
	counter := lbr.NewCounter(bin, &lbr.Options{AddressesOnly: true})
	var tableJump uint64
	for inst := range bin.Insts(choose.Addr, choose.Addr+choose.Size) {
		counter.Add(lbr.Sample{Stack: []uint64{inst.Addr}, Weight: 100})
		if inst.Kind == elfload.IndirectJump {
			tableJump = inst.Addr
		}
	}
	profile, err := os.Create(app + ".preagg")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(bolt.Write(t.Context(), profile, counter.Drain(), bin, nil), profile.Close()); err != nil {
		t.Fatal(err)
	}
	fromTable := "1 _Z6choosej " + hex(tableJump-choose.Addr) + " 1 _Z6choosej "
	if got := strings.Count(strings.Join(fdata(t, app, "--pa", "-p", profile.Name()), ""), fromTable); got != 5 {
		t.Errorf("the jump table has %d targets in the profile, want 5", got)
	}
	log := testenv.Run(t, "llvm-bolt-22", app, "-o", app+".bolt", "--pa", "-data="+profile.Name())
	if !strings.Contains(log, "mismatching disassembled function contents: 0 ") || strings.Contains(log, "stale") {
		t.Errorf("BOLT finds fault with the profile:\n%s", log)
	}
}
