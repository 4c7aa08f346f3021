package correlate_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/errtest"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate"
)

func TestFixtures(t *testing.T) {
	b := open(t, "testdata")
	checkCorrelated(t, b, fileOf(profile(t, "ir")), string(fixture(t, "ir.proftext")))

	// With MC/DC, the reference is the same program built without correlation.
	checkCorrelated(t, b, fileOf(profile(t, "mcdc23")), text(t, readRaw(t, "../testdata/mcdc23.profraw")))
	ordinary := string(testenv.ReadFile(t, "../testdata/mcdc.proftext"))
	checkCorrelated(t, b, fileOf(profile(t, "coverage")), ordinary)

	// llvm-profdata 22 gives the same, but drops the bitmaps.
	if llvm := string(fixture(t, "coverage.proftext")); llvm == ordinary || llvm != withoutBitmaps(ordinary) {
		t.Errorf("llvm-profdata's text differs in more or less than bitmaps:\n%s", cmp.Diff(llvm, ordinary))
	}
}

func TestDirectory(t *testing.T) {
	p := profile(t, "ir")
	id := p.BinaryIDs[0].String()
	root := t.TempDir()
	elsewhere := put(t, filepath.Join(t.TempDir(), "deep", "app"), fixture(t, "ir.debug"))
	put(t, filepath.Join(root, "notes.txt"), []byte("no binary"))
	put(t, filepath.Join(root, "empty"), nil)
	put(t, filepath.Join(root, "cut"), fixture(t, "ir.debug")[:1000])
	put(t, filepath.Join(root, ".build-id", id[:2], "other"), fixture(t, "coverage.debug"))
	if os.Symlink(root, filepath.Join(root, "loop")) != nil {
		t.Skip("no symbolic links")
	}
	check(t, os.Symlink("nowhere", filepath.Join(root, "dangling")))

	_, err := open(t, root).Records(p)
	checkError(t, err, correlate.ErrNoBinary, id, "cut: truncated binary")

	for link, target := range map[string]string{
		filepath.Join(root, ".build-id", id[:2], id[2:]+".debug"): elsewhere,
		filepath.Join(root, "linked directory"):                   filepath.Dir(elsewhere),
	} {
		check(t, os.Symlink(target, link))
		checkCorrelated(t, open(t, root), fileOf(p), string(fixture(t, "ir.proftext")))
		check(t, os.Remove(link))
	}
}

func TestChoice(t *testing.T) {
	original := fixture(t, "ir.debug")
	id := string(profile(t, "ir").BinaryIDs[0])
	otherID := profraw.BinaryID("\x01" + id[1:len(id)-1] + "\x02")
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"app":      original,
		"copy":     original,
		"stripped": replaced(t, original, ".debug_info", ".gone__info"),
		"rebuilt":  replaced(t, original, id, string(otherID)),
		"edited":   replaced(t, replaced(t, original, id, string(otherID)), "bump", "jump"),
		"forged":   replaced(t, original, "bump", "jump"),
		"no id":    replaced(t, original, "GNU\x00", "XYZ\x00"),
		"coverage": fixture(t, "coverage.debug"),
	} {
		put(t, filepath.Join(dir, name), content)
	}
	asItIs := func(*profraw.Profile) {}
	dropID := func(p *profraw.Profile) { p.BinaryIDs = nil }
	for _, tt := range []struct {
		name  string
		files []string
		edit  func(*profraw.Profile)
		want  error
		words string
	}{
		{"stripped and unstripped", []string{"stripped", "app"}, asItIs, nil, ""},
		{"copies and other builds", []string{"edited", "app", "copy", "coverage"}, asItIs, nil, ""},
		{"the second id is known", []string{"app"}, func(p *profraw.Profile) { p.BinaryIDs = []profraw.BinaryID{"x", p.BinaryIDs[0]} }, nil, ""},
		{"nothing", nil, asItIs, correlate.ErrNoBinary, profraw.BinaryID(id).String()},
		{"another build", []string{"rebuilt"}, asItIs, correlate.ErrNoBinary, "rebuilt has build id " + otherID.String()},
		{"a binary with no id", []string{"no id"}, asItIs, correlate.ErrNoBinary, "no id has no build id"},
		{"one id for two programs", []string{"app", "forged"}, asItIs, correlate.ErrNoBinary, "other functions"},
		{"only stripped", []string{"stripped"}, asItIs, profraw.ErrUnsupported, "before stripping"},
		{"fewer counters", []string{"app"}, func(p *profraw.Profile) { p.Uncorrelated.Counters = []uint64{1} }, correlate.ErrNoBinary, "the profile has 8"},
		{"a bitmap", []string{"app"}, func(p *profraw.Profile) { p.Uncorrelated.Bitmap = []byte{1} }, correlate.ErrNoBinary, "0 bytes of bitmap"},
		{"32 bits", []string{"app"}, func(p *profraw.Profile) { p.PointerSize = 4 }, correlate.ErrNoBinary, "64-bit"},
		{"big-endian", []string{"app"}, func(p *profraw.Profile) { p.BigEndian = true }, correlate.ErrNoBinary, "byte order"},
		{"an unknown flag", []string{"app"}, func(p *profraw.Profile) { p.Flags |= 1 << 40 }, profraw.ErrUnsupported, "bit 40"},

		{"no id, by size", []string{"coverage", "app"}, dropID, nil, ""},
		{"no id on either side", []string{"no id"}, dropID, nil, ""},
		{"no id, builds with the same records", []string{"stripped", "no id", "rebuilt"}, dropID, nil, ""},
		{"no id, named and in a directory", []string{".", "app"}, dropID, nil, ""},
		{"no id, only in a directory", []string{"."}, dropID, correlate.ErrNoBinary, "must be named"},
		{"no id, another size", []string{"coverage"}, dropID, correlate.ErrNoBinary, "bytes of counters"},
		{"no id, two fit", []string{"app", "edited"}, dropID, correlate.ErrNoBinary, "give only one"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var paths []string
			for _, name := range tt.files {
				paths = append(paths, filepath.Join(dir, name))
			}
			p := profile(t, "ir")
			tt.edit(p)
			b := open(t, paths...)
			if tt.want == nil {
				checkCorrelated(t, b, fileOf(p), string(fixture(t, "ir.proftext")))
				return
			}
			_, err := b.Records(p)
			checkError(t, err, tt.want, tt.words)
		})
	}
}

