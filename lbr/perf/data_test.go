package perf_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

const everyField = fieldAddr | fieldRead | fieldStack | fieldID | fieldCPU | fieldStream | fieldRaw |
	fieldWeight | fieldDataSource | fieldPhys | fieldSize

var shapes = map[string]shape{
	"plain":                    {},
	"call stacks":              {extraFields: fieldStack},
	"pipe mode":                {pipe: true},
	"big-endian":               {bigEndian: true, extraFields: everyField, tracking: true},
	"big-endian pipe":          {bigEndian: true, pipe: true, compressed: 83},
	"compressed":               {compressed: 81},
	"compressed with sizes":    {compressed: 83},
	"every field":              {extraFields: everyField, readFormat: 7},
	"group counters":           {extraFields: everyField, readFormat: 31},
	"hardware index, counters": {extraFields: fieldWeight, branchType: 1<<17 | 1<<19},
	"tracking event":           {tracking: true},
	"ids among the fields":     {plainID: true, extraFields: fieldAddr | fieldCPU | fieldStream},
	"grown records":            {grown: true},
	"grown records in a pipe":  {grown: true, pipe: true},
	"unknown features":         {features: map[int][]byte{1: {1}, 40: nil, 200: {1, 2, 3}}},
	"killed":                   {killed: true, features: map[int][]byte{2: nil}},
	"killed and compressed":    {killed: true, compressed: 81},
}

func (s shape) story(samples int) []perf.Record {
	return story(1, samples, s.extraFields&fieldStack != 0)
}

func TestShapes(t *testing.T) {
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			want := s.story(700) // more than a chunk
			data := s.file(s.encode(want[:300]...), s.encode(want[300:]...))
			for name, src := range sources {
				got := readFrom(t, src(data), nil)
				checkRecords(t, name, got.records, want)
				check(t, "Truncated", got.Truncated, s.killed)
				check(t, "Event", only[*perf.Sample](got.records)[0].Event, &perf.Event{Name: "cycles",
					BranchFilter: perf.BranchAny | perf.BranchFilter(s.branchType), HasBranches: true,
					HasStacks: s.extraFields&fieldStack != 0})
			}
		})
	}
}

func TestSkippedRecords(t *testing.T) {
	s := shape{tracking: true, pipe: true}
	want := s.story(3)
	sample := s.encode(want[4])
	undeclared, guest := slices.Clone(sample), slices.Clone(sample)
	undeclared[8] = 99 // the id
	guest[4] = 5       // the mode
	got := read(t, s.file(s.record(60, 0, sample), s.record(300, 0), undeclared, guest,
		s.oldMmap(4, 100, "[guest.kernel.kallsyms]_text"), s.sideBand(14, 0, 5), // a context switch
		s.record(66, 0, s.ints(int32(len(sample)), 0)), sample, // tracing data
		s.record(71, 0, s.words(uint64(len(sample)), 0, 0, 0, 0)), sample, // trace data
		s.encode(want...)))
	checkRecords(t, "records", got.records, want)
	check(t, "Info", got.Info, perf.Info{Format: perf.Pipe, LateIDs: true, UnknownRecords: 3, GuestSamples: 1,
		Trace: perf.OtherTrace}, ignore("Events", "Bytes", "Size"))
}

func TestNotTakenEntries(t *testing.T) {
	for _, s := range []shape{{}, {bigEndian: true}} {
		data := s.encode(&perf.Sample{PID: 1, Branches: branches(0x100, 0x200, 0x300, 0x400)})
		data = bytes.Replace(data, s.words(0x200, s.bitFields(2)), s.words(0x200, s.bitFields(2|1<<33)), 1)
		check(t, "Branches", read(t, s.file(data)).records[0].(*perf.Sample).Branches, branches(0x300, 0x400))
	}
}

func TestAbsentFields(t *testing.T) {
	var s shape
	data := s.file(s.record(9, 2, s.words(2, 1<<64-512, 0x400)))
	data = bytes.Replace(data, s.words(5000, s.fields()), s.words(5000, fieldStack), 1)
	check(t, "sample", read(t, data).records,
		[]perf.Record{&perf.Sample{Event: &perf.Event{Name: "cycles", HasStacks: true},
			PID: mmap.AnyPID, IP: 0x400, Period: 5000, Repeat: 1, Stack: []uint64{0x400}}})
}

