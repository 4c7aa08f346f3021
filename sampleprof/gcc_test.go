package sampleprof_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

var asGCC = &sampleprof.WriteOptions{Format: sampleprof.GCC}

// An afdo is a file of GCC's, put together without the package's writer.
type afdo []byte

func (a afdo) words(words ...uint32) afdo {
	for _, w := range words {
		a = binary.LittleEndian.AppendUint32(slices.Clip(a), w)
	}
	return a
}

func (a afdo) counters(counters ...uint64) afdo {
	for _, c := range counters {
		a = binary.LittleEndian.AppendUint64(slices.Clip(a), c)
	}
	return a
}

func (a afdo) text(length uint32, text string) afdo { return append(a.words(length), text...) }

const noFile = 0xffffffff

// smallText is what smallFile holds.
const smallText = "main:30:2\n 1.3: 10 leaf:7\n 65535: leaf:20\n  2: 20\n"

// smallFile returns a file of a version, up to where GCC stops reading. In version 3, main is in
// the given source file.
func smallFile(version uint32, source string) afdo {
	a := afdo("adcg").words(version, 0)
	switch version {
	case 1:
		a = a.words(0xaa000000, 9, 3).text(1, "\x00\x00\x00\x00").
			text(2, "leaf\x00\x00\x00\x00").text(2, "main\x00\x00\x00\x00")
	case 2:
		a = a.words(0xaa000000, 7, 3).text(1, "\x00").text(5, "leaf\x00").text(5, "main\x00")
	default:
		a = a.words(0xa8000000).counters(30, 20, 2, 2, 1, 16)
		for _, share := range []uint32{10000, 100000, 200000, 300000, 400000, 500000, 600000} {
			least := uint64(20)
			if share == 10000 {
				least = 0 // 1% of 30 rounds to no count at all
			}
			a = a.words(share).counters(least, min(least, 1))
		}
		for _, share := range []uint32{700000, 800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999} {
			a = a.words(share).counters(10, 2)
		}
		a = a.words(0xaa000000, 13, 1).text(uint32(len(source)+1), source+"\x00").words(3).
			text(1, "\x00").words(noFile).text(5, "leaf\x00").words(noFile).text(5, "main\x00").words(0)
	}
	if version < 3 {
		a = a.words(0xac000000, 23, 1).counters(2)
	} else {
		a = a.words(0xac000000, 25, 1).counters(2, 12345)
	}
	a = a.words(2, 1, 1).words(1<<16|3, 1).counters(10).words(7).counters(1, 7)
	a = a.words(0xffff<<16, 1, 1, 0).words(2<<16, 0).counters(20)
	return a.words(0xae000000, 0, 0)
}

func TestGCCLayouts(t *testing.T) {
	for version, release := range map[uint32]int{1: 11, 2: 13, 3: 16} {
		file := smallFile(version, "a.c")
		p := parse(t, []byte(file))
		checkText(t, p, smallText)
		if p.GCCRelease != release || (p.SourceFile("main") == "a.c") != (version == 3) {
			t.Errorf("version %d is for GCC %d, with main in %q", version, p.GCCRelease, p.SourceFile("main"))
		}
		want := append(file.words(0xaf000000, 384), make([]byte, 1536)...)
		if got := encode(t, p, asGCC); !bytes.Equal(got, want) {
			t.Errorf("version %d is written as\n%x, want\n%x", version, got[:len(file)], file)
		}
		for size := 8; size < len(want); size++ {
			_, err := sampleprof.Read(bytes.NewReader(want[:size]), nil)
			if size != len(file) && !errors.Is(err, sampleprof.ErrTruncated) {
				t.Fatalf("version %d, cut to %d bytes: %v, want ErrTruncated", version, size, err)
			}
		}
	}
}

