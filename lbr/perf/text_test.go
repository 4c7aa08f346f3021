package perf_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// summary returns one line for each sample, with the fields that are set.
func summary(records []perf.Record) string {
	var lines []string
	for _, s := range only[*perf.Sample](records) {
		var parts []string
		add := func(set bool, format string, args ...any) {
			if set {
				parts = append(parts, fmt.Sprintf(format, args...))
			}
		}
		add(s.PID != mmap.AnyPID, "pid=%d", s.PID)
		add(s.TID != 0, "tid=%d", s.TID)
		add(s.Time != 0, "time=%d", s.Time)
		add(s.Period != 1, "period=%d", s.Period)
		add(s.Event.Name != "", "event=%s", s.Event.Name)
		add(s.Repeat != 1, "repeat=%d", s.Repeat)
		add(s.IP != 0, "ip=%x", s.IP)
		add(len(s.Stack) > 0, "stack=%x", s.Stack)
		add(len(s.StackFiles) > 0, "files=%q", s.StackFiles)
		add(len(s.Branches) > 0, "%x", s.Branches)
		add(s.WrongPathEntries > 0, "wrong=%d", s.WrongPathEntries)
		lines = append(lines, strings.Join(parts, " "))
	}
	return strings.Join(lines, "\n")
}

const (
	oneEntry = " 0xa/0xb/P/-/-/0 \n"
	mmapLine = "PERF_RECORD_MMAP2 7/8: [0x400000(0x1000) @ 0 08:04 195 35]: r-xp /bin/app\n"
)

