package perf_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
)

// script prints samples as perf script -F pid,tid,time,period,ip,brstack does.
func script(records []perf.Record) []byte {
	var b []byte
	for _, s := range only[*perf.Sample](records) {
		b = fmt.Appendf(b, "%7d/%-7d %5d.%06d: %10d ", s.PID, s.TID, s.Time/1e9, s.Time%1e9/1e3, s.Period)
		if len(s.Stack) == 0 {
			b = fmt.Appendf(b, " %16x", s.IP)
		} else {
			b = append(b, '\n')
		}
		for _, frame := range s.Stack {
			b = fmt.Appendf(b, "\t%16x\n", frame)
		}
		for _, br := range s.Branches {
			b = fmt.Appendf(b, " %#x/%#x/P/-/-/%d ", br.From, br.To, br.From%20)
		}
		b = append(b, '\n')
	}
	return b
}

func TestConcurrentBatches(t *testing.T) {
	records := story(2, 4000, true)
	want := only[*perf.Sample](records)
	s := shape{extraFields: fieldStack, compressed: 81}
	for name, data := range map[string][]byte{
		"data": s.file(s.encode(records[:999]...), s.encode(records[999:]...)),
		"text": script(records),
	} {
		r, err := perf.NewReader(pipe(data), nil)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]*perf.Sample, len(want))
		var mu sync.Mutex
		var wg sync.WaitGroup
		next := 0
		for range 4 {
			wg.Go(func() {
				for b := new(perf.Batch); ; {
					mu.Lock()
					err := r.ReadBatch(b)
					at := next
					var samples []int
					for i := range b.Len() {
						if b.SideBand(i) == nil {
							samples = append(samples, i)
						}
					}
					next += len(samples)
					mu.Unlock()
					if err != nil {
						return
					}
					for n, i := range samples {
						s := new(perf.Sample)
						if err := b.Sample(i, s); err != nil || s.PID != b.PID(i) || !s.Event.GivesRanges() {
							t.Errorf("Sample(%d) = %v with PID %d and event %v; PID(%[1]d) = %[5]d", i, err, s.PID,
								s.Event, b.PID(i))
						}
						got[at+n] = s
					}
				}
			})
		}
		wg.Wait()
		checkRecords(t, name, toRecords(got), toRecords(want))
	}
}

func toRecords(samples []*perf.Sample) (records []perf.Record) {
	for _, s := range samples {
		records = append(records, s)
	}
	return records
}

