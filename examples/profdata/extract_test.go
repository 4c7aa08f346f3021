package main

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/profraw"
)

// boardMemory is where the dumps of firmwareWorkspace that have an address begin.
const boardMemory = 0x30000

// firmwareWorkspace adds images and dumps, sound and not, to the usual fixtures.
func firmwareWorkspace(t *testing.T) {
	t.Helper()
	workspace(t)
	image, err := elf.Open("board.elf")
	if err != nil {
		t.Fatal(err)
	}
	defer image.Close()
	records, err := image.Section("__llvm_prf_data").Data()
	if err != nil {
		t.Fatal(err)
	}
	dump := content(t, "board.dump")
	counters, bitmap := dump[:len(dump)-1], dump[len(dump)-1:]
	memory := make([]byte, 4096)
	put := func(section, data string) { copy(memory[image.Section(section).Addr-boardMemory:], data) }
	put("__llvm_prf_cnts", counters)
	put("__llvm_prf_bits", bitmap)
	put("__llvm_prf_data", string(records))
	ram := string(memory)
	put("__llvm_prf_data", "another")

	singleBytes := content(t, "board-bytes.dump")
	ir := content(t, "board-ir.elf")
	for path, text := range map[string]string{
		"ram.bin":        ram,
		"banner.bin":     strings.Repeat("booting\n", 64) + ram[512:],
		"short.bin":      ram[:1200],
		"other.bin":      string(memory),
		"zeros.dump":     strings.Repeat("\x00", len(dump)),
		"torn.dump":      "\xff" + dump[1:],
		"cut.dump":       counters,
		"ram.hex":        strings.Repeat(":10000000000000000000000000000000000000F0\r\n", 100),
		"ram.srec":       "S00600004844521B\n",
		"digits.dump":    strings.Repeat("0", len(dump)),
		"spoiled.dump":   "\x07" + singleBytes[1:],
		"cleared.dump":   strings.Repeat("\x00", len(singleBytes)),
		"unreached.dump": strings.Repeat("\xff", len(singleBytes)),
		"lost.elf":       strings.ReplaceAll(ir, "raw_version", "raw_VERSION"),
		"untold.elf":     strings.ReplaceAll(content(t, "board-dwarf.elf"), "Num Counters", "Num COUNTERS"),
		"no-g.elf":       strings.ReplaceAll(content(t, "board-dwarf.elf"), ".debug_", ".other_"),
		"unnamed.elf":    strings.ReplaceAll(content(t, "board.elf"), "clang version", "CLANG version"),
		"merged.elf":     strings.NewReplacer("prf_data", "prf_gone", "prf_names", "prf_gone_").Replace(ir),
	} {
		create(t, path, text)
	}
}

func TestExtractGivesTheRuntimesProfile(t *testing.T) {
	firmwareWorkspace(t)
	want := content(t, "mcdc.proftext")
	for _, args := range []string{
		"board.elf board.dump",
		"board.elf -",
		"--address=0x30000 board.elf ram.bin",
		"--address=0x30000 board.elf banner.bin",
		"--llvm=19 --instrumentation=front-end board.elf board.dump",
		"--llvm=22 unnamed.elf board.dump",
	} {
		var raw, text strings.Builder
		status, stderr := execute(t.Context(), content(t, "board.dump"), &raw, strings.Fields("extract -o - "+args)...)
		if status != 0 || stderr != "" {
			t.Errorf("extract %s: status %d\n%s", args, status, stderr)
		}
		execute(t.Context(), raw.String(), &text, "merge", "--text", "-")
		if diff := cmp.Diff(want, text.String()); diff != "" {
			t.Errorf("extract %s (-want +got):\n%s", args, diff)
		}
	}

	kept := succeed(t, "extract", "board-ir.elf", "board-ir.dump", "-o", "-")
	told := succeed(t, "extract", "--instrumentation=ir,entry-first", "lost.elf", "board-ir.dump", "-o", "-")
	if kept != told {
		t.Error("--instrumentation gives another profile than the version symbol does")
	}
	if got, want := succeed(t, "extract", "--print-range", "board.elf"), "0x3047c 0x304e8 108\n"; got != want {
		t.Errorf("--print-range printed %q, want %q", got, want)
	}
}

