package sampleprof_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/pgokit/pgokit"
	"github.com/pgokit/pgokit/internal/errtest"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/sampleprof"
)

func TestReadWhatLLVMWrote(t *testing.T) {
	for _, name := range llvmFixtures(t) {
		t.Run(name, func(t *testing.T) {
			source, encoding, _ := strings.Cut(strings.TrimPrefix(name, "llvm/"), ".")
			want := parse(t, fixture(t, source+".txt"))
			switch encoding {
			case "md5":
				want = hashed(t, want)
			case "symbols":
				want.Flags |= sampleprof.Partial
				want.AddSymbols("unused", "main", "parse")
			}
			got, err := sampleprof.Read(iotest.OneByteReader(bytes.NewReader(fixture(t, name))), nil)
			must(t, err)
			checkEqual(t, got, want)
		})
	}
}

func TestReadTextAsItIsSaved(t *testing.T) {
	clean := string(fixture(t, "probes.txt"))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, text := range map[string]string{
		"byte order mark":      "\xef\xbb\xbf" + clean,
		"UTF-16":               string(wide),
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"no final newline":     strings.TrimSuffix(clean, "\n"),
		"trailing blanks":      strings.ReplaceAll(clean, "\n", " \t\n"),
		"comments":             "# made today\n\n" + strings.ReplaceAll(clean, "\n", "\n  # note\n\n"),
		"wider indentation":    strings.NewReplacer("\n  ", "\n    ", "\n ", "\n  ").Replace(clean),
		"no space after colon": strings.ReplaceAll(clean, ": ", ":"),
	} {
		t.Run(name, func(t *testing.T) { checkEqual(t, parse(t, text), parse(t, clean)) })
	}
}

func TestReadAddsUpRepeats(t *testing.T) {
	for _, name := range []string{"lines.txt", "contexts.txt", "probes.txt", "llvm/vtables.text"} {
		text := string(fixture(t, name))
		var want sampleprof.Profile
		must(t, want.Merge(parse(t, text), 2))
		checkEqual(t, parse(t, text+text), &want)
	}
}

func TestReadInfersMD5Names(t *testing.T) {
	for text, want := range map[string]sampleprof.Flags{
		"4294967295:1:0\n7:1:0\n": 0,
		"4294967296:1:0\n7:1:0\n": sampleprof.MD5Names,
		"4294967296:1:0\nf:1:0\n": 0,
	} {
		if got := parse(t, text).Flags; got != want {
			t.Errorf("Read(%q) has the flags %v, want %v", text, got, want)
		}
	}
}

func TestReadUnmangledNames(t *testing.T) {
	f := parse(t, "ns::f(int) const:9:1\n 1: 5 a::b<char *>:3 c<d<e> >:2\n 2: g::h:4\n").Function("ns::f(int) const")
	if f == nil || f.CallCount(line(1), "a::b<char *>") != 3 || f.CallCount(line(1), "c<d<e> >") != 2 ||
		f.Inlinee(line(2), "g::h") == nil {
		t.Errorf("names were split wrongly: %v", f)
	}
}

// The numbers of the binary formats, for files made by hand.
const (
	extMagic    = "\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53"
	binaryMagic = "\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53"
	version     = "\x67"
	noSummary   = "\x00\x00\x00\x00\x00\x00"

	summarySection, nameSection, contextSection, functionSection = 1, 2, 6, 32

	compressed, md5Names, hasContexts = 1, 1 << 32, 1 << 33
)

type section struct {
	kind, flags uint64
	data        string
}

func extFile(sections ...section) string {
	file := binary.LittleEndian.AppendUint64([]byte(extMagic+version), uint64(len(sections)))
	start := len(file) + 32*len(sections)
	content := ""
	for _, s := range sections {
		for _, word := range []uint64{s.kind, s.flags, uint64(start + len(content)), uint64(len(s.data))} {
			file = binary.LittleEndian.AppendUint64(file, word)
		}
		content += s.data
	}
	return string(file) + content
}

