package elfload_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

func TestUnknownVersions(t *testing.T) {
	for _, tt := range []struct {
		fixture, section string
		offset           uint64
		patch, mention   string
	}{
		{"app", "", elf.EI_VERSION, "\x02", "ELF version 2"},
		{"app", "", 20, "\x03", "ELF version 3"},
		{"app", ".debug_info", 0, "\xf1\xff\xff\xff", "reserved length 0xfffffff1"},
		{"app", ".debug_info", 4, "\x06", "DWARF version 6"},
		{"app", ".debug_info", 6, "\x07", "unit type 0x7"},
		{"app", ".debug_info", 6, "\x80", "unit type 0x80"},
		{"app", ".debug_line", 4, "\x06", "line table version 6"},
		{"app", ".debug_line", 7, "\x02", "segment selectors"},
		{"app", ".debug_line", 13, "\x03", "3 operations"},
		{"app", ".debug_addr", 4, "\x06", "address table version 6"},
		{"app", ".debug_str_offsets", 4, "\x06", "string offset table version 6"},
		{"app", ".debug_rnglists", 4, "\x06", "range list table version 6"},
		{"app-arm64", ".debug_info", 0, "\x03", "compression method 3"},
		{"app-stripped", ".eh_frame", 8, "\x05", "(CIE) version 5"},
		{"app-stripped", ".eh_frame", 8, "\x04", "addresses of 1 bytes"},
		{"app-stripped", ".eh_frame", 0, "\xff\xff\xff\xff", "64-bit format"},
		{"app-stripped", ".eh_frame", 16, "\x3b", "pointer encoding 0x3b"},
		{"app-probes", ".pseudo_probe", 11, "\x83", "pseudo probe type 3"},
	} {
		t.Run(tt.mention, func(t *testing.T) {
			data := testenv.ReadFile(t, fixture(tt.fixture))
			if tt.section != "" {
				tt.offset += sectionOf(t, data, tt.section).Offset
			}
			copy(data[tt.offset:], tt.patch)
			wantError(t, firstError(data), elfload.ErrUnsupported, tt.section, tt.mention)
		})
	}
}

// firstError reads the instructions of a binary, and then its debug information.
func firstError(data []byte) error {
	f, err := fromBytes(data, elfload.Options{})
	if err != nil {
		return err
	}
	defer f.Close()
	for range f.Insts(0, everything) {
		break
	}
	if f.Err() != nil {
		return f.Err()
	}
	_, err = dumpBytes(data, elfload.Options{})
	return err
}

func TestUnknownSectionFlag(t *testing.T) {
	const flagsBeforeOffset = 16
	data := testenv.ReadFile(t, fixture("app"))
	data[offsetField(data, sectionOf(t, data, ".debug_line"))-flagsBeforeOffset+1] |= 0x10
	wantError(t, firstError(data), elfload.ErrUnsupported, ".debug_line", "section flag 0x1000")
}

func TestUnknownUnwindFormats(t *testing.T) {
	data := bytes.Replace(testenv.ReadFile(t, fixture("flow")), []byte("zPLR\x00"), []byte("zXLR\x00"), 1)
	wantError(t, flowError(data, elfload.Options{}), elfload.ErrUnsupported, `augmentation "zXLR"`)

	const sectionTableField = 40
	data = testenv.ReadFile(t, fixture("app-stripped"))
	data[sectionOf(t, data, ".eh_frame_hdr").Offset] = 2
	binary.LittleEndian.PutUint64(data[sectionTableField:], 0)
	wantError(t, firstError(data), elfload.ErrUnsupported, ".eh_frame_hdr version 2")
}

func TestUnknownVersionsInAPackage(t *testing.T) {
	for section, offset := range map[string]uint64{
		".debug_cu_index": 0, ".debug_info.dwo": 4, ".debug_str_offsets.dwo": 4, ".debug_rnglists.dwo": 4,
	} {
		data := testenv.ReadFile(t, fixture("package.dwp"))
		data[sectionOf(t, data, section).Offset+offset] = 6
		dir := install(t, "app-split", "app")
		if err := os.WriteFile(filepath.Join(dir, "app.dwp"), data, 0o644); err != nil {
			t.Fatal(err)
		}
		f := open(t, filepath.Join(dir, "app"), nil)
		_, err := f.FuncAt(symbol(t, f, "work").Addr)
		wantError(t, err, elfload.ErrUnsupported, section, "version 6")
	}
}

func TestUnknownVersionsFromGCC(t *testing.T) {
	path := build(t, "g++ -O2 -g -nostdlib -shared -fPIC -gz=zlib-gnu app.cpp util.cpp -o out",
		"g++ -O2 -g -nostdlib -shared -fPIC app.cpp util.cpp -o out.plain")
	data := testenv.ReadFile(t, path+".plain")
	want, err := dumpBytes(data, elfload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// The table is only an index, so nothing is lost with a set of an unknown layout.
	copy(data[sectionOf(t, data, ".debug_aranges").Offset+4:], "\x06\x00 another layout")
	got, err := dumpBytes(data, elfload.Options{})
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("with version 6 in .debug_aranges: %v (-want +got):\n%s", err, diff)
	}

	data = bytes.ReplaceAll(testenv.ReadFile(t, path), []byte("ZLIB"), []byte("LZMA"))
	wantError(t, firstError(data), elfload.ErrUnsupported, `"LZMA"`)
}

func TestUnwindEntriesOfVersion4(t *testing.T) {
	const compile = "g++ -O2 -nostdlib -shared -fPIC -s app.cpp util.cpp"
	path := build(t, compile+" -o out", compile+" -Wa,--gdwarf-cie-version=4 -o out.4")
	data := testenv.ReadFile(t, path+".4")
	if version := data[sectionOf(t, data, ".eh_frame").Offset+8]; version != 4 {
		t.Fatalf("the assembler wrote version %d", version)
	}
	starts := func(data []byte) []uint64 {
		starts, err := elfload.UnwindStarts(data)
		if err != nil || len(starts) == 0 {
			t.Fatalf("%d functions, and the error %v", len(starts), err)
		}
		return starts
	}
	if diff := cmp.Diff(starts(testenv.ReadFile(t, path)), starts(data)); diff != "" {
		t.Errorf("starts of functions (-version 1 +version 4):\n%s", diff)
	}
}
