package elfload_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

func TestForeignFiles(t *testing.T) {
	patched := func(offset int, patch ...byte) []byte {
		data := testenv.ReadFile(t, fixture("app"))
		copy(data[offset:], patch)
		return data
	}
	for _, tt := range []struct {
		data    []byte
		want    error
		mention string
	}{
		{nil, elfload.ErrTruncated, "after 0 bytes"},
		{[]byte("int main() {}"), elfload.ErrMalformed, "not an ELF file"},
		{[]byte("MZ\x90\x00"), elfload.ErrUnsupported, "PE/COFF"},
		{[]byte("\xcf\xfa\xed\xfe"), elfload.ErrUnsupported, "Mach-O"},
		{[]byte("#!/bin/sh\n"), elfload.ErrUnsupported, "a script"},
		{patched(elf.EI_CLASS, byte(elf.ELFCLASS32)), elfload.ErrUnsupported, "ELFCLASS32"},
		{patched(elf.EI_DATA, byte(elf.ELFDATA2MSB)), elfload.ErrUnsupported, "ELFDATA2MSB"},
		{patched(18, byte(elf.EM_RISCV)), elfload.ErrUnsupported, "EM_RISCV"},
		{patched(16, byte(elf.ET_REL)), elfload.ErrUnsupported, "relocatable"},
		{patched(16, byte(elf.ET_CORE)), elfload.ErrUnsupported, "ET_CORE"},
		{testenv.ReadFile(t, fixture("app.debug")), elfload.ErrUnsupported, "a debug file"},
	} {
		_, err := fromBytes(tt.data, elfload.Options{Name: "input"})
		wantError(t, err, tt.want, "input: ", tt.mention)
		if e, ok := errors.AsType[*elfload.FormatError](err); !ok || e.File != "input" {
			t.Errorf("%v is no FormatError of the input", err)
		}
	}
	_, err := elfload.Open(fixture("absent"), nil)
	wantError(t, err, fs.ErrNotExist, "absent")
	_, err = elfload.Open("testdata", nil)
	wantError(t, err, elfload.ErrUnsupported, "a directory")
	_, err = elfload.Open(fixture("app"), &elfload.Options{DebugFile: fixture("absent")})
	wantError(t, err, fs.ErrNotExist, "absent")
}

var selfContained = []string{"app", "app-gcc", "app-arm64", "app-probes", "app-probes-namesakes", "gotable"}

func TestCutFiles(t *testing.T) {
	for _, name := range selfContained {
		data := testenv.ReadFile(t, fixture(name))
		for n := 0; n < len(data); n += 7 {
			if _, err := dumpBytes(data[:n], elfload.Options{}); !errors.Is(err, elfload.ErrTruncated) {
				t.Fatalf("%s cut to %d bytes: got error %v, want ErrTruncated", name, n, err)
			}
		}
	}
}

// offsetField returns where a section's header has its offset, and then its size.
func offsetField(data []byte, s elf.SectionHeader) int {
	fields := binary.LittleEndian.AppendUint64(nil, s.Offset)
	fields = binary.LittleEndian.AppendUint64(fields, s.FileSize)
	return bytes.LastIndex(data, fields)
}

func TestWrongHeaderOfUnneededSection(t *testing.T) {
	for section, want := range map[string]error{
		".dynamic": nil, ".text": elfload.ErrTruncated, ".debug_str": elfload.ErrTruncated,
	} {
		data := testenv.ReadFile(t, fixture("app"))
		data[offsetField(data, sectionOf(t, data, section))+3] = 1
		_, err := dumpBytes(data, elfload.Options{})
		wantError(t, err, want)
	}
	data := testenv.ReadFile(t, fixture("app"))
	copy(data[binary.LittleEndian.Uint64(data[40:]):], bytes.Repeat([]byte{6}, 64)) // the reserved header
	_, err := dumpBytes(data, elfload.Options{})
	wantError(t, err, nil)
}

// A section whose header states too few bytes gives an error or changes no
// answer. Cuts between two units or records cannot show, and are left out.
func TestCutSections(t *testing.T) {
	for name, sections := range map[string][]string{
		"app": {
			".debug_abbrev", ".debug_str", ".debug_str_offsets", ".debug_addr", ".debug_rnglists", ".debug_line",
			".debug_line_str", ".strtab",
		},
		"app-gcc":    {".debug_info", ".debug_line", ".debug_ranges"},
		"app-arm64":  {".debug_info"},
		"app-probes": {".pseudo_probe_desc"},
	} {
		data := testenv.ReadFile(t, fixture(name))
		want, err := dumpBytes(data, elfload.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, section := range sections {
			s := sectionOf(t, data, section)
			field := offsetField(data, s) + 8
			for size := uint64(1); size < s.FileSize; size += 11 {
				cut := slices.Clone(data)
				binary.LittleEndian.PutUint64(cut[field:], size)
				got, err := dumpBytes(cut, elfload.Options{})
				if err == nil && got != want || err != nil && !errors.Is(err, elfload.ErrMalformed) {
					t.Fatalf("%s with %d bytes of %s: got error %v, want ErrMalformed", name, size, section, err)
				}
			}
		}
	}
}

func TestDamageIsLocated(t *testing.T) {
	data := testenv.ReadFile(t, fixture("app"))
	data[sectionOf(t, data, ".debug_info").Offset+4] = 9 // the version
	_, err := dumpBytes(data, elfload.Options{Name: "app"})
	wantError(t, err, elfload.ErrUnsupported, "app: section .debug_info, offset 0x6", "DWARF version 9")

	data = testenv.ReadFile(t, fixture("app-gcc"))
	s := sectionOf(t, data, ".debug_line")
	data[s.Offset+s.FileSize-1]++ // the checksum
	_, err = dumpBytes(data, elfload.Options{})
	wantError(t, err, elfload.ErrMalformed, ".debug_line", "checksum")
}

func TestLimits(t *testing.T) {
	for _, tt := range []struct {
		name, mention string
		opts          elfload.Options
	}{
		{"app", "Options.MaxDepth", elfload.Options{MaxDepth: 1}},
		{"gotable", "Options.MaxDepth", elfload.Options{MaxDepth: 1}},
		{"app-gcc", "Options.MaxDecompressedSize", elfload.Options{MaxDecompressedSize: 1000}},
	} {
		_, err := dumpBytes(testenv.ReadFile(t, fixture(tt.name)), tt.opts)
		wantError(t, err, elfload.ErrLimit, tt.mention)
	}
	f := open(t, fixture("app-probes"), &elfload.Options{MaxDepth: 1})
	_, err := f.Probes(&elfload.Func{})
	wantError(t, err, elfload.ErrLimit, ".pseudo_probe")

	// A stated size is refused by default, or else it is found to be untrue.
	data := testenv.ReadFile(t, fixture("app-arm64"))
	binary.LittleEndian.PutUint64(data[sectionOf(t, data, ".debug_info").Offset+8:], 1<<40)
	_, err = dumpBytes(data, elfload.Options{})
	wantError(t, err, elfload.ErrLimit)
	_, err = dumpBytes(data, elfload.Options{MaxDecompressedSize: 1 << 50})
	wantError(t, err, elfload.ErrMalformed, "cannot decompress")
}

func TestDecompressedSizesAddUp(t *testing.T) {
	data := testenv.ReadFile(t, fixture("app-gcc"))
	largest := int64(sectionOf(t, data, ".debug_info").Size)
	_, err := dumpBytes(data, elfload.Options{MaxDecompressedSize: largest})
	wantError(t, err, elfload.ErrLimit)
}