// overlappingSections returns a file whose table lists one section twice.
func overlappingSections() string {
	const entrySize = 32
	file := []byte(extFile(section{77, 0, strings.Repeat("x", 200)}, section{}))
	table := file[len(extFile()):]
	copy(table[entrySize:], table[:entrySize])
	return string(file)
}

func uleb(n uint64) string { return string(binary.AppendUvarint(nil, n)) }

// deflated returns a compressed section that announces the given size.
func deflated(size uint64, plain string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = io.WriteString(w, plain) // a bytes.Buffer never fails
	_ = w.Close()
	return uleb(size) + uleb(uint64(packed.Len())) + packed.String()
}

func TestReadVariableLengthMD5AndUnknownSections(t *testing.T) {
	p := parse(t, extFile(
		section{nameSection, md5Names, "\x01" + uleb(sampleprof.GUID("main"))},
		section{77, 0, "from a later LLVM"},
		section{functionSection, 0, "\x03\x00\x09\x00\x00"}))
	if f := p.Function("main"); p.Flags != sampleprof.MD5Names || f == nil || f.Head != 3 || f.Total != 9 {
		t.Errorf("got %q, want main with MD5 names, head 3 and total 9", dump(p))
	}
	if got := slices.Collect(hashed(t, p).SkippedSections()); !slices.Equal(got, []uint64{77}) {
		t.Errorf("SkippedSections after a merge = %v, want 77", got)
	}
}

var rootOf = map[error]error{
	sampleprof.ErrMalformed:   pgokit.ErrMalformed,
	sampleprof.ErrTruncated:   pgokit.ErrTruncated,
	sampleprof.ErrUnsupported: pgokit.ErrUnsupported,
	sampleprof.ErrLimit:       pgokit.ErrLimit,
}

