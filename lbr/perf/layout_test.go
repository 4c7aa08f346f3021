package perf_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf"
)

func TestWrongPathEntries(t *testing.T) {
	for _, s := range []shape{{}, {bigEndian: true}} {
		data := s.encode(&perf.Sample{PID: 1, Branches: branches(0x100, 1, 0x200, 2, 0x300, 3, 0x400, 4)})
		for spec := range uint64(4) {
			// A big-endian compiler allots fields from the top, and keeps the order of their bits.
			flags := 2 | spec<<24
			if s.bigEndian {
				flags = 1<<62 | spec<<38
			}
			data = bytes.Replace(data, s.words(spec+1, s.bitFields(2)), s.words(spec+1, flags), 1)
		}
		check(t, fmt.Sprint("with bigEndian ", s.bigEndian), summary(read(t, s.file(data)).records),
			"pid=1 event=cycles [{100 1} {300 3} {400 4}] wrong=1")
	}
}

func TestUnknownLayoutsAreRefused(t *testing.T) {
	var s shape
	good := s.encode(s.story(2)...)
	patched := func(s shape, offset int, with []byte) []byte {
		data := s.file(s.round())
		copy(data[offset:], with)
		return data
	}
	lz4 := shape{features: map[int][]byte{27: s.ints(0, 2, 1, 1, 1)}}.file(s.record(81, 0, []byte("\x04\x22\x4d\x18")))
	for _, tt := range []struct {
		name    string
		data    []byte
		mention string
	}{
		{"version", patched(s, 7, []byte("3")), `"PERFILE3"`},
		{"big-endian version", patched(shape{bigEndian: true}, 0, []byte("3")), `"3ELIFREP"`},
		{"longer header", patched(s, 8, s.words(112)), "112 bytes"},
		{"header without features", patched(s, 8, s.words(72)), "72 bytes"},
		{"sample_type", shape{extraFields: 1 << 25}.file(good), "bit 25 in its sample_type"},
		{"sample_type in pipe mode", shape{pipe: true, extraFields: 1 << 63}.file(good), "bit 63 in its sample_type"},
		{"read_format", shape{extraFields: fieldRead, readFormat: 1 << 5}.file(good), "bit 5 in its read_format"},
		{"branch_sample_type", shape{branchType: 1 << 20}.file(good), "bit 20 in its branch_sample_type"},
		{"compression", lz4, "compression type"},
		{"compression in pipe mode", shape{pipe: true}.file(s.record(80, 0, s.words(27), s.ints(0, 2, 1, 1, 1, 0))),
			"compression type 2"},
		{"filter in text", []byte("# event : name = e, , branch_sample_type = USER|LOOPS\n" + oneEntry), "LOOPS"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, source := range sources {
				_, err := tryRead(source(tt.data), nil)
				checkError(t, err, perf.ErrUnsupported, tt.mention)
			}
		})
	}

	dir := t.TempDir()
	for file, data := range map[string][]byte{
		"data":   shape{features: map[int][]byte{24: s.words(2)}}.file(s.round()),
		"data.0": good,
	} {
		if err := os.WriteFile(filepath.Join(dir, file), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, err := perf.Open(dir, nil)
	checkError(t, err, perf.ErrUnsupported, "directory format version 2")

	unused := shape{readFormat: 1 << 5} // no sample holds counters
	checkRecords(t, "with an unknown read_format that is not used", read(t, unused.file(good)).records, s.story(2))
}

func TestUnreadableEntriesAreAnError(t *testing.T) {
	const ip = "           4005dc"
	for name, text := range map[string]string{
		"brstacksym":                    ip + "f+0x8/f+0x0/P/-/-/0//- f+0x8/f+0x0/P/-/-/0//- \n",
		"brstacksym with files":         ip + " (/app)f+0x8 (/app)/f+0x0 (/app)/M/X/A/0 \n",
		"brstacksym alone":              "f+0x8/[unknown]/PN/-/-/0 \n",
		"brstacksym after frames":       "\t          4005dc\nf+0x8/f+0x0/P/-/-/0 \n",
		"brstacksym after registers":    "\t          4005dc\n ABI:2    AX:0x1 f+0x8/f+0x0/P/-/-/0 \n",
		"brstacksym after real entries": oneEntry + ip + "f+0x8/f+0x0/P/-/-/0 \n",
		"brstacksym with no ending":     ip + "\n" + ip + "f+0x8/f+0x0/P/-/-/0",
		"brstackinsn":                   ip + "\n\tf:\n\t00000000004005c8\tinsn: 75 f6 \t# PRED\n",
		"files in brackets":             ip + " 0x1 [/app]/0x2 [/app]/P/-/-/0 \n",
		"no 0x":                         ip + " 4005c8/4005dc/P/-/-/0 \n",
		"arrows":                        ip + " 0x1->0x2 0x3->0x4\n",
		"arrows with spaces":            ip + " 0x1 -> 0x2  0x3 -> 0x4\n",
		"commas":                        ip + " 0x1/0x2/P/-/-/0,0x3/0x4/P/-/-/0,\n",
		"arrows with flags":             ip + " 0x1 -> 0x2/P/-/-/0 \n",
		"other separators":              ip + "\n" + ip + " 0x1/0x2:P:-:-:0 \n",
		"words between entries":         strings.Repeat(ip+" 0x1/0x2/P/-/-/0 n=1 0x3/0x4/P/-/-/0 n=2\n", 100) + oneEntry,
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tryRead(strings.NewReader(text), nil)
			checkError(t, err, perf.ErrUnsupported, "perf script -F +brstack")
		})
	}
}

