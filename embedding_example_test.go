package pgokit_test

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// listing is an lbr.Code: the mnemonic of each 4-byte instruction.
type listing map[uint64]string

func (l listing) IsInstruction(addr uint64) bool { return l[addr] != "" }
func (l listing) IsCall(addr uint64) bool        { return l[addr] == "bl" }
func (l listing) IsReturn(addr uint64) bool      { return l[addr] == "ret" }

func (l listing) CallBefore(returnAddr uint64) (uint64, bool) {
	return returnAddr - 4, l.IsCall(returnAddr - 4)
}

func (l listing) FallsThrough(start, end uint64) bool {
	for addr := start; addr < end; addr += 4 {
		if op := l[addr]; op == "" || op == "b" || op == "bl" || op == "ret" {
			return false
		}
	}
	return true
}

// A profiler with its own samples needs only packages mmap and lbr.
func Example_ownProfiler() {
	code := listing{0x1000: "add", 0x1004: "bl", 0x1008: "cbnz", 0x1040: "mul", 0x1044: "ret"}
	progs := []elf.ProgHeader{
		{Type: elf.PT_LOAD, Flags: elf.PF_X, Off: 0x1000, Vaddr: 0x1000, Filesz: 0x48, Memsz: 0x48},
	}
	maps := strings.NewReader("55501000-55502000 r-xp 00001000 08:01 7 /srv/app\n")

	image, err := mmap.NewImage(progs) // or NewImageFromELF
	if err != nil {
		panic(err)
	}
	space, err := mmap.ReadMaps(maps, nil) // or ReadMapsFile("/proc/PID/maps", nil)
	if err != nil {
		panic(err)
	}
	translator, err := mmap.Bind(space, mmap.File{Path: "/srv/app"}, image)
	if err != nil {
		panic(err)
	}

	counter := lbr.NewCounter(code, nil)
	for range 100 {
		sample := lbr.Sample{Branches: []lbr.Branch{ // newest first
			{From: 0x55501008, To: 0x55501000},
			{From: 0x55501044, To: 0x55501008},
			{From: 0x55501004, To: 0x55501040},
		}}
		counter.Add(lbr.Translate(sample, translator.Vaddr))
	}

	for r, n := range counter.Snapshot().Total().Ranges() {
		fmt.Printf("%#x to %#x ran %d times\n", r.Start, r.End, n)
	}
	counts := counter.Drain()
	counts.SetOrigin(lbr.Origin{Build: "8f2c41d07be9", Binary: "app", Unit: lbr.UnitExecutions})
	data, err := counts.MarshalBinary()
	if err != nil {
		panic(err)
	}
	fmt.Println("stored:", lbr.IsStored(data), "left:", counter.Snapshot().Len())
	// Output:
	// 0x1008 to 0x1008 ran 100 times
	// 0x1040 to 0x1044 ran 100 times
	// stored: true left: 0
}

const demoFunc = "_ZN8geometry6surveyEPKPKNS_5ShapeEj"

// openDemo opens a small program, and returns it with the address of demoFunc.
func openDemo() (*elfload.File, uint64) {
	bin, err := elfload.Open("examples/quickstart/testdata/demo", nil)
	if err != nil {
		panic(err)
	}
	sym, _ := bin.Symbol(demoFunc)
	return bin, sym.Addr
}

// storedByHost returns what an agent stores after so many calls of demoFunc.
func storedByHost(calls uint64) []byte {
	bin, entry := openDemo()
	defer bin.Close()
	build, err := bin.BuildKey()
	if err != nil {
		panic(err)
	}
	var counts lbr.Counts
	counts.AddBranch(nil, lbr.Branch{From: lbr.External, To: entry}, calls)
	counts.AddRange(nil, lbr.Range{Start: entry, End: entry}, calls)
	counts.SetOrigin(lbr.Origin{Build: lbr.Build(build), Binary: "demo", Unit: lbr.UnitExecutions})
	data, _ := counts.MarshalBinary() // It never fails.
	return data
}

// Hosts store counts, and one machine with the debug information makes the profile.
func Example_symbolizeElsewhere() {
	ctx := context.Background()
	const buildTree = "examples/quickstart/testdata"
	stored := [][]byte{storedByHost(30), storedByHost(12)}

	var total lbr.Counts
	for _, data := range stored { // of one build
		var counts lbr.Counts
		if err := counts.UnmarshalBinary(data); err != nil { // or lbr.ReadFile
			panic(err)
		}
		if err := total.Merge(&counts); err != nil {
			panic(err)
		}
	}
	binaries, err := profgen.OpenDir(buildTree, nil)
	if err != nil {
		panic(err)
	}
	defer binaries.Close()
	bin, err := binaries.FindOrigin(total.Origin())
	if err != nil {
		panic(err)
	}
	profile, err := profgen.Symbolize(ctx, &total, bin, nil)
	if err != nil {
		panic(err)
	}
	fmt.Println("calls:", profile.Function(demoFunc).Head)
	// Output: calls: 42
}

// jitted is a profgen.Symbolizer for one function of 4-byte instructions.
type jitted struct {
	fn    *elfload.Func
	lines []int // of each instruction
}

func (j jitted) holds(addr uint64) bool {
	return j.fn.Spans[0].Start <= addr && addr < j.fn.Spans[0].End
}

func (j jitted) Insts(start, end uint64) iter.Seq[elfload.Inst] {
	return func(yield func(elfload.Inst) bool) {
		for addr := j.fn.Spans[0].Start; j.holds(addr) && addr < end; addr += 4 {
			if addr >= start && !yield(elfload.Inst{Addr: addr, Size: 4}) {
				return
			}
		}
	}
}