func TestReadErrors(t *testing.T) {
	malformed := sampleprof.ErrMalformed
	truncated := sampleprof.ErrTruncated
	unsupported := sampleprof.ErrUnsupported
	limit := sampleprof.ErrLimit
	oneName := binaryMagic + version + noSummary + "\x01f\x00"
	for _, tt := range []struct {
		name, input string
		want        error
		mentions    string
	}{
		{"empty", "", truncated, "no function"},
		{"only comments", "# nothing\n", truncated, "no function"},
		{"prose", "hello", malformed, `line 1: malformed sample profile: expected NAME:TOTAL:HEAD, found "hello"`},
		{"no name", ":1:2\n", malformed, "line 1"},
		{"indented start", " 1: 2\n", malformed, "not indented"},
		{"tab", "f:1:1\n\t1: 2\n", malformed, "line 2"},
		{"NUL", "f:1:1\n 1: 2 g\x00:1\n", malformed, "line 2"},
		{"count over 64 bits", "f:1:1\n 1: 18446744073709551616 g:1\n", malformed, "below 2^64"},
		{"negative count", "f:1:1\n 1: -2 g:1\n", malformed, "line 2"},
		{"line over 32 bits", "f:1:1\n 4294967296: 1\n", malformed, "line 2"},
		{"call without count", "f:1:1\n\n 1: 2 g\n", malformed, "line 3"},
		{"cut within a call", "f:1:1\n 1: 2 g", truncated, "incomplete"},
		{"unknown metadata", "f:1:1\n !Color: 2\n", unsupported, `"!Color"`},
		{"metadata that begins as a known one does", "f:1:1\n !Flatten\n", unsupported, `"!Flatten"`},
		{"bad checksum", "f:1:1\n !CFGChecksum: x\n", malformed, "!CFGChecksum"},
		{"cut within metadata", "f:1:1\n !CFGCh", truncated, "incomplete"},
		{"two checksums", "f:1:1\n !CFGChecksum: 2\nf:1:1\n !CFGChecksum: 3\n", malformed, "line 4"},
		{"cut before a checksum", "f:1:1\n !CFGChecksum: 2\ng:1:1\n", truncated, "g"},
		{"two lists of vtables", "f:1:1\n 1: vtables a:1\n 1: g:1\n 1: vtables a:2\n", malformed, "line 4"},
		{"mixed kinds", "[f]:1:1\ng:1:1\n", malformed, "mixed"},
		{"open context", "[f:1 @ g:1:1\n", malformed, "line 1"},
		{"empty frame", "[f:1 @ ]:1:1\n", malformed, "line 1"},
		{"bad call site", "[f:x @ g]:1:1\n", malformed, "line 1"},
		{"deep context", "[" + strings.Repeat("f:1 @ ", 10_000) + "f]:1:1\n", limit, "ReadOptions.MaxDepth"},
		{"long line", strings.Repeat("f", 17<<20), limit, "ReadOptions.MaxLineLength"},

		{"gcov", "adcg*704\x00\x00\x00\x00", unsupported, "GCC"},
		{"instrumentation", "\xfflprofi\x81\x0d\x00", unsupported, "instrumentation"},
		{"perf.data", "PERFILE2h\x00", unsupported, "perf recording"},
		{"instrumentation text", ":ir\nf\n", unsupported, "instrumentation"},
		{"ELF", "\x7fELF\x02\x01\x01\x00", unsupported, "ELF file"},
		{"gzip", "\x1f\x8b\x08\x00", unsupported, "gzip data; unpack"},
		{"zstd", "\x28\xb5\x2f\xfd\x00", unsupported, "zstd data; unpack"},
		{"bad text after a byte order mark", "\ufefff:1:1\n?\n", malformed, "line 2"},
		{"compact binary", "\x82" + extMagic[1:] + version, unsupported, "compact"},
		{"later version", extMagic + "\x6a", unsupported, "version 106"},
		{"earlier version", extMagic + "\x66", unsupported, "version 102"},
		{"later plain version", binaryMagic + "\x68", unsupported, "version 104"},

		{"endless number", binaryMagic + version + strings.Repeat("\xff", 11), malformed, "offset 10"},
		{"huge name table", binaryMagic + version + noSummary + uleb(1<<60), truncated, "announces"},
		{"name out of range", oneName + "\x00\x01", malformed, "index 1"},
		{"deep inlining", oneName + "\x00\x00" + strings.Repeat("\x00\x00\x01\x00\x00\x00", 20_000), limit, "MaxDepth"},
		{"wide line", oneName + "\x00\x00\x00\x01" + uleb(1<<32) + "\x00\x00\x00\x00", malformed, "32-bit"},
		{"overlapping sections", overlappingSections(), malformed, "overlap"},
		{"no sections", extFile(), malformed, "no sections"},
		{"huge section table", extMagic + version + strings.Repeat("\xff", 8), truncated, "announces"},
		{"excess bytes", extFile(section{summarySection, 0, noSummary + "x"}), malformed, "after its last record"},
		{"lost functions", extFile(section{summarySection, 0, "\x00\x00\x00\x00\x02\x00"}), truncated, "2 functions"},
		{"empty context", extFile(section{contextSection, 0, "\x01\x00\x00\x00\x00"}), malformed, "no frames"},
		{
			"context out of range",
			extFile(section{summarySection, hasContexts, noSummary}, section{functionSection, 0, "\x00\x00"}),
			malformed, "context table",
		},
		{
			"two kinds of names",
			extFile(section{nameSection, 0, "\x01f\x00"}, section{nameSection, md5Names, "\x01\x07"}),
			unsupported, "MD5",
		},
		{
			"bomb", extFile(section{nameSection, compressed, uleb(1<<40) + "\x01x"}),
			limit, "ReadOptions.MaxDecompressedSize",
		},
		{"not zlib", extFile(section{nameSection, compressed, "\x09\x02xx"}), malformed, "decompressing"},
		{"too little", extFile(section{nameSection, compressed, deflated(9, "")}), malformed, "9 bytes"},
		{"too much", extFile(section{nameSection, compressed, deflated(3, "\x01f\x00x")}), malformed, "3 bytes"},
		{
			"damage in a compressed section", extFile(section{nameSection, compressed, deflated(4, "\x01f\x00x")}),
			malformed, "offset 50: malformed sample profile: the name table has 1 bytes after its last record " +
				"(at byte 3 of the name table, decompressed)",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p, err := sampleprof.Read(strings.NewReader(tt.input), nil)
			_, ok := errors.AsType[*sampleprof.FormatError](err)
			if !ok || p != nil || !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.mentions) {
				t.Errorf("Read = %v, %v; want a FormatError with %q that mentions %q", p, err, tt.want, tt.mentions)
			}
			if roots := errtest.Roots(err); !slices.Equal(roots, []error{rootOf[tt.want]}) {
				t.Errorf("Read = %v, which matches the root errors %q; want %q", err, roots, rootOf[tt.want])
			}
		})
	}
}

