package correlate_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate"
	"github.com/pgokit/pgokit/profraw/profdata"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	return testenv.ReadFile(t, filepath.Join("testdata", name))
}

func readRaw(t testing.TB, path string) *profraw.File {
	t.Helper()
	f, err := profraw.ReadFile(path, nil)
	check(t, err)
	return f
}

// profile returns the only profile of a fixture.
func profile(t testing.TB, name string) *profraw.Profile {
	t.Helper()
	return readRaw(t, filepath.Join("testdata", name+".profraw")).Profiles[0]
}

func fileOf(p *profraw.Profile) *profraw.File { return &profraw.File{Profiles: []*profraw.Profile{p}} }

func open(t testing.TB, paths ...string) *correlate.Binaries {
	t.Helper()
	b, err := correlate.Open(t.Context(), paths, nil)
	check(t, err)
	return b
}

// recordsIn returns the records for p in a binary that is in memory.
func recordsIn(t testing.TB, binary []byte, p *profraw.Profile, maxSize int64) ([]profraw.Record, error) {
	inputs := []correlate.Input{{Name: "the binary", Reader: bytes.NewReader(binary)}}
	b, err := correlate.Open(t.Context(), nil, &correlate.Options{Inputs: inputs, MaxDecompressedSize: maxSize})
	if err != nil {
		return nil, err
	}
	return b.Records(p)
}

// text returns what merging a file alone gives, in the text format.
func text(t testing.TB, f *profraw.File) string {
	t.Helper()
	p, err := profdata.FromRaw(f)
	check(t, err)
	var b strings.Builder
	check(t, p.Write(&b, &profdata.WriteOptions{Format: profdata.Text}))
	return b.String()
}

// correlated is text for a file that needs the binaries. It also adds up what is unclaimed.
func correlated(t testing.TB, b *correlate.Binaries, f *profraw.File) (merged string, unclaimed int) {
	t.Helper()
	full := new(profraw.File)
	for _, p := range f.Profiles {
		records, err := b.Records(p)
		check(t, err)
		q, n, err := p.Correlate(records)
		check(t, err)
		full.Profiles = append(full.Profiles, q)
		unclaimed += n
	}
	return text(t, full), unclaimed
}

func checkCorrelated(t testing.TB, b *correlate.Binaries, f *profraw.File, want string) {
	t.Helper()
	got, unclaimed := correlated(t, b, f)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the correlated profile (-want +got):\n%s", diff)
	}
	if unclaimed != 0 {
		t.Errorf("%d counts are unclaimed, want none", unclaimed)
	}
}

var bitmapLines = regexp.MustCompile(`# Num Bitmap Bytes:\n\$\d+\n# Bitmap Byte Values:\n(0x\w+\n)+\n`)

func withoutBitmaps(text string) string { return bitmapLines.ReplaceAllString(text, "") }

func checkError(t testing.TB, err, want error, words ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("the error is %v, want %v", err, want)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error %q lacks %q", err, word)
		}
	}
}

// put writes a file, and the directories above it.
func put(t testing.TB, path string, data []byte) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, data, 0o666))
	return path
}

// sectionOf returns the bytes of an ELF file that hold a section, so that they can be changed.
func sectionOf(t testing.TB, file []byte, name string) []byte {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(file))
	check(t, err)
	s := f.Section(name)
	return file[s.Offset:][:s.FileSize]
}

// replaced returns a copy of a file with something else in place of old, which must be there.
func replaced(t testing.TB, file []byte, old, with string) []byte {
	t.Helper()
	if !bytes.Contains(file, []byte(old)) {
		t.Fatalf("the file lacks %q", old)
	}
	return bytes.ReplaceAll(file, []byte(old), []byte(with))
}

// numbered returns a counters-only profile with no build id, whose counts all differ.
func numbered(flags profraw.Flags, pointerSize, counters int) *profraw.Profile {
	whole := new(profraw.Function)
	for i := range counters {
		whole.Counters = append(whole.Counters, uint64(i+1))
	}
	return &profraw.Profile{Flags: flags, PointerSize: pointerSize, Uncorrelated: whole}
}
