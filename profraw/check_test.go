package profraw_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/profraw"
)

// unpad returns data without the padding after some sections, given last first.
func unpad(t *testing.T, data []byte, sections ...profraw.Section) []byte {
	out := slices.Clone(data)
	for _, s := range sections {
		_, end, padding := extent(t, data, s)
		out = slices.Delete(out, end, end+padding)
	}
	return out
}

func kindsOf(faults []profraw.Fault) (kinds []profraw.FaultKind) {
	for _, f := range faults {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

func repaired(t *testing.T, data []byte) *profraw.File {
	t.Helper()
	f, err := profraw.Read(bytes.NewReader(data), &profraw.ReadOptions{Repair: true})
	if err != nil {
		t.Fatalf("Read with Repair: %v", err)
	}
	return f
}

func TestFaultsAreNamedAndRepaired(t *testing.T) {
	const (
		unaligned, misstated, missing = profraw.UnalignedSection, profraw.MisstatedPadding, profraw.MissingPadding
		bitmap, names                 = profraw.BitmapSection, profraw.NamesSection
	)
	for _, withValues := range []bool{false, true} {
		for pair := range 49 {
			f := sized(1+pair/7, 1+pair%7)
			if !withValues {
				f.Profiles[0].Functions[0].Sites.Sizes = nil
			}
			good := write(t, f, nil)
			for _, tt := range []struct {
				name string
				data []byte
				want []profraw.FaultKind
			}{
				{
					"names straight after the bitmap", patched(unpad(t, good, bitmap), atPadBitmap, 0),
					[]profraw.FaultKind{unaligned},
				},
				{
					"no padding at all", patched(unpad(t, good, names, bitmap), atPadBitmap, 0),
					[]profraw.FaultKind{unaligned, missing},
				},
				{"no padding after the names", unpad(t, good, names), []profraw.FaultKind{missing}},
				{"padding that the header omits", patched(good, atPadBitmap, 0), []profraw.FaultKind{misstated}},
				{"padding that only the header has", unpad(t, good, bitmap), []profraw.FaultKind{misstated}},
			} {
				t.Run(fmt.Sprintf("%s/%d/%v", tt.name, pair, withValues), func(t *testing.T) {
					if got := kindsOf(check(t, tt.data).Faults); !slices.Equal(got, tt.want) {
						t.Errorf("Check found %v, want %v", got, tt.want)
					}
					if slices.Equal(tt.want, []profraw.FaultKind{unaligned}) {
						if !bytes.Equal(write(t, read(t, tt.data), nil), tt.data) {
							t.Error("without Repair, the file changed")
						}
					} else if err := readError(tt.data); !errors.Is(err, profraw.ErrRepairable) {
						t.Errorf("Read = %v, want ErrRepairable", err)
					}
					fixed := repaired(t, tt.data)
					if !bytes.Equal(write(t, fixed, nil), good) || !slices.Equal(kindsOf(fixed.Repaired), tt.want) {
						t.Errorf("repairing %v does not give the sound file", fixed.Repaired)
					}
					both := repaired(t, slices.Concat(tt.data, good))
					if !bytes.Equal(write(t, both, nil), slices.Concat(good, good)) {
						t.Error("with another profile after it, repair does not give the sound file")
					}
				})
			}
		}
	}
}

func TestUnpaddedBinaryID(t *testing.T) {
	good := fixture(t, "ir")
	_, end, _ := extent(t, good, profraw.BinaryIDsSection)
	bad := patched(slices.Delete(slices.Clone(good), end-4, end), atBinaryIDsSize, 28)
	if f := repaired(t, bad); !bytes.Equal(write(t, f, nil), good) || f.Repaired[0].Kind != profraw.MissingPadding {
		t.Errorf("repairing %v does not give the sound file", f.Repaired)
	}
}

func TestMissingValueData(t *testing.T) {
	data := fixture(t, "ir")
	start, _, _ := extent(t, data, profraw.ValuesSection)
	want := read(t, data)
	function(t, want.Profiles[0], "main").Sites.Calls[0] = nil
	function(t, want.Profiles[0], "copy").Sites.Sizes[0] = nil
	f := repaired(t, data[:start])
	if got := kindsOf(f.Repaired); !slices.Equal(got, []profraw.FaultKind{profraw.MissingValueData}) {
		t.Errorf("repaired %v, want missing value data", got)
	}
	if diff := cmp.Diff(want, read(t, write(t, f, nil)), sameValues); diff != "" {
		t.Errorf("after repair (-want +got):\n%s", diff)
	}
}

// Continuous mode on macOS pads to pages, so that the counters can be mapped.
func TestPaddingOfWholePages(t *testing.T) {
	const page = 16384
	good := fixture(t, "mcdc")
	data := slices.Concat(good, make([]byte, page))
	for _, p := range []struct {
		section profraw.Section
		field   int
	}{
		{profraw.BitmapSection, atPadBitmap},
		{profraw.CountersSection, atPadCounters},
		{profraw.DataSection, atPadBefore},
	} {
		_, end, padding := extent(t, good, p.section)
		data = patched(slices.Insert(data, end, make([]byte, page)...), p.field, uint64(padding+page))
	}
	f := repaired(t, data)
	if diff := cmp.Diff(read(t, good), f, sameValues); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	_, _, padding := extent(t, data, profraw.CountersSection)
	if padding != page || !bytes.Equal(write(t, f, nil), data) {
		t.Errorf("padding %d, want %d and the file written back as it was", padding, page)
	}
}

func TestOverwrittenCounter(t *testing.T) {
	for _, name := range []string{"ir", "temporal", "counters-only"} {
		data := fixture(t, name)
		_, end, _ := extent(t, data, profraw.CountersSection)
		if faults := check(t, patched(data, end-8, profraw.MaxCounter)).Faults; len(faults) > 0 {
			t.Errorf("%s with the largest counter: %v", name, faults)
		}
		faults := check(t, patched(data, end-8, 0xdeadbeefdeadbeef)).Faults
		if len(faults) != 1 || faults[0].Kind != profraw.OverwrittenCounter || faults[0].Offset != int64(end-8) {
			t.Errorf("%s: faults %v, want an overwritten counter at %d", name, faults, end-8)
		}
	}
}

func TestLayoutOfDamagedFile(t *testing.T) {
	report := check(t, patched(fixture(t, "ir"), atNamesSize, 1<<20))
	extents := report.Layouts[0].Extents
	last := extents[len(extents)-1]
	if last.Section != profraw.BitmapSection || report.Faults[0].Offset != last.Offset {
		t.Errorf("the last extent is %v and the faults are %v; want both to stop after the bitmap", last, report.Faults)
	}
}

func readError(data []byte) error {
	_, err := profraw.Read(bytes.NewReader(data), nil)
	return err
}