func TestExtractStatusAndMessage(t *testing.T) {
	firmwareWorkspace(t)
	const whatToDump = "dump the 108 bytes from 0x3047c to 0x304e8, and give --address=0x3047c"
	for _, tt := range []struct {
		args   string
		status int
		says   string
	}{
		{"board.elf", 2, "found 1 files"},
		{"- board.dump", 2, "must be a file"},
		{"--print-range --address=0 board.elf", 2, "does not apply"},
		{"--address=ram board.elf ram.bin", 2, "expected an address"},
		{"--llvm=9 board.elf board.dump", 2, "13 to 23"},
		{"--instrumentation=gcov board.elf board.dump", 2, "front-end, ir, single-byte"},
		{"--instrumentation=single-byte board.elf board.dump", 2, "either front-end or ir"},
		{"--instrumentation=front-end,temporal board.elf board.dump", 2, "only single-byte"},

		{"board.dump board.elf", 1, "board.dump: not a whole ELF file"},
		{"empty.profraw board.dump", 1, "not a whole ELF file"},
		{"absent board.dump", 1, "absent: "},
		{"merged.elf board-ir.dump", 1, "KEEP(*(__llvm_prf_data))"},
		{"lost.elf board-ir.dump", 1, "-Wl,--undefined=__llvm_profile_raw_version"},
		{"--llvm=22 lost.elf board-ir.dump", 1, "as in --instrumentation=ir\n"},
		{"untold.elf board-dwarf.dump", 1, "=ir for -fprofile-generate or --instrumentation=front-end for -fprofile-instr"},
		{"no-g.elf board-dwarf.dump", 1, "build with -g"},
		{"unnamed.elf board.dump", 1, "give --llvm="},
		{"--llvm=18 unnamed.elf board.dump", 1, "of raw version 10, but --llvm gives 9"},
		{"--llvm=14 board.elf board.dump", 1, "the image has version 10"},
		{"--instrumentation=ir board.elf board.dump", 1, "contradicts the image, which has front-end"},
		{"--instrumentation=ir board-ir.elf board-ir.dump", 1, "which has ir,entry-first"},
		{"--instrumentation=front-end board-covdata.elf board-covdata.dump", 1, "which has ir, and perhaps"},
		{"--instrumentation=front-end board-bytes.elf board-bytes.dump", 1, "which has front-end,single-byte"},

		{"board.elf cut.dump", 1, whatToDump},
		{"board.elf ram.bin", 1, whatToDump},
		{"board.elf empty.profraw", 1, "it has 0 bytes"},
		{"--address=0x30000 board.elf short.bin", 1, whatToDump},
		{"--address=0x30480 board.elf board.dump", 1, whatToDump},
		{"--address=0x30008 board.elf ram.bin", 1, "differs from section __llvm_prf_data"},
		{"--address=0x30000 board.elf other.bin", 1, "at 0x304e8 it differs"},
		{"--address=0x30000 board.elf board.elf", 1, "this is an ELF file"},
		{"--address=0x30000 board.elf ram.hex", 1, "Intel HEX"},
		{"board.elf ram.srec", 1, "S-records"},
		{"board.elf digits.dump", 1, "looks like text"},
		{"board.elf torn.dump", 1, "has a counter over 2^56"},
		{"board-bytes.elf spoiled.dump", 1, "neither 0 nor 0xff"},

		{"board.elf zeros.dump", 0, "warning: zeros.dump: nothing ran"},
		{"board-bytes.elf unreached.dump", 0, "nothing ran"},
		{"board-bytes.elf cleared.dump", 0, "only cleared"},
		{"board-dwarf.elf board-dwarf.dump", 0, "merge --binary-file=board-dwarf.elf"},
		{"--instrumentation=ir board-covdata.elf board-covdata.dump", 0, "merge --binary-file=board-covdata.elf"},
	} {
		t.Run(tt.args, func(t *testing.T) {
			create(t, "out", "old")
			var out strings.Builder
			status, stderr := execute(t.Context(), "", &out, strings.Fields("extract -o out "+tt.args)...)
			if status != tt.status || !strings.Contains(stderr, tt.says) {
				t.Errorf("status %d, want %d and %q in:\n%s", status, tt.status, tt.says, stderr)
			}
			if kept := content(t, "out") == "old"; kept != (status != 0) {
				t.Errorf("with status %d, the old output was kept: %v", status, kept)
			}
		})
	}
}

func TestDumpWithNoAddress(t *testing.T) {
	at := func(address uint64, size int64) profraw.Dump { return profraw.Dump{Address: address, Size: size} }
	withValues := profraw.Sections{Counters: at(0x100, 8), Values: at(0x200, 4), ValueNodes: at(0x300, 4)}
	for _, tt := range []struct {
		name     string
		sections profraw.Sections
		dump     string
		nodes    string // what becomes of the value nodes
		warns    string
	}{
		{"in the order of memory", profraw.Sections{Counters: at(0x100, 8), Bitmap: at(0x108, 8)}, "countersbitmap..", "", ""},
		{"in another order", profraw.Sections{Counters: at(0x108, 8), Bitmap: at(0x100, 8)}, "countersbitmap..", "", "--address=0x100"},
		{"with its value lists", withValues, "countersheadnode", "node", ""},
		{"without them", withValues, "counters", "", "no value lists"},
	} {
		fw := &firmware{Sections: &tt.sections}
		d, err := newDump(t.Context(), strings.NewReader(tt.dump))
		if err == nil {
			err = d.fill(fw, nil)
		}
		if err != nil || string(fw.Counters.Bytes) != "counters" || string(fw.ValueNodes.Bytes) != tt.nodes {
			t.Errorf("%s: counters %q, nodes %q, error %v", tt.name, fw.Counters.Bytes, fw.ValueNodes.Bytes, err)
		}
		if got := strings.Join(d.warnings, "\n"); (got == "") != (tt.warns == "") || !strings.Contains(got, tt.warns) {
			t.Errorf("%s: the warnings are %q, want %q", tt.name, got, tt.warns)
		}
	}
}