var textTests = []struct {
	name, text, want string
	skipped          uint64
}{
	{"entries only", oneEntry + "\n" + oneEntry, "[{a b}]\n[{a b}]", 0},
	{"ip", "           4005dc" + oneEntry, "ip=4005dc [{a b}]", 0},
	{"ip without padding", "400870 0xa/0xb\n7f68c5788793  0xa/0xb\n", "ip=400870 [{a b}]\nip=7f68c5788793 [{a b}]", 0},
	{"ips only", "           400634\n ffffffff81000010\n           4005dc\n\n",
		"ip=400634\nip=ffffffff81000010\nip=4005dc", 0},
	{"empty branch stack", "           400634\n           4005dc" + oneEntry, "ip=400634\nip=4005dc [{a b}]", 0},
	{"default columns", "     Web Content     8 [003]  12.000034:     100003 cycles:u: " +
		"           4005dc add+0x1 (/bin/app)" + oneEntry,
		"tid=8 time=12000034000 period=100003 event=cycles:u ip=4005dc [{a b}]", 0},
	{"thread of a known process",
		mmapLine + "app 8 1.5: 3 cycles: 4005dc" + oneEntry + "      7 " + oneEntry + "      9 " + oneEntry,
		"pid=7 tid=8 time=1500000000 period=3 event=cycles ip=4005dc [{a b}]\npid=7 tid=7 [{a b}]\ntid=9 [{a b}]", 0},
	{"names like columns", "             cc1            4005dc\n    tmux: server     8            4005dc\n" +
		"        worker 2 [001]            4005dc\n",
		"ip=4005dc\ntid=8 ip=4005dc\nip=4005dc", 0},
	{"name like a magic number", "MZapp     8            4005dc\n", "tid=8 ip=4005dc", 0},
	{"comment like a script", "#!\n" + oneEntry, "[{a b}]", 0},
	{"period after short ids", "      1/1           100003 " + oneEntry, "pid=1 tid=1 period=100003 [{a b}]", 0},
	{"idle task", "      0  ffffffff81000010\n", "pid=0 ip=ffffffff81000010", 0},
	{"paths like columns", "           4005dc (/v 1/2 [3] /-/app)" + oneEntry, "ip=4005dc [{a b}]", 0},
	{"unknown task", "             :-1    -1/-1    [000]  1.000000001: cpu_core/cycles:ppp/:  ffffffff81000010\n",
		"pid=-1 tid=-1 time=1000000001 event=cpu_core/cycles:ppp/ ip=ffffffff81000010", 0},
	{"misc and time of day", "app     7/8     [000] U     2024-01-02 03:04:05.000006  1.000000:            4005dc\n",
		"pid=7 tid=8 time=1000000000 ip=4005dc", 0},

	{"entry layouts", " 0x1/0x2 0x3/0x4/M/-/- 0x5/0x6/-/X/A/12 0x7/0x8/P/-/-/0//- " +
		" 0x9/0xA/P/-/-/1/CALL/SPEC_CORRECT_PATH\n", "[{1 2} {3 4} {5 6} {7 8} {9 a}]", 0},
	{"not taken and empty", " 0x1/0x2/PN/-/-/0/COND/-  0x3/0x4/P/-/-/0/COND/-  0x5/0x6/MN/-/-/0  0x7/0x8/N/-/-/0 " +
		" 0x0/0x0/-/-/-/0  0x0/0x9/P/-/-/0\n", "[{3 4} {0 9}]", 0},
	{"file names", " 0x1(/a (b)/c d (deleted))/0x2(/a (b)/c d (deleted))/P/-/-/0 " +
		" 0x3([unknown])/0x4(/x+0x4)/MN/-/-/0  0x5(x)/0x6(x)/-/-/-/0\n", "[{1 2} {5 6}]", 0},
	{"a space before file names", "           4005dc (/app) 0x1 (/a (b)/c (deleted))/0x2 (/app+0x2)/P/-/-/0//- " +
		" 0x3 ([unknown])/0x4 ([unknown])/M/X/A/7/COND/- \n\t          4005dc (/app)\n 0x5 (/app)/0x6 (/app)/P/-/-/0//- \n",
		"ip=4005dc [{1 2} {3 4}]\n" + `ip=4005dc stack=[4005dc] files=["/app"] [{5 6}]`, 0},
	{"wrong path", strings.Repeat(" 0x1/0x2/P/-/-/0/COND/SPEC_WRONG_PATH  0x3/0x4/P/-/-/0//NON_SPEC_CORRECT_PATH ", 3) +
		" 0x5 (/app)/0x6 (/app)/P/-/-/0//SPEC_WRONG_PATH  0x7/0x8/P/-/-/0//SPEC_WRONG_PATH/new \n",
		"[{3 4} {3 4} {3 4}] wrong=5", 0},
	{"one branch as a sample", "      8 branches:            401025 f (/app) =>           401000 g (/app)\n" +
		"      8 branches: \n\t          401025\n =>           401000\n",
		"tid=8 event=branches ip=401025\ntid=8 event=branches ip=401025 stack=[401025]", 0},
	{"latency format", "     app     7/8         1     1.000000:            4005dc\n" +
		"     app       8   1     1.000000:            4005dc\n",
		"pid=7 tid=8 time=1000000000 ip=4005dc\ntid=8 time=1000000000 ip=4005dc", 0},
	{"metrics and source code", "      8  1.000000:            4005dc\n|12       out = n;\n" +
		"      8  1.000000: \tmetric:    0.50  insn per cycle\n", "tid=8 time=1000000000 ip=4005dc", 2},
	{"columns after the entries", " 0xa/0xb/P/-/-/0  ilen: 3 insn: 48 89 e5          abc000 4K\n", "[{a b}]", 0},
	{"registers before them", "           4005dc ABI:2    AX:0x1    BX:0x2 " + oneEntry, "ip=4005dc [{a b}]", 0},
	{"source line before them", "           4005dc\n  app.c:3" + oneEntry, "ip=4005dc [{a b}]", 0},

	{"call stacks", "\n\t          4005dc\n\t          400634\n" + oneEntry + "\t5541f689495641d7\n" + oneEntry,
		"ip=4005dc stack=[4005dc 400634] [{a b}]\nip=5541f689495641d7 stack=[5541f689495641d7] [{a b}]", 0},
	{"call stacks alone", "\n\t  4005dc\n\t  400634\n\n\n\t  400700\n",
		"ip=4005dc stack=[4005dc 400634]\nip=400700 stack=[400700]", 0},
	{"call stack without tabs",
		"           4005dc\n           400634\n" + oneEntry + "                  400700\n                  400800\n\n",
		"ip=4005dc stack=[4005dc 400634] [{a b}]\nip=400700 stack=[400700 400800]", 0},
	{"call stack with a short indent", "  400634\n  4005dc\n" + oneEntry + "          400634\n" + oneEntry,
		"ip=400634 stack=[400634 4005dc] [{a b}]\nip=400634 stack=[400634] [{a b}]", 0},
	{"empty call stack", "      8 \n" + oneEntry + "12345 \n" + oneEntry, "tid=8 [{a b}]\ntid=12345 [{a b}]", 0},
	{"header, and spaces for tabs",
		"app 8 1.0: cycles: \n                  4005dc f (/bin/app)\n                  400634 g (/bin/app)\n\n",
		`tid=8 time=1000000000 event=cycles ip=4005dc stack=[4005dc 400634] files=["/bin/app" "/bin/app"]`, 0},
	{"id or name over a call stack", "12345 \n\t  4005dc\n\napp \n\t  4005dc\n\n",
		"tid=12345 ip=4005dc stack=[4005dc]\nip=4005dc stack=[4005dc]", 0},
	{"files of frames", "\t 1 f(void (*)(int))\n\t 2 g(int)+0x1 (/a (b)/c (deleted))\n" +
		"\t 3 ([vdso])\n\t 4 h (/lib/x.so+0x4)\n\t 5 main\n\n",
		`ip=1 stack=[1 2 3 4 5] files=["" "/a (b)/c (deleted)" "[vdso]" "/lib/x.so" ""]`, 0},
	{"inlined frames", "\t 1 a (inlined)\n\t 1 b (inlined)\n\t 1 c (/app)\n\t 2 r (/app)\n\t 2 r (/app)\n" +
		"\t 3 d\n  d.h:1 (inlined)\n\t 3 e (/app)\n  e.c:2\n\t 4 alias (inlined)\n\n",
		`ip=1 stack=[1 2 2 3 4] files=["/app" "/app" "/app" "/app" ""]`, 0},
	{"columns after the frames", "\t          4005dc\n          abc000 4K\n\t          4005dc\n ilen: 1 insn: 55\n" +
		"\t          4005dc\n ABI:2    AX:0x1           abc000\n\t          4005dc\n N/A\n",
		strings.Repeat("\nip=4005dc stack=[4005dc]", 4)[1:], 0},
	{"the kernel is left out of the stack", "      8 K     \n\t          4005dc\n\nK     \n\t          4005dc\n\n" +
		"K       8 \n\t          4005dc\n\n      8 K     \n\tffffffff81000010\n\n",
		"tid=8 ip=8000000000000000 stack=[4005dc]\nip=8000000000000000 stack=[4005dc]\n" +
			"tid=8 ip=4005dc stack=[4005dc]\ntid=8 ip=ffffffff81000010 stack=[ffffffff81000010]", 0},
	{"the interrupt came in the kernel", "      8 U     \n\tffffffff81000010\n\t          4005dc\n\n",
		"tid=8 ip=4005dc stack=[ffffffff81000010 4005dc]", 0},
	{"ip among the registers", "\t          4005dc\n ABI:2    IP:0x4005d0 " + oneEntry +
		"\t          4005dc\n ABI:2    pc:0xffff800080010000  ABI:2    pc:0x4005dc \n" +
		"\tffffffff81000010\n ABI:2    IP:0x4005dc \n",
		"ip=4005d0 stack=[4005dc] [{a b}]\nip=ffff800080010000 stack=[4005dc]\n" +
			"ip=ffffffff81000010 stack=[ffffffff81000010]", 0},
	{"deferred call stack", "app 8 1.0: cycles: \n\tffffffff81000010 entry ([kernel.kallsyms])\n" +
		"\t               5 (cookie) ([unknown])\n\napp 8 2.0: DEFERRED CALLCHAIN [cookie: 5]\n\t 4005dc f (/app)\n\n",
		"tid=8 time=1000000000 event=cycles ip=ffffffff81000010 stack=[ffffffff81000010 4005dc] " +
			`files=["[kernel.kallsyms]" "/app"]`, 0},
	{"a frame like a cookie", "\t    7f1200001234\n\n\t    7f1200001234 (/app)\n\n",
		"ip=7f1200001234 stack=[7f1200001234]\n" + `ip=7f1200001234 stack=[7f1200001234] files=["/app"]`, 0},
	{"instructions are no frames", "           4005dc" + oneEntry + "\tmain:\n\t00000000004005c8\tinsn: 55\n",
		"ip=4005dc [{a b}]", 2},

	{"repeat counts",
		"3\n" + oneEntry + oneEntry + "400000\n\n\t  400634\n" + oneEntry + "0\n" + oneEntry + "20000 \n" + oneEntry,
		"repeat=3 [{a b}]\n[{a b}]\nrepeat=400000 ip=400634 stack=[400634] [{a b}]\nrepeat=20000 [{a b}]", 0},
	{"indented repeat count", "      3\n" + oneEntry, "repeat=3 [{a b}]", 0},
	{"warnings", "# captured on: a Friday\n" + oneEntry + "Warning:\nProcessed 130 events and lost 1 chunks!\n\n" +
		"12 out of order events recorded.\nadd\nWarning:\n\t  4005dc\n" + oneEntry,
		"[{a b}]\nip=4005dc stack=[4005dc] [{a b}]", 5},
	{"comments", "// 0x1/0x2/P/-/-/0\n ; 0x1/0x2\n\t  4005dc\n// \t 400634\n" + oneEntry,
		"ip=4005dc stack=[4005dc] [{a b}]", 3},
	{"other records", "PERF_RECORD_FINISHED_ROUND\napp 8 1.0: PERF_RECORD_SWITCH OUT\n" +
		"PERF_RECORD_MMAP2 7/7: [0x40\n" + oneEntry, "[{a b}]", 1},
}