func TestNextThenReadBatch(t *testing.T) {
	r, err := perf.NewReader(strings.NewReader(mmapLine+oneEntry+" 0x1/0x2\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	var b perf.Batch
	var s perf.Sample
	_, err1 := r.Next()
	_, err2 := r.Next()
	if err := errors.Join(err1, err2, r.ReadBatch(&b), b.Sample(0, &s)); err != nil {
		t.Fatal(err)
	}
	check(t, "Len", b.Len(), 1)
	check(t, "Branches", s.Branches, branches(1, 2))
	checkError(t, r.ReadBatch(&b), io.EOF, "")
	checkError(t, errors.Join(r.Close(), r.ReadBatch(&b)), fs.ErrClosed, "")
}

func TestBatchAppend(t *testing.T) {
	var b perf.Batch
	b.Append(&perf.Lost{})
	b.Reset()
	comm := &perf.Comm{Name: "a"}
	sample := &perf.Sample{PID: 7, Stack: []uint64{1, 2}, StackFiles: []string{"a", "b"}, Branches: branches(3, 4)}
	b.Append(comm)
	b.Append(nil)
	b.Append(sample)
	comm.Name = "changed"
	sample.Stack[0] = 9
	sample.StackFiles[0] = "changed"
	sample.Branches[0].To = 9

	got := perf.Sample{TID: 5, Branches: branches(8, 8, 8, 8)}
	if err := b.Sample(1, &got); err != nil {
		t.Fatal(err)
	}
	check(t, "Len", b.Len(), 2)
	check(t, "SideBand", b.SideBand(0), perf.Record(&perf.Comm{Name: "a"}))
	check(t, "PID", b.PID(1), 7)
	check(t, "Sample", got, perf.Sample{Event: new(perf.Event), PID: 7, IP: 1, Period: 1, Repeat: 1,
		Stack: []uint64{1, 2}, StackFiles: []string{"a", "b"}, Branches: branches(3, 4)})
}

func TestMalformedSampleSaysWhere(t *testing.T) {
	r, err := perf.NewReader(strings.NewReader(oneEntry+"\n           4005dc 0x1/0x2 0x3/\n"), nil)
	var b perf.Batch
	if err != nil || r.ReadBatch(&b) != nil {
		t.Fatal("cannot read", err)
	}
	var s perf.Sample
	err = b.Sample(1, &s)
	checkError(t, err, perf.ErrMalformed, `line 3: `)
	check(t, "addresses that are left", s.IP+uint64(len(s.Branches)), 0)
}

func TestForeignInput(t *testing.T) {
	nested := []byte(oneEntry)
	for range 3 {
		nested = zstded(nested)
	}
	badSum := gzipped(t, fixture(t, "file.data"))
	badSum[len(badSum)-6]++
	for _, tt := range []struct {
		data    string
		want    error
		mention string
	}{
		{"", perf.ErrTruncated, "empty"},
		{"PERF", perf.ErrTruncated, "perf.data"},
		{"\x7fELF\x02\x01", perf.ErrUnsupported, "ELF"},
		{"\xfd7zXZ\x00\x00", perf.ErrUnsupported, "xz"},
		{"\x81rforpl\xff\x0a\x00", perf.ErrUnsupported, "instrumentation"},
		{"PERFFILE", perf.ErrUnsupported, "version"},
		{string(gzipped(t, []byte("\x0a\x04\x08\x01\x10\x02"))), perf.ErrUnsupported, "binary data"},
		{"main:1000:0\n 1: 20\n 2: 30 f:30\n", perf.ErrUnsupported, `line 1 is "main:1000:0"`},
		{"1\n4005dc-400634:3\n0\n", perf.ErrUnsupported, "no sample"},
		{"\n\n", perf.ErrUnsupported, "no sample"},
		{string(nested), perf.ErrLimit, "compressed"},
		{string(badSum), perf.ErrMalformed, "gzip"},
	} {
		_, err := tryRead(strings.NewReader(tt.data), nil)
		checkError(t, err, tt.want, tt.mention)
	}
}

func TestLimits(t *testing.T) {
	s := shape{compressed: 81}
	for _, tt := range []struct {
		name string
		data []byte
		opts perf.ReadOptions
	}{
		{"MaxLineLength", []byte(oneEntry + strings.Repeat(" 0x1/0x2", 100) + "\n"),
			perf.ReadOptions{MaxLineLength: 799}},
		{"MaxDepth", []byte(strings.Repeat("\t 4005dc\n", 11)), perf.ReadOptions{MaxDepth: 10}},
		{"MaxDecompressedSize", zstded(bytes.Repeat([]byte(oneEntry), 100)),
			perf.ReadOptions{MaxDecompressedSize: 1000}},
		{"MaxDecompressedSize", s.file(s.encode(s.story(100)...)), perf.ReadOptions{MaxDecompressedSize: 1000}},
	} {
		_, err := tryRead(pipe(tt.data), &tt.opts)
		checkError(t, err, perf.ErrLimit, "raise ReadOptions."+tt.name)
		read(t, tt.data)
	}
	_, err := tryRead(&repeated{body: bytes.Repeat([]byte("a"), 4096), times: 1 << 30}, nil)
	checkError(t, err, perf.ErrLimit, "line 1")

	long := read(t, strings.Repeat(" 0x1/0x2/P/-/-/0 ", perf.ChunkSize/4)+"\n")
	check(t, "entries in a line of several chunks", len(long.records[0].(*perf.Sample).Branches), perf.ChunkSize/4)
}

func TestErrorsMatchTheSharedOnes(t *testing.T) {
	for _, tt := range []struct {
		data        string
		own, shared error
	}{
		{"PERFILE2" + strings.Repeat("\x00", 100), perf.ErrMalformed, pgokit.ErrMalformed},
		{"PERFILE2", perf.ErrTruncated, pgokit.ErrTruncated},
		{"\x7fELF", perf.ErrUnsupported, pgokit.ErrUnsupported},
		{"\t1\n\t2\n", perf.ErrLimit, pgokit.ErrLimit},
	} {
		_, err := tryRead(strings.NewReader(tt.data), &perf.ReadOptions{MaxDepth: 1})
		checkError(t, err, tt.own, "")
		checkError(t, err, tt.shared, "")
	}
}

// readErrors are failures of a reader, though two of them wrap the end of input.
var readErrors = []error{
	errors.New("disk on fire"),
	fmt.Errorf("connection lost: %w", io.EOF),
	fmt.Errorf("connection lost: %w", io.ErrUnexpectedEOF),
}

// checkReadError checks that a failure of the reader is reported as itself, and
// as no fault of the recording.
func checkReadError(t *testing.T, what string, src io.Reader, want error) {
	t.Helper()
	got, err := readSmall(src, nil)
	_, isFault := errors.AsType[*perf.FormatError](err)
	if !errors.Is(err, want) || isFault || got.Truncated {
		t.Fatalf("%s: got error %v and Truncated = %v, want only %q", what, err, got.Truncated, want)
	}
}

func TestReadErrorsPassThrough(t *testing.T) {
	fixtures := cutFixtures(t)
	s := shape{pipe: true}
	fixtures["trace data"] = s.file(s.record(71, 0, s.words(900, 0, 0, 0, 0)), make([]byte, 900))
	s.compressed = 81
	fixtures["records across blocks"] = s.file(s.encode(s.story(60)...))
	fixtures["byte order mark"] = []byte("\ufeff" + strings.Repeat(oneEntry, 100))
	for name, data := range fixtures {
		for _, want := range readErrors {
			for n := len(data); n >= 0; n -= 1 + len(data)/20 {
				src := io.MultiReader(bytes.NewReader(data[:n]), iotest.ErrReader(want))
				checkReadError(t, fmt.Sprintf("%s, failing after %d bytes", name, n), src, want)
			}
			src := io.MultiReader(bytes.NewReader(data[:5]), iotest.ErrReader(want))
			checkReadError(t, name+", failing in its magic number", src, want)
		}
	}
}

// A faultyFile fails to read its last byte, or to seek back.
type faultyFile struct {
	*bytes.Reader
	readErr, seekErr error
}

func (f faultyFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.readErr != nil && offset+int64(len(p)) >= f.Size() {
		return 0, f.readErr
	}
	return f.Reader.ReadAt(p, offset)
}

func (f faultyFile) Seek(offset int64, whence int) (int64, error) {
	if f.seekErr != nil && whence == io.SeekStart {
		return 0, f.seekErr
	}
	return f.Reader.Seek(offset, whence)
}

func TestErrorsOfAFilePassThrough(t *testing.T) {
	var s shape
	s.features = map[int][]byte{6: slices.Concat(s.ints(8), name("x86_64"))}
	data := s.file(s.encode(s.story(3)...))
	for _, want := range readErrors {
		checkReadError(t, "reading a feature", faultyFile{Reader: bytes.NewReader(data), readErr: want}, want)
		checkReadError(t, "seeking", faultyFile{Reader: bytes.NewReader(data), seekErr: want}, want)
	}
}

func TestKindsOfReader(t *testing.T) {
	data := fixture(t, "file.data")
	want := read(t, data)
	check(t, "Bytes and Size", []int64{want.Bytes, want.Size}, []int64{int64(len(data)), int64(len(data))})

	offset := bytes.NewReader(append([]byte("junk"), data...))
	if _, err := offset.Seek(4, io.SeekStart); err != nil {
		t.Fatal(err)
	}
	for name, src := range map[string]io.Reader{
		"not at its start": offset,
		"only a seeker":    struct{ io.ReadSeeker }{bytes.NewReader(data)},
	} {
		check(t, name, readFrom(t, src, nil).records, want.records)
	}

	stdin, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	go func() {
		_, _ = w.Write(data) // a failure shows as missing records
		_ = w.Close()
	}()
	for name, src := range map[string]io.Reader{
		"os.Pipe":      stdin,
		"byte by byte": iotest.DataErrReader(iotest.OneByteReader(pipe(data))),
	} {
		got := readFrom(t, src, nil)
		check(t, name, got.records, want.records)
		check(t, "Info", got.Info, want.Info, ignore("Size", "LateIDs"))
	}
}

func TestOpenNamesThePath(t *testing.T) {
	_, err := perf.Open("no such file", nil)
	checkError(t, err, fs.ErrNotExist, "no such file")
	_, err = perf.Open(testenv.WriteFile(t, "empty.data", nil), nil)
	checkError(t, err, perf.ErrTruncated, "empty.data: ")
}

func TestBranchFilter(t *testing.T) {
	for text, ranges := range map[string]bool{
		"": true, "u": true, "u,k,any": true, "any,cond": true, "any,save_type,hw_index": true,
		"u,any_call": false, "any_ret": false, "cond": false, "ind_call": false, "ind_jmp": false, "call": false,
		"abort_tx": false, "u,stack": false, "any,stack": false, "any,in_tx": false, "any,no_tx": false,
	} {
		filter, err := perf.ParseBranchFilter(text)
		if err != nil || filter.String() != text {
			t.Errorf("ParseBranchFilter(%q) = %q, %v", text, filter, err)
		}
		check(t, "GivesRanges with "+text, (&perf.Event{HasBranches: true, BranchFilter: filter}).GivesRanges(), ranges)
	}
	check(t, "GivesRanges with no branch stacks", new(perf.Event).GivesRanges(), false)
	check(t, "unknown bits", (perf.BranchAny | 1<<40).String(), "any,0x10000000000")
	if _, err := perf.ParseBranchFilter("any,calls"); err == nil || !strings.Contains(err.Error(), `"calls"`) {
		t.Errorf("got error %v, want one about calls", err)
	}
}
