package profraw_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
)

// An edit changes the file of an image.
type edit func(*testing.T, []byte)

// rename replaces a string with another of its length.
func rename(old, replacement string) edit {
	return func(t *testing.T, image []byte) {
		t.Helper()
		if !bytes.Contains(image, []byte(old)) {
			t.Fatalf("the image has no %q", old)
		}
		copy(image, bytes.ReplaceAll(image, []byte(old), []byte(replacement)))
	}
}

// noLoad makes a section of a 32-bit big-endian image lose its content, as NOLOAD does.
func noLoad(name string) edit {
	return func(t *testing.T, image []byte) {
		t.Helper()
		const atSectionTable, headerSize, atTypeByte = 32, 40, 7
		f := parseELF(t, image)
		table := int(f.ByteOrder.Uint32(image[atSectionTable:]))
		image[table+slices.Index(f.Sections, f.Section(name))*headerSize+atTypeByte] = byte(elf.SHT_NOBITS)
	}
}

// alsoBuiltBy names a second clang in .comment, in place of the linker.
func alsoBuiltBy(release string) edit {
	return rename("Linker: Debian LLD 22", "Any clang version "+release+".")
}

var (
	loseSymbol  = rename("__llvm_profile_raw_version", "__some_other_symbol_______")
	loseComment = rename(".comment", ".remarks")
	loseMapping = rename("__llvm_cov", "__some_cov")
)

func parseELF(t *testing.T, image []byte) *elf.File {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func editedImage(t *testing.T, name string, edits ...edit) *elf.File {
	t.Helper()
	image := testenv.ReadFile(t, "testdata/"+name+".elf")
	for _, edit := range edits {
		edit(t, image)
	}
	return parseELF(t, image)
}

func TestELFBuild(t *testing.T) {
	const traceless = profraw.EntryFirst | profraw.LoopEntries | profraw.Temporal
	type build = profraw.Build
	for _, tt := range []struct {
		name, image string
		edits       []edit
		want        build
	}{
		{"the symbol tells all", "board-ir", []edit{loseComment}, build{Version: 10, Flags: profraw.IR | profraw.EntryFirst}},
		{"IR without it", "board-ir", []edit{loseSymbol}, build{Version: 10, Flags: profraw.IR, Unknown: traceless}},
		{"IR with no clang named", "board-ir", []edit{loseSymbol, loseComment}, build{Flags: profraw.IR, Unknown: traceless}},
		{"IR records apart", "board-covdata", nil, build{Version: 10, Flags: profraw.IR, Unknown: traceless}},
		{"coverage", "board", nil, build{Version: 10}},
		{"front-end hashes alone", "board", []edit{loseMapping}, build{Version: 10}},
		{"front-end hashes in DWARF", "board-dwarf", nil, build{Version: 10}},
		{"counters with no initial content", "board", []edit{noLoad("__llvm_prf_cnts")}, build{Version: 10}},
		{"single bytes", "board-bytes", nil, build{Version: 10, Flags: profraw.ByteCoverage}},
		{"single bytes by their spacing", "board-bytes", []edit{noLoad("__llvm_prf_cnts")}, build{Version: 10, Flags: profraw.ByteCoverage}},
		{"a library by a clang of the same version", "board-bytes", []edit{alsoBuiltBy("19")}, build{Version: 10, Flags: profraw.ByteCoverage}},
		{"a library by a clang whose records differ", "board", []edit{alsoBuiltBy("14")}, build{Version: 10}},
		{"two clangs that the bitmap tells apart", "board", []edit{alsoBuiltBy("18")}, build{Version: 10}},
		{"two clangs that nothing tells apart", "board-bytes", []edit{alsoBuiltBy("18")}, build{Flags: profraw.ByteCoverage}},
		{"only a library's clang is named", "board", []edit{rename("clang version 22", "clang version 14")}, build{}},
		{"no records at all", "board-covdata", []edit{loseMapping}, build{
			Version: 10, Unknown: traceless | profraw.IR | profraw.ContextSensitive | profraw.DebugCorrelate,
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := editedImage(t, tt.image, tt.edits...)
			if got, err := profraw.ELFBuild(f); got != tt.want || err != nil {
				t.Errorf("ELFBuild = %+v, %v; want %+v", got, err, tt.want)
			}
			want := tt.want
			if want.Unknown != 0 {
				want = build{}
			}
			s, err := profraw.ELFSections(f)
			if err != nil {
				t.Fatal(err)
			}
			if s.Version != want.Version || s.Flags != want.Flags {
				t.Errorf("ELFSections has version %d and flags %v, want %d and %v", s.Version, s.Flags, want.Version, want.Flags)
			}
		})
	}
}

func TestFirmwareIsNeverMisread(t *testing.T) {
	say := func(version int, flags profraw.Flags) func(*profraw.Sections) {
		return func(s *profraw.Sections) {
			s.Version = version
			s.Flags = flags
		}
	}
	asFound := func(*profraw.Sections) {}
	for _, tt := range []struct {
		name, image string
		edits       []edit
		set         func(*profraw.Sections)
		says        string // empty for success
	}{
		{"IR with its symbol", "board-ir", nil, asFound, ""},
		{"IR without it", "board-ir", []edit{loseSymbol}, asFound, "-Wl,--undefined=__llvm_profile_raw_version"},
		{"IR with only a version", "board-ir", []edit{loseSymbol}, say(10, 0), "Sections.Flags lacks IR"},
		{"IR with both fields", "board-ir", []edit{loseSymbol}, say(10, profraw.IR|profraw.EntryFirst), ""},
		{"single bytes", "board-bytes", nil, asFound, ""},
		{"single bytes taken for words", "board-bytes", nil, say(10, 0), "lacks ByteCoverage"},
		{"words taken for single bytes", "board", nil, say(10, profraw.ByteCoverage), "has ByteCoverage"},
		{"version 10 taken for 9", "board", nil, say(9, 0), "would lose the bitmap"},
		{"no counters", "board", []edit{rename("prf_cnts", "prf_gone")}, asFound, "KEEP(*(__llvm_prf_cnts))"},
		{"no names", "board", []edit{rename("prf_names", "prf_gone_")}, asFound, "KEEP(*(__llvm_prf_names))"},
		{"no records", "board", []edit{rename("prf_data", "prf_gone")}, asFound, "KEEP(*(__llvm_prf_data))"},
		{"no bitmap", "board", []edit{rename("prf_bits", "prf_gone")}, asFound, "KEEP(*(__llvm_prf_bits))"},
		{"counters in two sections", "board", []edit{rename("prf_bits", "prf_cnts")}, asFound, "two sections __llvm_prf_cnts"},
		{"a debug file", "board", []edit{noLoad("__llvm_prf_data")}, asFound, "not its debug file"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s, err := profraw.ELFSections(editedImage(t, tt.image, tt.edits...))
			if err == nil {
				dump := testenv.ReadFile(t, "testdata/"+tt.image+".dump")
				s.Counters.Bytes = dump[:s.Counters.Size]
				s.Bitmap.Bytes = dump[s.Counters.Size:][:s.Bitmap.Size]
				tt.set(s)
				_, err = profraw.FromSections(s, nil)
			}
			isRefusal := errors.Is(err, profraw.ErrMalformed) || errors.Is(err, profraw.ErrUnsupported)
			switch {
			case tt.says == "" && err != nil:
				t.Error(err)
			case tt.says != "" && (!isRefusal || !strings.Contains(err.Error(), tt.says)):
				t.Errorf("got %v, want a refusal that says %q", err, tt.says)
			}
		})
	}
}