func TestText(t *testing.T) {
	for _, tt := range textTests {
		t.Run(tt.name, func(t *testing.T) {
			got := read(t, tt.text)
			check(t, "samples", summary(got.records), tt.want)
			check(t, "Info", got.Info, perf.Info{Format: perf.Text, SkippedLines: tt.skipped},
				ignore("Events", "Bytes", "Size"))
		})
	}
}

func TestTextAsSaved(t *testing.T) {
	utf16LE := func(text string) (b []byte) {
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			b = append(b, byte(unit), byte(unit>>8))
		}
		return b
	}
	for _, tt := range textTests {
		for name, data := range map[string][]byte{
			"CRLF":            []byte(strings.ReplaceAll(tt.text, "\n", "\r\n")),
			"CR":              []byte(strings.ReplaceAll(tt.text, "\n", "\r")),
			"byte order mark": []byte("\ufeff" + tt.text),
			"UTF-16":          utf16LE(tt.text),
			"gzip":            gzipped(t, []byte(tt.text)),
			"zstd":            zstded([]byte(tt.text)),
			"joined gzip":     append(gzipped(t, []byte(tt.text[:9])), gzipped(t, []byte(tt.text[9:]))...),
			"pzstd":           append([]byte("\x50\x2a\x4d\x18\x00\x00\x00\x00"), zstded([]byte(tt.text))...),
		} {
			got := readFrom(t, pipe(data), nil)
			check(t, tt.name+" as "+name, summary(got.records), tt.want)
			check(t, "Truncated", got.Truncated, false)
		}
	}
}