func TestOrdinaryProfileNeedsNoBinary(t *testing.T) {
	for _, name := range []string{"ir", "ir14", "mcdc", "bytes", "temporal"} {
		p := readRaw(t, "../testdata/"+name+".profraw").Profiles[0]
		for _, b := range []*correlate.Binaries{new(correlate.Binaries), open(t, "testdata", "testdata/ir.debug")} {
			if records, err := b.Records(p); records != nil || err != nil {
				t.Errorf("Records(%s) = %v, %v; want nil, nil", name, records, err)
			}
		}
	}
}

func TestWrongFile(t *testing.T) {
	program := fixture(t, "ir.debug")
	object := slices.Clone(program)
	object[16] = 1 // e_type: ET_REL
	for _, tt := range []struct {
		name    string
		content []byte
		want    error
		words   string
	}{
		{"empty", nil, profraw.ErrUnsupported, "no ELF, Mach-O or PE file"},
		{"a profile", fixture(t, "ir.profraw"), profraw.ErrUnsupported, "give the executable"},
		{"an object", object, profraw.ErrUnsupported, "object file"},
		{"an archive", []byte("!<arch>\n"), profraw.ErrUnsupported, "archive"},
		{"not instrumented", replaced(t, program, "__llvm_prf_cnts", "__some_elsewise"), profraw.ErrUnsupported, "-fprofile-generate"},
		{"cut", program[:len(program)/2], profraw.ErrTruncated, "past its end"},
		{"a bad class", replaced(t, program, "\x7fELF\x02", "\x7fELF\x09"), profraw.ErrMalformed, "ELF headers"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			path := testenv.WriteFile(t, "file", tt.content)
			_, err := correlate.Open(t.Context(), []string{path}, nil)
			checkError(t, err, tt.want, path, tt.words)
		})
	}
	_, err := correlate.Open(t.Context(), []string{"testdata/missing"}, nil)
	checkError(t, err, fs.ErrNotExist)

	bundle := filepath.Join(t.TempDir(), "app.dSYM")
	check(t, os.Mkdir(bundle, 0o777))
	_, err = correlate.Open(t.Context(), []string{bundle}, nil)
	checkError(t, err, profraw.ErrUnsupported, "dsymutil")
}