func TestOldMmapRecords(t *testing.T) {
	var s shape
	page := func(pid mmap.PID, perm mmap.Perm, path string) perf.Record {
		return &perf.Mmap{PID: pid,
			Mapping: mmap.Mapping{Start: 0x1000, Size: 0x1000, Offset: 0x7000, Perm: perm, Path: path}}
	}
	got := read(t,
		s.file(s.oldMmap(1, 0, "[kernel.kallsyms]_text"), s.oldMmap(2, 7, "/code"), s.oldMmap(2|1<<13, 7, "/data")))
	check(t, "records", got.records, []perf.Record{page(mmap.KernelPID, rx, "[kernel.kallsyms]_text"),
		page(7, rx, "/code"), page(7, mmap.Read, "/data")})
}

func TestLostSamples(t *testing.T) {
	s := shape{readFormat: 16}
	total := func(misc uint16, time perf.Time, n uint64) []byte { return s.sideBand(13, misc, time, s.words(n)) }
	got := read(t, s.file(s.encode(&perf.Lost{Time: 5, Samples: 10}),
		total(0, 6, 3), total(1<<15, 0, 500), // by the hardware, and by a filter
		total(0, 0, 4), total(0, 0, 8))) // the closing totals of two CPUs
	check(t, "records", got.records,
		[]perf.Record{&perf.Lost{Time: 5, Samples: 10}, &perf.Lost{Time: 6, Samples: 3}, &perf.Lost{Samples: 2}})
	check(t, "LateRecords", got.LateRecords, 0)
}

func TestBuildIDs(t *testing.T) {
	const sized = 1 << 15
	full := strings.Repeat("k", 20)
	for _, s := range []shape{{}, {bigEndian: true}} {
		table := slices.Concat(s.buildID(2|sized, "/short", "12345678"), s.buildID(2, "/padded", "12345678"),
			s.buildID(1, "/usr/lib/debug/boot/vmlinux-6.1", full), s.buildID(4, "[kernel.kallsyms]", "guest"),
			s.buildID(1, "/lib/a.ko", full),
			s.buildID(2, "/twice", "one"), s.buildID(2, "/twice", "two"), s.buildID(2, "/own", "table"))
		data := slices.Concat(s.oldMmap(2, 7, "/short"), s.oldMmap(2, 7, "/padded"),
			s.oldMmap(1, -1, "[kernel.kallsyms]_stext"),
			s.oldMmap(1, -1, "/lib/a.ko"), s.oldMmap(2, 7, "/twice"), s.oldMmap(2, 7, "/unlisted"),
			s.encode(&perf.Mmap{PID: 7, Mapping: mmap.Mapping{Path: "/own", BuildID: "record"}}))
		want := []mmap.BuildID{"12345678", mmap.BuildID(padded("12345678", 20)), mmap.BuildID(full), mmap.BuildID(full),
			"", "", "record"}
		s.features = map[int][]byte{2: table}
		var got []mmap.BuildID
		for _, m := range only[*perf.Mmap](read(t, s.file(data)).records) {
			got = append(got, m.Mapping.BuildID)
		}
		check(t, "ids", got, want)
	}
}

func TestLateBuildIDs(t *testing.T) {
	var s shape
	table := slices.Concat(s.buildID(2|1<<15, "/app", "app"), s.buildID(1|1<<15, "[kernel.kallsyms]", "kernel"),
		s.buildID(2, "/unmapped", "x"))
	data := slices.Concat(s.oldMmap(2, 7, "/app"), s.oldMmap(1, -1, "[kernel.kallsyms]_text"), s.round(),
		s.encode(s.story(1500)...))
	want := []*perf.FileID{{Path: "/app", BuildID: "app"}, {Path: "[kernel.kallsyms]_text", BuildID: "kernel"}}
	file := shape{features: map[int][]byte{2: table}}.file(data)
	check(t, "from a pipe", only[*perf.FileID](readFrom(t, pipe(file), nil).records), want)
	check(t, "from gzip", only[*perf.FileID](read(t, gzipped(t, file)).records), want)
	check(t, "in pipe mode", only[*perf.FileID](read(t, shape{pipe: true}.file(data, table)).records), want)
	check(t, "from a file", only[*perf.FileID](read(t, file).records), nil)
}

