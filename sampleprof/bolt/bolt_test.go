package bolt_test

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/bolt"
)

// openSmall returns a small binary that has no relocations.
func openSmall(t *testing.T) *elfload.File {
	return simulate.Open(t, "../profgen/testdata/tangle/lines")
}

// anyCode is code in which everything can happen, so that a test may make up its branches.
type anyCode struct{}

func (anyCode) IsInstruction(addr uint64) bool   { return addr > lbr.External }
func (anyCode) IsCall(uint64) bool               { return false }
func (anyCode) IsReturn(uint64) bool             { return false }
func (anyCode) CallBefore(uint64) (uint64, bool) { return 0, false }
func (anyCode) FallsThrough(_, _ uint64) bool    { return true }

func TestText(t *testing.T) {
	bin := openSmall(t)
	ping, _ := bin.Symbol("ping")
	pong, _ := bin.Symbol("pong")
	names := strings.NewReplacer(hex(ping.Addr), "ping", hex(ping.Addr+1), "ping+1", hex(pong.Addr), "pong")

	// A stack that enters ping from pong, loops once, and leaves the binary.
	enter := lbr.Branch{From: pong.Addr, To: ping.Addr}
	loop := lbr.Branch{From: ping.Addr + 1, To: ping.Addr}
	leave := lbr.Branch{From: ping.Addr, To: lbr.External}
	counter := lbr.NewCounter(anyCode{}, nil)
	counter.Add(lbr.Sample{Branches: []lbr.Branch{leave, loop, enter}, Mispredicted: []int{1}, Weight: 3})
	// And one that ends at the loop's branch, which no range follows.
	counter.Add(lbr.Sample{Branches: []lbr.Branch{loop}, Weight: 2})
	recorded := counter.Drain()

	var huge lbr.Counts
	huge.AddRange([]uint64{pong.Addr}, lbr.Range{Start: ping.Addr, End: ping.Addr + 1}, math.MaxUint64)

	for _, tt := range []struct {
		name   string
		counts *lbr.Counts
		llvm   int
		want   string
	}{
		{"traces", recorded, 0, `
T ping+1 ping ping 3
T pong ping ping+1 3
B ping X:0 3 0
B ping+1 ping 2 3
`},
		{"an old BOLT", recorded, 20, `
B ping+1 ping 3 0
F ping ping 3
B pong ping 3 0
f ping ping+1 3
B ping X:0 3 0
B ping+1 ping 2 3
`},
		{"a range alone, with more than BOLT can count", &huge, 21, `
F ping ping+1 9223372036854775807
`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var text strings.Builder
			opts := &bolt.Options{WithoutRelocations: true, ForLLVM: tt.llvm}
			if err := bolt.Write(t.Context(), &text, tt.counts, bin, opts); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tt.want, "\n"+names.Replace(text.String())); diff != "" {
				t.Errorf("the text (-want +got):\n%s", diff)
			}
		})
	}
}

func hex(addr uint64) string { return strconv.FormatUint(addr, 16) }

func TestBranchesAloneGetANote(t *testing.T) {
	bin := openSmall(t)
	ping, _ := bin.Symbol("ping")
	var counts lbr.Counts
	counts.AddBranch(nil, lbr.Branch{From: lbr.External, To: ping.Addr}, 1)
	var notes string
	opts := &bolt.Options{WithoutRelocations: true, Note: func(text string) { notes += text }}
	if err := bolt.Write(t.Context(), io.Discard, &counts, bin, opts); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(notes, "no ranges") {
		t.Errorf("the notes are %q", notes)
	}
}

func buildGoProgram(t *testing.T) string {
	t.Helper()
	source := testenv.WriteFile(t, "main.go", []byte("package main\n\nfunc main() {}\n"))
	build := exec.Command("go", "build", "-o", source+".bin", source)
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=amd64")
	testenv.RunCmd(t, build)
	return source + ".bin"
}

func TestAReleaseWithoutBOLTIsRefused(t *testing.T) {
	err := bolt.Check(openSmall(t), &bolt.Options{ForLLVM: 3, WithoutRelocations: true})
	if err == nil || !strings.Contains(err.Error(), "Options.ForLLVM") {
		t.Errorf("Check = %v", err)
	}
}

func TestRefusals(t *testing.T) {
	bin := openSmall(t)
	ping, _ := bin.Symbol("ping")
	at := func(addr uint64, build lbr.Build) *lbr.Counts {
		counts := new(lbr.Counts)
		counts.AddRange(nil, lbr.Range{Start: addr, End: addr}, 1)
		counts.SetOrigin(lbr.Origin{Build: build})
		return counts
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	lenient := &bolt.Options{WithoutRelocations: true}
	goProgram := simulate.Open(t, buildGoProgram(t))
	stripped := simulate.Open(t, "../profgen/testdata/stripped/app")
	for _, tt := range []struct {
		name    string
		ctx     context.Context
		counts  *lbr.Counts
		bin     *elfload.File
		opts    *bolt.Options
		want    error
		mention string
	}{
		{"no relocations", t.Context(), at(ping.Addr, ""), bin, nil, bolt.ErrUnfit, "-Wl,--emit-relocs"},
		{"no symbols", t.Context(), at(ping.Addr, ""), stripped, lenient, bolt.ErrUnfit, "stripped"},
		{"Go code", t.Context(), at(ping.Addr, ""), goProgram, lenient, bolt.ErrUnfit, "pprof"},
		{"no counts", t.Context(), new(lbr.Counts), bin, lenient, bolt.ErrNoSamples, "tangle/lines"},
		{"counts of no code", t.Context(), at(0x10, ""), bin, lenient, bolt.ErrNoSamples, "tangle/lines"},
		{"another build", t.Context(), at(ping.Addr, "0123"), bin, lenient, lbr.ErrOtherBuild, "0123"},
		{"the context has ended", ended, at(ping.Addr, ""), bin, lenient, context.Canceled, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var text strings.Builder
			err := bolt.Write(tt.ctx, &text, tt.counts, tt.bin, tt.opts)
			if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.mention) || text.Len() > 0 {
				t.Errorf("got %v and %q; want %v with %q, and no text", err, &text, tt.want, tt.mention)
			}
		})
	}
}
