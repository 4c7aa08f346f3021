package elfload_test

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/testenv"
)

// withBlockMaps returns the fixture "app" with a further section for each of some maps, and the
// address of its code.
func withBlockMaps(t testing.TB, maps ...[]byte) (data []byte, text uint64) {
	t.Helper()
	const sectionType = 0x6fff4c0a
	data = testenv.ReadFile(t, fixture("app"))
	text = sectionOf(t, data, ".text").Addr
	var header elf.Header64
	if _, err := binary.Decode(data, binary.LittleEndian, &header); err != nil {
		t.Fatal(err)
	}
	table := slices.Clone(data[header.Shoff:][:header.Shnum*header.Shentsize])
	for _, content := range maps {
		added := elf.Section64{Type: sectionType, Off: uint64(len(data)), Size: uint64(len(content))}
		table, _ = binary.Append(table, binary.LittleEndian, added)
		data = append(data, content...)
		header.Shnum++
	}
	data = append(data, make([]byte, -len(data)&7)...)
	header.Shoff = uint64(len(data))
	if _, err := binary.Encode(data, binary.LittleEndian, header); err != nil {
		t.Fatal(err)
	}
	return append(data, table...), text
}

// assembleMap returns the bytes that source has in hexadecimal. "@NN" is an address in the code.
func assembleMap(t testing.TB, source string) (data []byte) {
	t.Helper()
	_, text := withBlockMaps(t)
	for word := range strings.FieldsSeq(source) {
		digits, isAddress := strings.CutPrefix(word, "@")
		value, err := hex.DecodeString(digits)
		if err != nil {
			t.Fatal(err)
		}
		if isAddress {
			value = binary.LittleEndian.AppendUint64(nil, text+uint64(value[0]))
		}
		data = append(data, value...)
	}
	return data
}

// describeBlock gives "ID@OFFSET+SIZE", and a letter for each flag.
func describeBlock(id uint32, offset, size uint64, flags ...bool) string {
	text := fmt.Sprintf(" %d@%x+%x", id, offset, size)
	for i, isSet := range flags {
		if isSet {
			text += "PF"[i : i+1]
		}
	}
	return text
}

