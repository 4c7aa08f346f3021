package perf_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// perfScript returns what perf script prints for a recording.
func perfScript(t *testing.T, path string, args ...string) recording {
	t.Helper()
	common := []string{"script", "-f", "-i", path, "--ns", "--show-mmap-events", "--show-task-events"}
	return read(t, testenv.Run(t, "perf", append(common, args...)...))
}

// checkAgainstText compares a recording with perf script's text of it, which has
// all the columns that a Sample has.
func checkAgainstText(t *testing.T, data, text recording) {
	t.Helper()
	// Frames may be printed as offsets, which keep their place in a page.
	inPage := func(r recording) (records []perf.Record) {
		for _, record := range r.records {
			switch r := record.(type) {
			case *perf.Sample:
				s := *r
				s.Event = &perf.Event{Name: r.Event.Name}
				s.Stack, s.StackFiles = nil, nil
				for _, frame := range r.Stack {
					s.Stack = append(s.Stack, frame%4096)
				}
				if len(s.Stack) > 0 {
					s.IP = 0
				}
				records = append(records, &s)
			case *perf.Lost:
			default:
				records = append(records, r)
			}
		}
		return records
	}
	got, want := inPage(data), inPage(text)
	check(t, "number of records", len(got), len(want))
	for i := 0; i < min(len(got), len(want)) && !t.Failed(); i++ {
		check(t, fmt.Sprint("record ", i), got[i], want[i], ignore("BuildID", "Synthesized"))
	}
	if len(only[*perf.Sample](got)) == 0 {
		t.Error("no samples")
	}
	check(t, "trouble", []uint64{data.LateRecords, data.UnknownRecords, data.MalformedSamples, text.SkippedLines,
		text.MalformedSamples}, make([]uint64, 5))
	check(t, "Truncated", data.Truncated || text.Truncated, false)
}

func TestFixtures(t *testing.T) {
	for _, name := range []string{"file", "compressed", "pipe"} {
		t.Run(name, func(t *testing.T) {
			checkAgainstText(t, read(t, fixture(t, name+".data")), read(t, fixture(t, name+".script")))
		})
	}
	file := read(t, fixture(t, "file.data"))
	check(t, "Arch", file.Arch, "x86_64")
	check(t, "build id", only[*perf.Mmap](file.records)[0].Mapping.BuildID.String(), "0123456789abcdef")
}

func TestFreshRecordings(t *testing.T) {
	tool := testenv.Tool(t, "perf")
	const work = `spin() { i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; }; spin & spin; sh -c : ; wait`
	for _, options := range []string{
		"-g", "-g -z", "-g -o -", "-z -o -", "--threads -z", "--buildid-mmap -d -W -I --sample-cpu -e task-clock:u",
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel() // perf record mostly waits
			path := filepath.Join(t.TempDir(), "perf.data")
			args := slices.Concat([]string{"record", "-q", "-N", "-e", "cpu-clock", "-F", "3000", "-o", path},
				strings.Fields(options), []string{"sh", "-c", work})
			out, err := exec.Command(tool, args...).Output()
			if err != nil {
				testenv.Missing(t, "a perf that can record with "+options)
			}
			if len(out) > 0 {
				path = testenv.WriteFile(t, "pipe.data", out)
			}
			data, text := readPath(t, path), perfScript(t, path, "--no-inline", "-F", "pid,tid,time,period,event,ip")
			checkAgainstText(t, data, text)
			if options == "-g" { // with symbols, files, and any inlined frames and source lines
				checkAgainstText(t, data, perfScript(t, path, "-F", "+pid,+srcline"))
			}
		})
	}
}

func TestCorpus(t *testing.T) {
	dir := testenv.Shared(t, "corpus", "perf")
	_, table, _ := strings.Cut(string(testenv.ReadFile(t, filepath.Join(dir, "expected.tsv"))), "\n")
	for line := range strings.Lines(table) {
		var name string
		var want [4]int
		if _, err := fmt.Sscan(line, &name, &want[0], &want[1], &want[2], &want[3]); err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) {
			data := testenv.ReadFile(t, filepath.Join(dir, name))
			for kind, source := range sources {
				got, info := countRecords(t, source(data))
				check(t, "samples, those with branches, entries and mappings from a "+kind, got, want)
				check(t, "Info", info, perf.Info{},
					ignore("Format", "Events", "Arch", "Trace", "Bytes", "Size", "LateIDs"))
				check(t, "Intel PT", info.Trace == perf.IntelPT, strings.Contains(name, "intel_pt"))
			}
		})
	}
}