func TestFeaturesOf32BitBigEndian(t *testing.T) {
	s := shape{bigEndian: true}
	s.features = map[int][]byte{3: slices.Concat(s.ints(8), name("host")), 6: slices.Concat(s.ints(8), name("ppc"))}
	data := s.file(s.round())
	check(t, "Arch with 64-bit longs", read(t, data).Arch, "ppc")
	copy(data[72:], s.ints(1<<3|1<<6, 0))
	check(t, "Arch with 32-bit longs", read(t, data).Arch, "ppc")
}

func TestEventsAfterRecords(t *testing.T) {
	var s shape
	want := s.story(3)
	data := s.file(s.encode(want...))
	copy(data[24:], s.words(uint64(len(data))))
	data = append(data, data[120:120+144]...)
	checkRecords(t, "records", read(t, data).records, want)
	_, err := tryRead(pipe(data), nil)
	checkError(t, err, perf.ErrUnsupported, "can seek")
}

func TestKilledRecorder(t *testing.T) {
	s := shape{killed: true}
	want := s.story(5)
	data := s.encode(want...)
	for name, tail := range map[string][]byte{
		"cut record": s.encode(want[5])[:30],
		"cut header": {9, 0},
		"zeros":      make([]byte, 4096),
	} {
		got := read(t, s.file(data, tail))
		checkRecords(t, name, got.records, want)
		check(t, "Truncated", got.Truncated, true)
	}
}

func TestDamagedData(t *testing.T) {
	var s shape
	good := s.encode(s.story(2)...)
	patch := func(offset int, value uint64) []byte {
		data := s.file(good)
		copy(data[offset:], s.words(value))
		return data
	}
	piped := shape{pipe: true}
	for _, tt := range []struct {
		name    string
		data    []byte
		want    error
		mention string
	}{
		{"header size", patch(8, 50), perf.ErrMalformed, "header"},
		{"attribute size", patch(16, 0), perf.ErrMalformed, "event"},
		{"no events", patch(32, 0), perf.ErrMalformed, "event"},
		{"huge list of events", patch(32, 1<<60), perf.ErrTruncated, "events"},
		{"data size overflows", patch(48, 1<<64-1), perf.ErrMalformed, "records"},
		{"record of size 0", s.file(good, make([]byte, 8), good), perf.ErrMalformed, "size 0"},
		{"short mapping", s.file(s.sideBand(10, 2, 1, s.words(1))), perf.ErrMalformed, "offset 0x108"},
		{"joined files", slices.Concat(piped.file(good), piped.file(good)), perf.ErrUnsupported, "second recording"},
		{"no event in pipe mode", slices.Concat(piped.file()[:16], good), perf.ErrMalformed, "before any event"},
		{"not zstd", s.file(s.record(81, 0, good)), perf.ErrMalformed, "zstd"},
		{"huge zstd window", s.file(s.record(81, 0, []byte("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"))), perf.ErrLimit,
			"window"},
		{"compressed twice", shape{compressed: 81}.file(s.record(81, 0, good)), perf.ErrMalformed, "holds another"},
		{"build-id table", shape{features: map[int][]byte{2: make([]byte, 64)}}.file(good), perf.ErrMalformed,
			"build-id"},
		{"one file of a directory", shape{features: map[int][]byte{24: s.words(1)}}.file(good), perf.ErrUnsupported,
			"directory"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := tryRead(bytes.NewReader(tt.data), nil)
			checkError(t, err, tt.want, tt.mention)
			if _, ok := errors.AsType[*perf.FormatError](err); !ok {
				t.Errorf("got %T, want a *FormatError", err)
			}
		})
	}
}

func TestMalformedSampleSparesTheRest(t *testing.T) {
	var s shape
	want := s.story(3)
	huge := s.record(9, 2, s.words(11, 0x400, 7, 5, 1, 1<<61+1, 1, 2, 3))
	got := read(t, s.file(huge, s.record(9, 2, s.words(11)), s.encode(want...)))
	checkRecords(t, "records", got.records, want)
	check(t, "MalformedSamples", got.MalformedSamples, 2)
}