// A sample's lines must read alike wherever a chunk of input ends.
func TestTextAcrossChunks(t *testing.T) {
	const text = mmapLine + "2\n12345 \n\t  4005dc (/bin/app)\n\t  400634 (/bin/app)\n" + oneEntry
	want := read(t, text).records
	for before := range len(text) {
		filler := "#" + strings.Repeat("-", perf.ChunkSize-before-2) + "\n"
		check(t, fmt.Sprint("with ", before, " bytes in the first chunk"), read(t, filler+text).records, want)
	}
}

func TestSideBandLines(t *testing.T) {
	mapped := func(pid mmap.PID, tid perf.TID, perm mmap.Perm, path string, id mmap.BuildID) *perf.Mmap {
		m := mmap.Mapping{Start: 0x1000, Size: 0x2000, Offset: 0x3000, Perm: perm, Path: path, BuildID: id}
		return &perf.Mmap{PID: pid, TID: tid, Mapping: m}
	}
	timed := mapped(7, 8, 0, "/a", "")
	timed.Time = 2e9
	const rwx = rx | mmap.Write
	const where, kernel = ": [0x1000(0x2000) @ 0x3000", "[kernel.kallsyms]_text"
	for line, want := range map[string]perf.Record{
		"PERF_RECORD_MMAP -1/0" + where + "]: x " + kernel:          mapped(mmap.KernelPID, 0, rx, kernel, ""),
		"PERF_RECORD_MMAP2 -1/0" + where + " <01>]: ---p " + kernel: mapped(mmap.KernelPID, 0, rx, kernel, "\x01"),
		"PERF_RECORD_MMAP 7/8" + where + "]: r /data":               mapped(7, 8, mmap.Read, "/data", ""),
		"PERF_RECORD_MMAP 7/8" + where + "]: /my app":               mapped(7, 8, rx, "/my app", ""),

		"PERF_RECORD_MMAP2 7/8" + where + " <01ff>]: rwxs /a [b]: c":    mapped(7, 8, rwx, "/a [b]: c", "\x01\xff"),
		"a 8 2.0: PERF_RECORD_MMAP2 7/8" + where + " 0:0 0 0]: ---p /a": timed,

		"PERF_RECORD_COMM exec: a: b:7/8": &perf.Comm{PID: 7, TID: 8, Name: "a: b", Exec: true},
		"PERF_RECORD_COMM: exec:7/8":      &perf.Comm{PID: 7, TID: 8, Name: "exec"},
		"PERF_RECORD_COMM: old:8":         &perf.Comm{PID: mmap.AnyPID, TID: 8, Name: "old"},
		"PERF_RECORD_COMM exec: old:8":    &perf.Comm{PID: 8, TID: 8, Name: "old", Exec: true},
		"PERF_RECORD_FORK(7:8):(5:6)":     &perf.Fork{PID: 7, TID: 8, Parent: 5, ParentTID: 6},
		"PERF_RECORD_EXIT(7:8):(5:6)":     &perf.Exit{PID: 7, TID: 8},
		"PERF_RECORD_LOST lost 12":        &perf.Lost{Samples: 12},

		"a 0 0.000000: PERF_RECORD_FORK(7:7):(5:5)": &perf.Fork{
			PID: 7, TID: 7, Parent: 5, ParentTID: 5, Synthesized: true,
		},
	} {
		check(t, line, read(t, line+"\n").records, []perf.Record{want})
	}
}