func TestELFBuildPassesOnIOErrors(t *testing.T) {
	for _, image := range []string{"board-ir", "board-covdata", "board-dwarf"} {
		checkELFReadFailures(t, "testdata/"+image+".elf")
	}
}

func FuzzELFSections(f *testing.F) {
	for _, image := range []string{"board", "board-bytes", "board-covdata", "board-dwarf"} {
		f.Add(testenv.ReadFile(f, "testdata/"+image+".elf"))
	}
	f.Fuzz(func(t *testing.T, image []byte) {
		file, err := elf.NewFile(bytes.NewReader(image))
		if err != nil {
			return
		}
		s, err := profraw.ELFSections(file)
		if err != nil {
			return
		}
		build, err := profraw.ELFBuild(file)
		if err != nil || (s.Version != 0 && (s.Version != build.Version || !build.Allows(s.Flags))) {
			t.Errorf("ELFSections has version %d and flags %v, but ELFBuild = %+v, %v", s.Version, s.Flags, build, err)
		}
	})
}

// This image was linked with --gc-sections, and has lost its version symbol.
func ExampleELFBuild() {
	image, err := elf.Open("testdata/board-covdata.elf")
	if err != nil {
		log.Fatal(err)
	}
	build, err := profraw.ELFBuild(image)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("version %d, %v; perhaps %v\n", build.Version, build.Flags, build.Unknown)
	fmt.Println(build.Allows(profraw.IR|profraw.EntryFirst), build.Allows(profraw.ByteCoverage))
	// Output:
	// version 10, IR; perhaps loop entries, entry first, temporal
	// true false
}