// A block that states too small a size makes the decompressor report a cut, which
// is also how every frame of compressed records ends.
func TestDamageThatLooksLikeACut(t *testing.T) {
	s := shape{compressed: 81}
	const size, compressedBlock = 32, 2 << 1
	block := append([]byte{size<<3&0xff | compressedBlock, size >> 5, 0},
		"\x94\x01\x43\x68\x00\xff\xff\xff\xff\x69\x64\x02\x00\x00\x00/lib/libx.so"+
			"\x04\x30\x7a\x09\x90\x31\x2f\xc7\x3b\xcf\xb7\x9b\x0d"...)
	data := shape{}.file(s.compress(s.encode(s.story(1)...)), s.record(81, 0, block), s.round())
	_, err := tryRead(bytes.NewReader(data), nil)
	checkError(t, err, perf.ErrMalformed, "a block ends")
}

func TestTracingDataIsPadded(t *testing.T) {
	s := shape{pipe: true}
	want := s.story(1)
	got := read(t, s.file(s.record(66, 0, s.ints(9, 0)), make([]byte, 16), s.encode(want...)))
	checkRecords(t, "records", got.records, want)
}

func TestMappingWithUnknownProtection(t *testing.T) {
	var s shape
	data := s.encode(&perf.Mmap{PID: 7, Mapping: mmap.Mapping{Perm: mmap.Write, Path: "/app"}})
	data = bytes.Replace(data, s.ints(int32(mmap.Write), 2), s.ints(0, 0), 1)
	check(t, "Perm", only[*perf.Mmap](read(t, s.file(data)).records)[0].Mapping.Perm, rx)
}

func TestNegativePIDIsTheKernel(t *testing.T) {
	var s shape
	got := read(t, s.file(s.encode(&perf.Sample{PID: -2})))
	check(t, "PID", only[*perf.Sample](got.records)[0].PID, mmap.KernelPID)
}

func TestStatedBranchFilterFillsOnlyAGap(t *testing.T) {
	var s shape
	opts := &perf.ReadOptions{BranchFilter: perf.BranchCall}
	data := s.file(s.round())
	check(t, "a filter in the file", readFrom(t, pipe(data), opts).Events[0].BranchFilter, perf.BranchAny)
	const branchSampleTypeOffset = 120 + 72
	copy(data[branchSampleTypeOffset:], s.words(0))
	check(t, "no filter in the file", readFrom(t, pipe(data), opts).Events[0].BranchFilter, perf.BranchCall)
}

func TestEventNames(t *testing.T) {
	s := shape{pipe: true, tracking: true}
	const firstID, secondID, secondConfig = 11, 12, 9
	byConfig := func(config uint64) []byte { return s.record(65, 0, s.words(config), name("new")) }
	byID := s.record(78, 0, s.words(2, firstID), name("new"))
	entry := func(text string, ids ...uint64) []byte {
		return slices.Concat(s.ints(int32(len(ids)), 8), name(text), s.words(ids...))
	}
	feature := func(entries ...[]byte) []byte {
		return s.record(80, 0, s.words(12), s.ints(int32(len(entries)), 0), slices.Concat(entries...))
	}
	sameConfig := s.record(64, 0, s.attrs()[0], s.words(13))
	for _, tt := range []struct {
		name    string
		records []byte
		want    string
	}{
		{"by config", byConfig(secondConfig), "cycles new"},
		{"by a config that two have", slices.Concat(sameConfig, byConfig(0)), "cycles dummy cycles"},
		{"by id", byID, "new dummy"},
		{"after its first sample", slices.Concat(s.encode(&perf.Sample{}), byID), "cycles dummy"},
		{"feature with ids", feature(entry("b", secondID), entry("a", firstID)), "a b"},
		{"feature without ids", feature(entry("a"), entry("b")), "a b"},
		{"feature without ids for other events", feature(entry("a")), "cycles dummy"},
	} {
		var names []string
		for _, e := range read(t, s.file(tt.records)).Events {
			names = append(names, e.Name)
		}
		check(t, tt.name, strings.Join(names, " "), tt.want)
	}
}