func TestGuestMappingsAreLeftOut(t *testing.T) {
	got := read(t, "PERF_RECORD_MMAP -1/0: [0x1000(0x2000) @ 0]: x [guest.kernel.kallsyms]_text\n"+oneEntry)
	check(t, "mappings", only[*perf.Mmap](got.records), nil)
	check(t, "SkippedLines", got.SkippedLines, 0)
}

func TestForkAfterASampleIsReal(t *testing.T) {
	got := read(t, oneEntry+"a 0 0.000000: PERF_RECORD_FORK(7:7):(5:5)\n")
	check(t, "forks", only[*perf.Fork](got.records), []*perf.Fork{{PID: 7, TID: 7, Parent: 5, ParentTID: 5}})
}

func TestBrokenEntries(t *testing.T) {
	good := strings.Repeat(" 0x4005c8/0x4005dc/P/-/-/0 ", 6)
	for _, broken := range []string{
		"0x4005c8/0x40Warning:", "0x4005c8/", "0x4005c8/4005dc/P/-/-/0", "0x4005g8/0x4005dc/P/-/-/0",
		"0x11111111111111111/0x1/P/-/-/0", "junk", "0x1(/a/0x2/P/-/-/0", "0x1/0x2 is due to",
	} {
		got := read(t, good+broken+good+"\n"+oneEntry)
		check(t, broken, summary(got.records), "[{a b}]")
		check(t, "MalformedSamples", got.MalformedSamples, 1)
	}
	got := read(t, " 0x1/0x2/P/-/-/0  0x3/0x4Warning:\nc/P/-/-/0  0x5/0x6/P/-/-/0\n"+oneEntry)
	check(t, "a line that a warning broke", summary(got.records), "[{a b}]")
}

