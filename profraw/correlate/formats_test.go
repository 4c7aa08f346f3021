package correlate_test

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
)

// samples returns a profile for each binary among the fixtures.
func samples(t testing.TB) map[string]*profraw.Profile {
	onMac := profile(t, "coverage")
	onMac.BinaryIDs = nil
	// There a function with no decision has a byte of bitmap too, and in_range is the fourth.
	onMac.Uncorrelated.Bitmap = []byte{0, 0, 0, onMac.Uncorrelated.Bitmap[0], 0, 0}
	return map[string]*profraw.Profile{
		"coverage.debug": profile(t, "coverage"),
		"ir.debug":       profile(t, "ir"),
		"mcdc23.debug":   profile(t, "mcdc23"),
		"coverage.macho": onMac,
		"coverage.pe":    asOnWindows(profile(t, "coverage")),
	}
}

// asOnWindows moves the counters of p to where the runtime of Windows writes them: it
// begins after its own first byte, and so with 7 bytes of padding.
func asOnWindows(p *profraw.Profile) *profraw.Profile {
	shifted := make([]uint64, len(p.Uncorrelated.Counters)+1)
	for i, count := range p.Uncorrelated.Counters {
		shifted[i] |= count << 56
		shifted[i+1] = count >> 8
	}
	p.Uncorrelated.Counters = shifted
	p.BinaryIDs = nil
	return p
}

func TestOtherFormats(t *testing.T) {
	want := string(testenv.ReadFile(t, "../testdata/mcdc.proftext"))
	for _, name := range []string{"coverage.macho", "coverage.pe"} {
		t.Run(name, func(t *testing.T) {
			checkCorrelated(t, open(t, "testdata/"+name), fileOf(samples(t)[name]), want)
		})
	}
}

// A PE file does not say where its bitmap begins, so the records must account for all of it.
func TestBitmapOfUnknownPlace(t *testing.T) {
	p := samples(t)["coverage.pe"]
	p.Uncorrelated.Bitmap = []byte{1, 2}
	got, unclaimed := correlated(t, open(t, "testdata/coverage.pe"), fileOf(p))
	if diff := cmp.Diff(string(fixture(t, "coverage.proftext")), got); diff != "" || unclaimed != 2 {
		t.Errorf("%d bytes are unclaimed, want 2; the text (-want +got):\n%s", unclaimed, diff)
	}
}

// Apple's linker can make the targets of pointers relative to the image, which lld does not.
func TestChainedFixups(t *testing.T) {
	const recordSize, countersField, bitmapField = 64, 16, 24
	const page, addressFormat = "\x00\x10", "\x02\x00" // two fields of a segment's fixups
	p := samples(t)["coverage.macho"]
	original := fixture(t, "coverage.macho")
	want, err := recordsIn(t, original, p, 0)
	check(t, err)
	parsed, err := macho.NewFile(bytes.NewReader(original))
	check(t, err)
	withFormat := func(format string, change func(pointer uint64) uint64) []byte {
		linkEdit := parsed.Segment("__LINKEDIT").Offset
		file := slices.Concat(original[:linkEdit], replaced(t, original[linkEdit:], page+addressFormat, page+format))
		section := parsed.Section("__llvm_covdata")
		for record := range slices.Chunk(file[section.Offset:][:section.Size], recordSize) {
			for _, pointer := range [][]byte{record[countersField:], record[bitmapField:]} {
				binary.LittleEndian.PutUint64(pointer, change(binary.LittleEndian.Uint64(pointer)))
			}
		}
		return file
	}

	base := parsed.Segment("__TEXT").Addr
	got, err := recordsIn(t, withFormat("\x06\x00", func(pointer uint64) uint64 { return pointer - base }), p, 0)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("with offsets, Records = %v, %v; want %v", got, err, want)
	}
	_, err = recordsIn(t, withFormat("\x01\x00", func(pointer uint64) uint64 { return pointer }), p, 0)
	checkError(t, err, profraw.ErrUnsupported, "-no_fixup_chains")
	_, err = recordsIn(t, withFormat(addressFormat, func(pointer uint64) uint64 { return pointer | 1<<63 }), p, 0)
	checkError(t, err, profraw.ErrUnsupported, "-no_fixup_chains")
}