func TestDamagedRecords(t *testing.T) {
	const recordSize, countersField, numCountersField = 64, 16, 48
	edit := func(section string, change func([]byte)) []byte {
		file := fixture(t, "coverage.debug")
		change(sectionOf(t, file, section))
		return file
	}
	for _, tt := range []struct {
		name, profile string
		binary        []byte
		want          error
		words         string
	}{
		{"no names", "coverage", replaced(t, fixture(t, "coverage.debug"), "__llvm_covnames", "__gone_covnames"), profraw.ErrUnsupported, "no section __llvm_covnames"},
		{"no records", "coverage", replaced(t, fixture(t, "coverage.debug"), "__llvm_covdata", "__gone_covdata"), profraw.ErrUnsupported, "keep that section"},
		{"an unknown name", "coverage", edit("__llvm_covdata", func(b []byte) { b[0]++ }), profraw.ErrMalformed, "no name"},
		{"damaged names", "coverage", edit("__llvm_covnames", func(b []byte) { b[10]++ }), profraw.ErrMalformed, "decompressing"},
		{"too many counters", "coverage", edit("__llvm_covdata", func(b []byte) { b[numCountersField]++ }), profraw.ErrMalformed, `"bump" has no room`},
		{"a pointer into another function", "coverage", edit("__llvm_covdata", func(b []byte) { b[2*recordSize+countersField] -= 8 }), profraw.ErrMalformed, "no room"},
		{"an unknown annotation", "ir", replaced(t, fixture(t, "ir.debug"), "CFG Hash", "CFG Mash"), profraw.ErrMalformed, "__profc_"},
		{"no counters in DWARF", "ir", replaced(t, fixture(t, "ir.debug"), "__profc_", "__other_"), profraw.ErrUnsupported, "describes no counters"},
		{"no abbreviations", "ir", replaced(t, fixture(t, "ir.debug"), ".debug_abbrev", ".gone__abbrev"), profraw.ErrMalformed, "DWARF"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := recordsIn(t, tt.binary, profile(t, tt.profile), 0)
			checkError(t, err, tt.want, "the binary: ", tt.words)
		})
	}

	p := profile(t, "coverage")
	p.Version = 11
	_, err := recordsIn(t, fixture(t, "coverage.debug"), p, 0)
	checkError(t, err, profraw.ErrMalformed, "records of 72 bytes")
}

func TestLimit(t *testing.T) {
	for _, name := range []string{"coverage", "ir"} {
		_, err := recordsIn(t, fixture(t, name+".debug"), profile(t, name), 20)
		checkError(t, err, profraw.ErrLimit, " Options.MaxDecompressedSize")
		_, err = recordsIn(t, fixture(t, name+".debug"), profile(t, name), 100)
		check(t, err)
	}
}

// A faultyReader counts its reads, and can fail the one with a given number.
type faultyReader struct {
	io.ReaderAt
	reads  atomic.Int64
	failAt int64
	err    error
}

func (r *faultyReader) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) > 0 && r.reads.Add(1) == r.failAt {
		return 0, r.err
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func openReader(t *testing.T, r io.ReaderAt) (*correlate.Binaries, error) {
	return correlate.Open(t.Context(), nil, &correlate.Options{Inputs: []correlate.Input{{Name: "app", Reader: r}}})
}

func TestFailedRead(t *testing.T) {
	for name, p := range samples(t) {
		content := fixture(t, name)
		for failAt := int64(1); ; failAt++ {
			r := &faultyReader{ReaderAt: bytes.NewReader(content), failAt: failAt, err: io.ErrUnexpectedEOF}
			b, err := openReader(t, r)
			if err == nil {
				_, err = b.Records(p)
			}
			if r.reads.Load() < failAt {
				check(t, err)
				break
			}
			if !errors.Is(err, r.err) || len(errtest.Roots(err)) > 0 {
				t.Fatalf("%s: read %d fails, and the error is %v", name, failAt, err)
			}
		}
	}
}

func TestRecordsAreReadOnce(t *testing.T) {
	p := profile(t, "ir")
	reads := func(goroutines int) (toOpen, inAll int64) {
		r := &faultyReader{ReaderAt: bytes.NewReader(fixture(t, "ir.debug"))}
		b, err := openReader(t, r)
		check(t, err)
		toOpen = r.reads.Load()
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() {
				if records, err := b.Records(p); len(records) != 6 {
					t.Errorf("Records = %v, %v; want 6 records", records, err)
				}
			})
		}
		wg.Wait()
		return toOpen, r.reads.Load()
	}
	toOpen, forOne := reads(1)
	_, forMany := reads(8)
	if forOne <= toOpen || forMany != forOne {
		t.Errorf("%d reads to open, %d in all for one call and %d for eight", toOpen, forOne, forMany)
	}
}

func TestReplacedFile(t *testing.T) {
	path := testenv.WriteFile(t, "app", fixture(t, "ir.debug"))
	b := open(t, path)
	put(t, path, fixture(t, "coverage.debug"))
	_, err := b.Records(profile(t, "ir"))
	checkError(t, err, correlate.ErrNoBinary, "replaced")
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := correlate.Open(ctx, []string{"testdata"}, nil)
	checkError(t, err, context.Canceled)
}