func TestLastLineWithoutEnding(t *testing.T) {
	for _, tt := range []struct {
		last, want string
		truncated  bool
	}{
		{" 0x1/0x2/P/-/-/0  0x3/0x4/P/-/-/0", "\n[{1 2} {3 4}]", false},
		{" 0x1/0x2/P/-/-/0  0x3/0x4/P/-/-/0  insn: 55", "\n[{1 2} {3 4}]", false},
		{" 0x1/0x2/P/-/-/0  0x3/0x4/P", "", true},
		{" 0x1/0x2/P/-/-/0  0x3/0x4", "", true},
		{" 0x1/0x2/P/-/-/0  0x3", "", true},
		{"\t          4005dc\n\t          4006", "", true},
		{"\t          4005dc\n 0x", "", true},
		{mmapLine[:len(mmapLine)-2], "", true},
		{" 0x4005c8/0x4005dc 0x40062f/0x4005b0", "\n[{4005c8 4005dc} {40062f 4005b0}]", false},
		{" 0x4005c8/0x4005dc 0x40062f/0x7f68c5", "", true},
		{"PERF_RECORD_EXIT(7:8):(5:6)", "", false},
		{"// the end", "", false},
	} {
		got := read(t, oneEntry+tt.last)
		check(t, tt.last, summary(got.records), "[{a b}]"+tt.want)
		check(t, "Truncated of "+tt.last, got.Truncated, tt.truncated)
	}
	for _, text := range []string{
		"           4005dc", "a 8 1.0:            4005dc f (/bin/app)", "\t          4005dc",
	} {
		got := read(t, text)
		check(t, text, got.records, read(t, text+"\n").records)
		check(t, "Truncated of "+text, got.Truncated, false)
	}
}

func TestTextEvents(t *testing.T) {
	const header = "# arch : aarch64\n" +
		"# event : name = calls, , size = 128, branch_sample_type = USER|ANY_CALL, x = 1\n" +
		"# event : name = all, , branch_sample_type = USER|ANY\n"
	const samples = "clock:            4005dc\n  all:            4005dc\ncalls: " + oneEntry + "  all: " + oneEntry
	got := read(t, header+samples)
	check(t, "Arch", got.Arch, "aarch64")
	check(t, "declared", got.Events, []*perf.Event{{Name: "clock"},
		{Name: "all", HasBranches: true, BranchFilter: perf.BranchUser | perf.BranchAny},
		{Name: "calls", HasBranches: true, BranchFilter: perf.BranchUser | perf.BranchAnyCall}})

	got = read(t, "# event : name = calls, , branch_sample_type = 17\n"+oneEntry)
	check(t, "declared as a number", got.Events[0].BranchFilter, perf.BranchUser|perf.BranchAnyCall)

	got = readFrom(t, strings.NewReader("\t  4005dc\n"+oneEntry), &perf.ReadOptions{BranchFilter: perf.BranchCall})
	check(t, "stated", got.Events, []*perf.Event{{HasBranches: true, HasStacks: true, BranchFilter: perf.BranchCall}})

	got = read(t, strings.Repeat("           4005dc\n", perf.ChunkSize/8)+"           4005dc"+oneEntry)
	check(t, "branch stacks that begin late", got.Events, []*perf.Event{{}, {HasBranches: true}})
}

// FuzzEntries compares the parser, on both of its paths, with a plain one.
func FuzzEntries(f *testing.F) {
	f.Add(strings.Repeat("0x55d0c0de1234/0x4005dc/P/-/-/0  0x1/0xffffffff81c009d0/MN/-/-/12/COND/- ", 4))
	f.Add(strings.Repeat("0x1234567/0x7F68c57887/M/X/A/1/CALL/SPEC_CORRECT_PATH 0x0/0x0/-/-/- ", 4))
	pattern := regexp.MustCompile(`^0x([[:xdigit:]]{1,16})/0x([[:xdigit:]]{1,16})(/[PM-](N?)/[-/\w]*)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		var addrs []uint64
		for token := range strings.SplitSeq("0x1/0x1 "+text, " ") {
			m := pattern.FindStringSubmatch(token)
			var from, to uint64
			runsIntoNext := m != nil && strings.Contains(m[3], "0x")
			if m == nil && token != "" || strings.Contains(token, "WRONG") || runsIntoNext {
				return
			} else if m != nil && m[4] == "" {
				if _, err := fmt.Sscanf(m[1]+" "+m[2], "%x %x", &from, &to); err != nil {
					t.Fatal(err)
				}
			}
			if from|to != 0 {
				addrs = append(addrs, from, to)
			}
		}
		check(t, "sample", summary(read(t, "0x1/0x1 "+text+"\n").records), fmt.Sprintf("%x", branches(addrs...)))
	})
}