func TestReadLimitsAreExact(t *testing.T) {
	depth := func(n int) *sampleprof.ReadOptions { return &sampleprof.ReadOptions{MaxDepth: n} }
	for _, tt := range []struct {
		file   string
		opts   func(int) *sampleprof.ReadOptions
		enough int
	}{
		{"lines.txt", depth, 3},
		{"llvm/lines.bin", depth, 3},
		{"contexts.txt", depth, 3},
		{"llvm/contexts.ext", depth, 3},
		{"lines.txt", func(n int) *sampleprof.ReadOptions { return &sampleprof.ReadOptions{MaxLineLength: n} }, 43},
		{
			"llvm/lines.zlib",
			func(n int) *sampleprof.ReadOptions { return &sampleprof.ReadOptions{MaxDecompressedSize: int64(n)} },
			len(fixture(t, "llvm/lines.ext")) - len(extFile(make([]section, 7)...)),
		},
	} {
		for n, want := range map[int]error{tt.enough: nil, tt.enough - 1: sampleprof.ErrLimit} {
			if _, err := sampleprof.ReadFile(filepath.Join("testdata", tt.file), tt.opts(n)); !errors.Is(err, want) {
				t.Errorf("ReadFile(%s, %+v) = %v, want %v", tt.file, tt.opts(n), err, want)
			}
		}
	}
}

func TestReadCutFiles(t *testing.T) {
	for _, name := range llvmFixtures(t) {
		data := fixture(t, name)
		for n := range data {
			p, err := sampleprof.Read(bytes.NewReader(data[:n]), nil)
			if _, ok := errors.AsType[*sampleprof.FormatError](err); ok {
				if n >= len(extMagic) && !strings.HasSuffix(name, "text") && !errors.Is(err, sampleprof.ErrTruncated) {
					t.Errorf("%s cut to %d bytes: %v, want ErrTruncated", name, n, err)
				}
				continue
			}
			if err != nil || !strings.HasSuffix(name, "text") {
				t.Fatalf("%s cut to %d bytes: %v, want a FormatError", name, n, err)
			}
			// Cut text can be a valid profile. Then each line that arrived is in it.
			written := strings.Split(string(encode(t, p, asText)), "\n")
			for l := range strings.Lines(string(data[:n])) {
				if l, whole := strings.CutSuffix(l, "\n"); whole && l != " !Flat" && !slices.Contains(written, l) {
					t.Errorf("%s cut to %d bytes lost the line %q", name, n, l)
				}
			}
		}
	}
}

func TestReadPassesOnIOErrors(t *testing.T) {
	for _, name := range []string{"lines.txt", "llvm/lines.ext", "llvm/lines.zlib"} {
		t.Run(name, func(t *testing.T) {
			errtest.CheckReadFailures(t, fixture(t, name), func(r io.Reader) error {
				_, err := sampleprof.Read(r, nil)
				return err
			})
		})
	}
}

func TestReadFileNamesTheFile(t *testing.T) {
	bad := testenv.WriteFile(t, "bad.prof", []byte("f:1:1\n?\n"))
	for path, want := range map[string]error{bad: sampleprof.ErrMalformed, bad + ".missing": fs.ErrNotExist} {
		if _, err := sampleprof.ReadFile(path, nil); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
			t.Errorf("ReadFile(%s) = %v, want %v with the path", path, err, want)
		}
	}
}