func (j jitted) FuncAt(addr uint64) (*elfload.Func, error) {
	if !j.holds(addr) {
		return nil, nil
	}
	return j.fn, nil
}

func (j jitted) AppendFrames(dst []elfload.Frame, addr uint64) ([]elfload.Frame, error) {
	if !j.holds(addr) {
		return dst, nil
	}
	line := j.lines[(addr-j.fn.Spans[0].Start)/4]
	return append(dst, elfload.Frame{Func: j.fn.Name, StartLine: j.fn.StartLine, Line: line}), nil
}

// A JIT tells where its own code came from.
func Example_jit() {
	ctx := context.Background()
	var counts lbr.Counts
	counts.AddBranch(nil, lbr.Branch{From: lbr.External, To: 0x7000}, 5)
	counts.AddRange(nil, lbr.Range{Start: 0x7000, End: 0x7008}, 5)
	counts.AddRange(nil, lbr.Range{Start: 0x7004, End: 0x7008}, 95)

	sum := &elfload.Func{Name: "sum", StartLine: 10, Spans: []elfload.Span{{Start: 0x7000, End: 0x700c}}}
	profile, err := profgen.Symbolize(ctx, &counts, jitted{sum, []int{11, 12, 13}}, nil)
	if err != nil {
		panic(err)
	}
	if err := profile.Write(os.Stdout, &sampleprof.WriteOptions{Format: sampleprof.Text}); err != nil {
		panic(err)
	}
	// Output:
	// sum:820:5
	//  1: 5
	//  2: 100
	//  3: 100
}

// feed is a profgen.Source. Closing the channel ends the recording.
type feed chan perf.Record

func (f feed) ReadBatch(b *perf.Batch) error {
	b.Reset()
	record, open := <-f
	if !open {
		return io.EOF
	}
	b.Append(record)
	for range len(f) { // fuller batches are faster
		b.Append(<-f)
	}
	return nil
}

// demoRecords are those of a process that is sampled once at vaddr of bin.
func demoRecords(bin *elfload.File, vaddr uint64) []perf.Record {
	const base = 0x5550_0000
	image, err := mmap.NewImage(bin.Progs())
	if err != nil {
		panic(err)
	}
	offset, _ := image.Offset(mmap.Vaddr(vaddr))
	text := mmap.Mapping{
		Start: base, Size: 1 << 20, Perm: mmap.Read | mmap.Exec,
		Path: "/srv/demo", BuildID: mmap.BuildID(bin.BuildID()),
	}
	return []perf.Record{
		&perf.Mmap{PID: 7, TID: 7, Mapping: text},
		&perf.Sample{PID: 7, TID: 7, IP: base + uint64(offset)},
	}
}

// A profiler that delivers records leaves all else to package profgen.
func Example_ownSource() {
	ctx := context.Background()
	bin, entry := openDemo()
	defer bin.Close()
	records := demoRecords(bin, entry)

	source := make(feed, 256)
	go func() {
		defer close(source)
		for _, record := range records {
			source <- record
		}
	}()
	profile, report, err := profgen.Generate(ctx, bin, []profgen.Recording{{Name: "agent", Source: source}}, nil)
	if err != nil {
		panic(err)
	}
	fmt.Printf("%d of %d samples, in %d function\n", report.Used, report.Samples, profile.Len())
	// Output: 1 of 1 samples, in 1 function
}

// A profiler that runs for good adds its records to a Collector, and drains that when it likes.
func Example_ownRecords() {
	bin, entry := openDemo()
	defer bin.Close()
	records := demoRecords(bin, entry)

	collector := profgen.NewCollector([]*elfload.File{bin}, nil)
	defer collector.Close()
	for _, record := range records { // *perf.Mmap, *perf.Sample, *perf.Fork ...
		if err := collector.Add(record); err != nil {
			panic(err)
		}
	}
	results, err := collector.Drain()
	if err != nil {
		panic(err)
	}
	fmt.Println(results[0].Report.Used, "sample of", results[0].Counts.Origin().Binary)
	// Output: 1 sample of demo
}

// The same records can be saved as perf.data.
func Example_savePerfData() {
	bin, entry := openDemo()
	defer bin.Close()
	records := demoRecords(bin, entry)
	file := new(bytes.Buffer)

	w := perf.NewWriter(file, nil)
	for _, record := range records {
		if err := w.Write(record); err != nil {
			panic(err)
		}
	}
	if err := w.Close(); err != nil {
		panic(err)
	}

	inventory, err := profgen.List(context.Background(), []profgen.Recording{{Name: "saved", Reader: file}}, nil)
	if err != nil {
		panic(err)
	}
	fmt.Println(inventory.Samples, "sample in", inventory.Files[0].Path)
	// Output: 1 sample in /srv/demo
}

// TestEmbeddingGuide holds each Go block of the guide to the code of an Example.
func TestEmbeddingGuide(t *testing.T) {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var examples string
	for _, path := range []string{
		"embedding_example_test.go", "agent_example_linux_test.go", "recorder_example_linux_test.go",
		"lbr/perf/decoder_example_test.go",
	} {
		examples += oneLine(string(testenv.ReadFile(t, path)))
	}
	blocks := strings.Split(string(testenv.ReadFile(t, "docs/embedding.md")), "```go")[1:]
	if len(blocks) == 0 {
		t.Fatal("the guide has no Go code")
	}
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(examples, oneLine(code)) {
			t.Errorf("no example has this code:%s", code)
		}
	}
}