// describeMaps gives a line for each function, with addresses that count from base.
func describeMaps(f *elfload.File, base uint64) (lines []string, err error) {
	for m, err := range f.BlockMaps() {
		if err != nil {
			return lines, err
		}
		var line string
		for _, r := range m.Ranges {
			line += fmt.Sprintf("[%x", r.Span.Start-base)
			end := r.Span.Start
			for _, b := range r.Blocks {
				line += describeBlock(b.ID, b.Addr-base, b.Size, b.IsLandingPad, b.FallsThrough)
				if b.Addr < end {
					return lines, fmt.Errorf("the blocks of %s overlap", line)
				}
				end = b.Addr + b.Size
			}
			if end != r.Span.End {
				return lines, fmt.Errorf("the span of %s ends at %#x", line, r.Span.End)
			}
			line += "]"
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// describeByLLVM is describeMaps by llvm-readobj.
func describeByLLVM(t *testing.T, path string, base uint64) (lines []string) {
	t.Helper()
	// Each section has a key of the same name, and a map would keep only the last.
	output := testenv.Run(t, "llvm-readobj-22", "--bb-addr-map", "--elf-output-style=JSON", path)
	for _, section := range strings.Split(output, `"BBAddrMap":`)[1:] {
		var functions []struct {
			Function struct {
				Ranges []struct {
					Base   uint64 `json:"Base Address"`
					Blocks []struct {
						ID                      uint32
						Offset, Size            uint64
						IsEHPad, CanFallThrough bool
					} `json:"BB Entries"`
				} `json:"BB Ranges"`
			}
		}
		if err := json.NewDecoder(strings.NewReader(section)).Decode(&functions); err != nil {
			t.Fatal(err)
		}
		for _, f := range functions {
			var line string
			for _, r := range f.Function.Ranges {
				line += fmt.Sprintf("[%x", r.Base-base)
				for _, b := range r.Blocks {
					line += describeBlock(b.ID, r.Base+b.Offset-base, b.Size, b.IsEHPad, b.CanFallThrough)
				}
				line += "]"
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// blockMapRecords has each version, and each feature.
var blockMapRecords = []struct{ name, source, want string }{
	{"version 1", "01 00 @00 02  00 04 08  02 8101 03", "[0 0@0+4F 1@6+81]"},
	{"version 2", "02 00 @10 02  07 00 04 10  03 00 00 0c", "[10 7@10+4 3@14+0PF]"},
	{"entry count", "02 01 @00 01  00 00 04 01  ffffffffff01", "[0 0@0+4]"},
	{"frequencies", "02 02 @00 02  00 00 04 08  01 00 02 01  ffffffffff01 05", "[0 0@0+4F 1@4+2]"},
	{"probabilities", "02 04 @00 02  00 00 04 08  01 00 02 01  02 00 8001 01 7f  00", "[0 0@0+4F 1@4+2]"},
	{"ranges", "02 08 02  @40 01 00 00 04 00  @10 02 02 00 01 08 01 03 02 01", "[40 0@40+4][10 2@10+1F 1@14+2]"},
	{"no blocks", "02 19 02  @40 01  @10 02  07", "[40][10]"},
	{"calls", "03 20 @00 02  00 00 02 05 06 01 08  01 02 00 03 01", "[0 0@0+cF 1@e+3]"},
	{"hashes", "04 40 @00 02  00 00 04 08 1122334455667788  01 00 02 01 ffffffffffffffff", "[0 0@0+4F 1@4+2]"},
	{"version 5", "05 0000 @00 01  00 00 04 01", "[0 0@0+4]"},
	{"post-link counts alone", "05 8000 @00 01  00 00 04 01", "[0 0@0+4]"},
	{"post-link counts of edges", "05 8400 @00 01  00 00 04 00  09 01 00 7f 08", "[0 0@0+4]"},
	{"all features", "05 ef00 02  @00 01 00 00 01 05 01 00 1122334455667788  @20 01 01 00 00 02 01 1122334455667788  63  10 09 01 01 7f 09  10 09 00", "[0 0@0+6][20 1@20+2]"},
}

func TestBlockMapRecords(t *testing.T) {
	for _, tt := range blockMapRecords {
		t.Run(tt.name, func(t *testing.T) {
			// A record that is misread spoils the next.
			record := assembleMap(t, tt.source)
			data, text := withBlockMaps(t, slices.Repeat(record, 2), record)
			f, err := fromBytes(data, elfload.Options{})
			if err != nil {
				t.Fatal(err)
			}
			got, err := describeMaps(f, text)
			if diff := cmp.Diff(slices.Repeat([]string{tt.want}, 3), got); diff != "" || err != nil {
				t.Errorf("BlockMaps: %v (-want +got):\n%s", err, diff)
			}
			for m, err := range f.BlockMaps() {
				if err != nil {
					t.Fatal(err)
				}
				if m.Version != int(record[0]) {
					t.Errorf("Version = %d, want %d", m.Version, record[0])
				}
				break
			}
			for n := 1; n < len(record); n++ {
				data, _ := withBlockMaps(t, record[:n])
				f, _ := fromBytes(data, elfload.Options{})
				if _, err := describeMaps(f, text); !errors.As(err, new(*elfload.FormatError)) {
					t.Errorf("the first %d bytes give %v, want a FormatError", n, err)
				}
			}
		})
	}
}

func TestBlockMapRecordsAgreeWithLLVM(t *testing.T) {
	var content []byte
	var want []string
	for _, tt := range blockMapRecords[1:] { // It no longer reads version 1.
		content = append(content, assembleMap(t, tt.source)...)
		want = append(want, tt.want)
	}
	data, text := withBlockMaps(t, content)
	if diff := cmp.Diff(want, describeByLLVM(t, testenv.WriteFile(t, "app", data), text)); diff != "" {
		t.Errorf("the records (-ours +llvm-readobj):\n%s", diff)
	}
}

func TestBadBlockMaps(t *testing.T) {
	for _, tt := range []struct {
		name, source string
		want         error
		says         string
	}{
		{"none", "", elfload.ErrNoBlockMap, "-fbasic-block-address-map"},
		{"version 0", "00 00 @00 00", elfload.ErrUnsupported, "version 0"},
		{"version 6", "06 0000 @00 00", elfload.ErrUnsupported, "version 6"},
		{"a feature of a later version", "03 40 @00 00", elfload.ErrUnsupported, "feature 0x40"},
		{"an unknown feature", "05 0001 @00 00", elfload.ErrUnsupported, "feature 0x100"},
		{"an unknown flag", "02 00 @00 01  00 00 04 20", elfload.ErrUnsupported, "flag 0x20"},
		{"no range", "02 08 00", elfload.ErrMalformed, "no range"},
		{"a wide id", "02 00 @00 01  8080808010 00 04 00", elfload.ErrMalformed, "32 bits"},
		{"a huge function", "03 20 @00 01  00 00 01 ffffffff0f 01 00", elfload.ErrMalformed, "4 GiB"},
		{"blocks beyond the code", "02 00 @00 01  00 00 ffff7f 00", elfload.ErrMalformed, "past the end"},
		{"a false number of blocks", "02 00 @00 ffffffff0f  00 00 04 00", elfload.ErrMalformed, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			data, text := withBlockMaps(t, assembleMap(t, tt.source))
			f, _ := fromBytes(data, elfload.Options{})
			if _, err := describeMaps(f, text); !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.says) {
				t.Errorf("BlockMaps: %v; want %v, saying %q", err, tt.want, tt.says)
			}
		})
	}
}

func TestBlockMapsOfDiscardedCode(t *testing.T) {
	data, text := withBlockMaps(t, assembleMap(t, `
		02 00 0000000000000000 01 00 00 04 01
		02 00 2000000000000000 01 00 00 04 01
		02 00 ffffffffffffffff 01 00 00 04 01
		02 08 02 @10 01 00 00 04 01  0000000000000000 01 01 00 04 01`))
	f, _ := fromBytes(data, elfload.Options{})
	got, err := describeMaps(f, text)
	if want := []string{"[10 0@10+4]"}; !slices.Equal(got, want) || err != nil {
		t.Errorf("BlockMaps gives %q, %v; want %q", got, err, want)
	}
}

func TestBlockMapsOfCompilers(t *testing.T) {
	const compile = "clang++-22 -O2 -g -shared -nostdlib -fPIC -ffunction-sections -fuse-ld=lld -Wl,--build-id " +
		"throws.cpp util.cpp -o out -fbasic-block-address-map "
	for name, commands := range map[string][]string{
		"analysis and hashes": {compile + "-mllvm -pgo-analysis-map=all -mllvm -emit-bb-hash"},
		"split":               {compile + "-fbasic-block-sections=all"},
		"AArch64, compressed": {compile + "--target=aarch64-linux-gnu -Wl,--compress-sections=.llvm_bb_addr_map=zstd"},
		"in the debug file": {
			compile, "objcopy --only-keep-debug out out.debug",
			"llvm-objcopy-22 --strip-all --add-gnu-debuglink=out.debug out",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := open(t, build(t, commands...), nil)
			got, err := describeMaps(f, 0)
			if err != nil {
				t.Fatal(err)
			}
			files := f.FilesRead()
			if diff := cmp.Diff(describeByLLVM(t, files[len(files)-1], 0), got); diff != "" || len(got) == 0 {
				t.Errorf("%d maps (-llvm-readobj +ours):\n%s", len(got), diff)
			}
		})
	}
}

func TestBlockMapOfClang14(t *testing.T) {
	f := open(t, build(t, "clang-14 -O2 -shared -nostdlib -fPIC -fbasic-block-sections=labels util.cpp -o out"), nil)
	if _, err := describeMaps(f, 0); !errors.Is(err, elfload.ErrUnsupported) || !strings.Contains(err.Error(), "clang 14") {
		t.Errorf("BlockMaps: %v; want an ErrUnsupported that names the compiler", err)
	}
}

func FuzzBlockMaps(f *testing.F) {
	for _, tt := range blockMapRecords {
		f.Add(assembleMap(f, tt.source))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		data, text := withBlockMaps(t, content)
		file, err := fromBytes(data, elfload.Options{})
		if err != nil {
			t.Fatal(err)
		}
		_, err = describeMaps(file, text)
		if err != nil && !errors.As(err, new(*elfload.FormatError)) && !errors.Is(err, elfload.ErrNoBlockMap) {
			t.Error(err)
		}
	})
}