func TestGCCBadFiles(t *testing.T) {
	good := smallFile(2, "")
	change := func(file afdo, from, to afdo) afdo {
		if !bytes.Contains(file, from) {
			t.Fatalf("the file lacks %x", from)
		}
		return bytes.Replace(file, from, to, 1)
	}
	words := afdo(nil).words
	for _, tt := range []struct {
		name string
		file afdo
		want error
		says string
	}{
		{"a later version", smallFile(4, "a.c"), sampleprof.ErrUnsupported, "version 4"},
		{"Google's version", change(good, words(2), afdo("*704")), sampleprof.ErrUnsupported, "-gcov_version=1"},
		{"version 1 called 2", change(smallFile(1, ""), words(1), words(2)), sampleprof.ErrMalformed, "create_gcov"},
		{"version 2 called 3", change(good, words(2), words(3)), sampleprof.ErrMalformed, "summary"},
		{"no such name", change(good, words(2, 1, 1), words(3, 1, 1)), sampleprof.ErrMalformed, "beyond the 3 names"},
		{"the empty name", change(good, words(2, 1, 1), words(0, 1, 1)), sampleprof.ErrMalformed, "empty name"},
		{"too many lines", change(good, words(2, 1, 1), words(2, 1<<31, 1)), sampleprof.ErrTruncated, "announces"},
		{"no such file", change(smallFile(3, "a.c"), words(noFile), words(1)), sampleprof.ErrMalformed, "source files"},
		{"modules", change(good, words(0xae000000, 0, 0), words(0xae000000, 0, 1)), sampleprof.ErrUnsupported, "modules"},
		{"two files in one", slices.Concat(good, good), sampleprof.ErrMalformed, "tag"},
	} {
		_, err := sampleprof.Read(bytes.NewReader(tt.file), nil)
		if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("%s: Read = %v, want %v with %q", tt.name, err, tt.want, tt.says)
		}
	}
	_, err := sampleprof.Read(bytes.NewReader(good), &sampleprof.ReadOptions{MaxDepth: 1})
	if !errors.Is(err, sampleprof.ErrLimit) {
		t.Errorf("beyond MaxDepth, Read = %v, want ErrLimit", err)
	}
}

func TestGCCWriteRefuses(t *testing.T) {
	for _, tt := range []struct {
		name, text string
		release    int
		opts       *sampleprof.WriteOptions
	}{
		{"LLVM's profile", smallText, 0, asGCC},
		{"GCC's profile for clang", smallText, 13, nil},
		{"an old release", smallText, 10, asGCC},
		{"contexts", "[main:1 @ f]:1:1\n 1: 1\n", 13, asGCC},
		{"a wide discriminator", "f:1:1\n 1.65536: 1\n", 13, asGCC},
		{"a count of 62 bits", "f:1:1\n 1: 2305843009213693952\n", 13, asGCC},
	} {
		p := parse(t, tt.text)
		p.GCCRelease = tt.release
		var out bytes.Buffer
		if err := p.Write(&out, tt.opts); !errors.Is(err, sampleprof.ErrUnsupported) || out.Len() > 0 {
			t.Errorf("%s: Write = %v after %d bytes, want ErrUnsupported", tt.name, err, out.Len())
		}
	}
}

func TestAdaptToGCC(t *testing.T) {
	const pieces = "h:0:10\n 1: 10\n 2.1: 4 h.part.0:4\n 2.2: 6 g.isra.0:6\n" +
		"h.constprop.0:0:5\n 1: 5\nh.part.0:0:4\n 3: 4\nh.cold:0:1\n 4: 1\nh._omp_fn.0:0:1\n 5: 2\n"
	for _, tt := range []struct {
		release int
		want    string
		notes   []string
	}{
		{11, "h:28:16\n 1: 15\n 2: 6\n 3: 4\n 4: 1\n 5: 2\n", []string{"hottest block", "knows as h", "can crash"}},
		{12, "h:28:16\n 1: 15\n 2: 6 g:6\n 3: 4\n 4: 1\n 5: 2\n", []string{"hottest block", "knows as h"}},
		{15, "h:32:16\n 1: 15\n 2.1: 4\n 2.2: 6 g:6\n 3: 4\n 4: 1\n 5: 2\n", []string{"not known to be", "knows as h"}},
		{16, "h:30:15\n 1: 15\n 2.1: 4\n 2.2: 6 g:6\n 3: 4\n 4: 1\nh._omp_fn.0:2:1\n 5: 2\n", []string{"not known to be"}},
	} {
		p := parse(t, pieces)
		notes, err := p.AdaptToGCC(tt.release)
		must(t, err)
		checkText(t, p, tt.want)
		if !slices.EqualFunc(notes, tt.notes, strings.Contains) {
			t.Errorf("notes for GCC %d = %q, want %q", tt.release, notes, tt.notes)
		}
	}
}

func mergeFiles(t *testing.T, opts *sampleprof.MergeOptions, files ...afdo) (*sampleprof.Profile, []string) {
	t.Helper()
	var inputs []sampleprof.Input
	for _, file := range files {
		inputs = append(inputs, sampleprof.Input{Profile: parse(t, []byte(file))})
	}
	sum, report, err := sampleprof.Merge(t.Context(), inputs, opts)
	must(t, err)
	for i, in := range inputs {
		checkEqual(t, in.Profile, parse(t, []byte(files[i])))
	}
	return sum, report.Notes
}