func countRecords(t *testing.T, src io.Reader) (counts [4]int, _ perf.Info) {
	r, err := perf.NewReader(src, nil)
	var b perf.Batch
	var s perf.Sample
	for err == nil {
		err = r.ReadBatch(&b)
		for i := range b.Len() {
			switch b.SideBand(i).(type) {
			case nil:
				entries := b.StoredEntries(i)
				counts[0]++
				counts[1] += min(entries, 1)
				counts[2] += entries
				err = errors.Join(err, b.Sample(i, &s))
			case *perf.Mmap:
				counts[3]++
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return counts, r.Info()
}

// Whichever columns perf prints, those that are there must be found.
func TestColumnsOfPerfScript(t *testing.T) {
	for _, stacks := range []bool{false, true} {
		records := story(7, 40, stacks)
		s := shape{extraFields: fieldAddr | fieldCPU | fieldWeight | fieldDataSource | fieldPhys | fieldSize}
		if stacks {
			s.extraFields |= fieldStack
		}
		path := testenv.WriteFile(t, "perf.data", s.file(s.encode(records...)))
		for _, columns := range []string{
			"brstack", "ip,brstack", "ip", "ip,sym,dso", "comm,brstack", "comm,ip,brstack", "pid,brstack",
			"tid,ip,brstack", "pid,tid,ip,dso,brstack", "period,ip,brstack", "event,ip,brstack", "cpu,ip,brstack",
			"time,ip", "comm,tid,period,event,ip,brstack", "pid,tid,period,brstack", "tid,misc,ip,brstack",
			"tid,misc,period,ip,brstack", "pid,tid,misc,period,event,ip,brstack", "tid,event,flags,ip,brstack",
			"tid,addr,weight,ip,brstack", "ip,phys_addr", "tid,ip,code_page_size", "misc,ip",
			"comm,pid,tid,cpu,misc,time,period,event,addr,data_src,weight,ip,sym,symoff,dso,brstack,phys_addr",
		} {
			t.Run(fmt.Sprint(columns, " stacks=", stacks), func(t *testing.T) {
				has := func(column string) bool { return slices.Contains(strings.Split(columns, ","), column) }
				var want []perf.Record
				for _, s := range only[*perf.Sample](records) {
					want = append(want, printed(*s, has))
				}
				got := perfScript(t, path, "-F", columns)
				for _, s := range only[*perf.Sample](got.records) {
					s.Event = new(perf.Event)
					s.StackFiles = nil
					if len(s.Stack) > 0 { // they may be offsets
						s.IP, s.Stack = 0, make([]uint64, len(s.Stack))
					}
				}
				check(t, "samples", summary(got.records), summary(want))
				check(t, "SkippedLines", got.SkippedLines, 0)
			})
		}
	}
}

// printed returns what is left of s in the given columns.
func printed(s perf.Sample, has func(column string) bool) *perf.Sample {
	s.Event = new(perf.Event)
	switch {
	case !has("pid") && !has("tid"):
		s.PID, s.TID = mmap.AnyPID, 0
	case !has("tid"):
		s.TID = perf.TID(s.PID)
	}
	if !has("time") {
		s.Time = 0
	}
	if !has("period") {
		s.Period = 1
	}
	if !has("brstack") {
		s.Branches = nil
	}
	if !has("ip") {
		s.IP, s.Stack = 0, nil
	}
	if len(s.Stack) > 0 {
		s.IP, s.Stack = 0, make([]uint64, len(s.Stack))
	}
	return &s
}

func TestPerfReadsWhatIsWritten(t *testing.T) {
	records, opts := twoEvents(8, 800)
	kernel := mmap.Mapping{Start: 0xffffffff81000000, Size: 1 << 24, Offset: 0xffffffff81000000, Perm: rx,
		Path: "[kernel.kallsyms]_text"}
	records = slices.Insert(records, 0, perf.Record(&perf.Mmap{PID: mmap.KernelPID, Mapping: kernel}))
	id := &perf.FileID{Path: "/lib/libx.so", BuildID: "0123456789"}
	for _, pipeMode := range []bool{false, true} {
		opts.Pipe = pipeMode
		path := writeFile(t, 0, opts, append(records, id)...)
		checkAgainstText(t, recording{records: records},
			perfScript(t, path, "-F", "pid,tid,time,period,event,ip,brstack"))

		cmd := exec.Command(testenv.Tool(t, "perf"), "report", "-i", path, "--stdio", "--no-branch-stack",
			"--no-children", "-g", "none", "-n", "--sort", "comm")
		cmd.Env = append(os.Environ(), "HOME="+t.TempDir())
		if report, _ := testenv.RunCmd(t, cmd); !bytes.Contains([]byte(report), []byte(" 400  my app: 2")) {
			t.Errorf("with Pipe = %v, perf report does not show 400 samples of the program:\n%s", opts.Pipe, report)
		}
		if !opts.Pipe {
			check(t, "perf buildid-list", strings.Fields(testenv.Run(t, "perf", "buildid-list", "-i", path)),
				[]string{id.BuildID.String(), id.Path})
		}
	}
}