// Editors and shells trim the end of a file.
func TestWholeTextKeepsItsLastSample(t *testing.T) {
	const head = "    7/8       U              1 cycles: "
	for _, sample := range []string{
		head + "           4005dc\n",
		head + "           4005dc main\n",
		head + "           4005dc main+0x1 (/bin/app)\n",
		head + "           4005dc main\n  app.c:3\n",
		head + "           4005dc               0\n",
		head + "           4005dc ilen: 0\n",
		head + "           4005dc 0xa/0xb/P/-/-/0/ \n",
		head + "           4005dc (/bin/app) 0xa (/bin/app)/0xb (/bin/app)/P/-/-/0//- \n",
		head + "           4005dc 0xa/0xb/P/-/-/0  0xc/0xd/P/-/-/0//SPEC_WRONG_PATH \n",
		head + "\n\t          4005dc\n\t             634\n\n",
		head + "\n\t          4005dc f (inlined)\n\t          400634 main\n\n",
		head + "\n\t          4005dc f\n  app.c:3\n\n",
		head + "\n\t          4005dc\n ABI:2    IP:0x4005d0    CS:0x33 \n",
		"app 8 1.5: 3 cycles: 4005dc\n",
		"\t4005dc\n\t400634\n\n",
	} {
		for _, before := range []string{sample, sample + oneEntry + sample} {
			want := read(t, before+sample).records
			for _, trimmed := range []string{"\n", " \n"} {
				got := read(t, before+strings.TrimRight(sample, trimmed))
				check(t, "samples of "+sample, summary(got.records), summary(want))
				check(t, "Truncated of "+sample, got.Truncated, false)
			}
		}
	}
}

// A cut may lose what it cuts off, but must change no address and bring back no entry.
func TestCutLinesAreNotMisread(t *testing.T) {
	const head = "    7/8       U              1 cycles: "
	for _, sample := range []string{
		head + "    7ffd00001000              77     55d0c0de1234 main (/bin/app)\n",
		"    7/8            55d0c0de1234\n",
		head + "           4005dc (/a) 0xa (/a)/0xb (/a)/P/-/-/0//-  0xc (/a)/0xd0 (/a)/P/-/-/0//SPEC_WRONG_PATH \n",
		head + "           4005dc 0xc/0xd0/P/-/-/0/COND/SPEC_WRONG_PATH \n",
		head + "\n\t    55d0c0de1234 f (/bin/app)\n\t    55d0c0de5678 main (/bin/app)\n\n",
		head + "\n\t          4005dc\n ABI:2    IP:0x4005d0 \n",
	} {
		whole := only[*perf.Sample](read(t, sample).records)[0]
		for n := range len(sample) {
			got, err := readSmall(strings.NewReader(sample+sample[:n]), nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, s := range only[*perf.Sample](got.records)[1:] {
				if len(s.Stack) > 0 && s.IP == s.Stack[0] {
					s.IP = 0 // the registers are missing
				}
				fits := len(s.Branches) <= len(whole.Branches) && slices.Equal(s.StackFiles, whole.StackFiles[:len(s.StackFiles)])
				if !partOf(s, whole) || !fits {
					t.Errorf("%q is read as %s", sample[:n], summary([]perf.Record{s}))
				}
			}
		}
	}
}

func TestIPDoubts(t *testing.T) {
	const (
		header = "# event : name = plain, , size = 136, exclude_kernel = 1, exclude_callchain_kernel = 1\n" +
			"# event : name = precise, , precise_ip = 3, sample_id_all = 1\n" +
			"# event : name = user, , exclude_callchain_kernel = 1, mmap2 = 1\n"
		frames = "\n\t          4005dc\n"
	)
	for text, want := range map[string]perf.IPDoubts{
		"plain: " + frames:   0,
		"precise: " + frames: perf.DoubtSkid,
		"precise: " + frames + " ABI:2    IP:0x4005d0 \n": 0,
		"precise:            4005dc\n":                    0,
		"user: " + frames:                                 perf.DoubtKernel,
		"      7 U     user: " + frames:                   0,
		"      7 " + frames:                               perf.DoubtSkid | perf.DoubtKernel,
	} {
		check(t, text, read(t, header+text).Events[0].IPDoubts, want)
	}
}

func TestIPIsNotTheFirstFrame(t *testing.T) {
	s := shape{extraFields: fieldStack}
	want := []perf.Record{
		&perf.Sample{PID: 1, IP: 0x400, Period: 1, Repeat: 1, Stack: []uint64{0xffffffff81000010, 0x408, 0x500}},
		&perf.Sample{PID: 1, IP: 0xffffffff81000010, Period: 1, Repeat: 1, Stack: []uint64{0x408, 0x500}},
	}
	checkRecords(t, "records", read(t, s.file(s.encode(want...))).records, want)
}

func TestGuestSamplesInText(t *testing.T) {
	got := read(t, "      7 G      ffffffff81000010\n      7 KGg              4005dc\n"+
		"VM:  123 VCPU:000       7            4005dc\n      7 U                4005e0\n")
	check(t, "samples", summary(got.records), "tid=7 ip=4005e0")
	check(t, "GuestSamples", got.GuestSamples, 3)
}