func TestMergeKeepsSourceFilesApart(t *testing.T) {
	a := smallFile(3, "src/a.c")
	b := smallFile(3, "b.c")
	c := smallFile(3, "c.c")
	sum, notes := mergeFiles(t, nil, c, a, b, smallFile(3, "a.c"))
	for function, want := range map[string]struct {
		file string
		head uint64
	}{"main.lto_priv.0": {"a.c", 4}, "main.lto_priv.1": {"b.c", 2}, "main.lto_priv.2": {"c.c", 2}} {
		if f := sum.Function(function); f == nil || f.Head != want.head || sum.SourceFile(function) != want.file {
			t.Errorf("%s is %+v in %q, want %+v", function, f, sum.SourceFile(function), want)
		}
	}

	ac, _ := mergeFiles(t, nil, a, c)
	inSteps, _ := mergeFiles(t, nil, b, encode(t, ac, asGCC), a)
	if !bytes.Equal(encode(t, inSteps, asGCC), encode(t, sum, asGCC)) || len(notes) > 0 {
		t.Errorf("a merge in steps differs, or there are notes: %q\n%s", notes, encode(t, inSteps, asText))
	}
	blend, _ := mergeFiles(t, &sampleprof.MergeOptions{Normalize: true}, a, c)
	if got := blend.SourceFile("main.lto_priv.1"); got != "c.c" {
		t.Errorf("after blending the second main is in %q, want c.c", got)
	}
	overlap, err := ac.Overlap(parse(t, []byte(c)))
	must(t, err)
	if overlap.Functions.Both != 1 {
		t.Errorf("the sum shares %d functions with one input, want 1", overlap.Functions.Both)
	}
}

func TestMergeOfGCCVersions(t *testing.T) {
	files := []afdo{smallFile(1, ""), smallFile(3, "a.c"), smallFile(2, "")}
	sum, notes := mergeFiles(t, nil, files...)
	checkText(t, sum, "main:90:6\n 1.3: 30 leaf:21\n 65535: leaf:60\n  2: 60\n")
	if sum.GCCRelease != 16 || sum.SourceFile("main") != "a.c" || len(notes) != 1 {
		t.Errorf("the sum is for GCC %d with the notes %q, want 16 and one", sum.GCCRelease, notes)
	}

	sum, _ = mergeFiles(t, &sampleprof.MergeOptions{ForGCC: 12}, append(files, afdo(smallText))...)
	checkText(t, sum, "main:120:8\n 1: 40 leaf:28\n 65535: leaf:80\n  2: 80\n")

	if err := sum.Merge(parse(t, smallText), 1); !errors.Is(err, sampleprof.ErrKindMismatch) {
		t.Errorf("adding LLVM's profile to GCC's: %v, want ErrKindMismatch", err)
	}
}

func TestMergeLeavesOutWhatNamesNoFile(t *testing.T) {
	for _, opts := range []*sampleprof.MergeOptions{nil, {ForGCC: 16}, {Normalize: true}} {
		both, _ := mergeFiles(t, nil, smallFile(3, "a.c"), smallFile(3, "b.c"))
		sum, notes := mergeFiles(t, opts, smallFile(2, ""), encode(t, both, asGCC))
		isNoted := strings.Contains(strings.Join(notes, "\n"), "several source files define main,")
		if sum.Function("main") != nil || sum.Len() != 2 || !isNoted {
			t.Errorf("with %+v the notes are %q, and the sum is\n%s", opts, notes, encode(t, sum, asText))
		}
	}
}

func TestMergeChecksTheReleaseFirst(t *testing.T) {
	inputs := []sampleprof.Input{{Path: "no such file"}}
	_, _, err := sampleprof.Merge(t.Context(), inputs, &sampleprof.MergeOptions{ForGCC: 5, SkipBadInputs: true})
	_, blamesInput := errors.AsType[*sampleprof.InputError](err)
	if blamesInput || !errors.Is(err, sampleprof.ErrUnsupported) {
		t.Errorf("Merge for GCC 5: %v, want ErrUnsupported of no input", err)
	}
}

func FuzzReadGCC(f *testing.F) {
	for version := range uint32(3) {
		f.Add([]byte(smallFile(version+1, "a.c"))[4:])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := sampleprof.Read(strings.NewReader("adcg"+string(data)), &sampleprof.ReadOptions{MaxDepth: 50})
		if err != nil {
			if _, ok := errors.AsType[*sampleprof.FormatError](err); !ok {
				t.Fatalf("Read: %v, want a FormatError", err)
			}
			return
		}
		var file bytes.Buffer
		if err := p.Write(&file, asGCC); errors.Is(err, sampleprof.ErrUnsupported) {
			return
		}
		kept := parse(t, file.Bytes())
		if !bytes.Equal(encode(t, kept, asGCC), file.Bytes()) {
			t.Errorf("the file changes when it is read and written again:\n%q", dump(kept))
		}
		for _, release := range []int{16, 11} {
			_, err := kept.AdaptToGCC(release)
			must(t, err)
		}
	})
}
