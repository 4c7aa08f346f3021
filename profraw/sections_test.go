package profraw_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/profraw"
)

func elfSections(t testing.TB, path string) *profraw.Sections {
	t.Helper()
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	s, err := profraw.ELFSections(f)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func board(t testing.TB) *profraw.Sections {
	t.Helper()
	s := elfSections(t, "testdata/board.elf")
	dump := testenv.ReadFile(t, "testdata/board.dump")
	s.Counters.Bytes = dump[:s.Counters.Size]
	s.Bitmap.Bytes = dump[s.Counters.Size:]
	return s
}

func TestFromSectionsOfBareTarget(t *testing.T) {
	blind := board(t)
	blind.Data.Address = 0
	blind.Counters.Address = 0
	blind.Bitmap.Address = 0
	var files [][]byte
	for _, s := range []*profraw.Sections{board(t), blind} {
		f, err := profraw.FromSections(s, nil)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, write(t, f, nil))
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("without addresses, the file is another")
	}
	p := read(t, files[0]).Profiles[0]
	if p.Version != 10 || p.PointerSize != 4 || !p.BigEndian || len(p.BinaryIDs) != 1 {
		t.Errorf("version %d, pointers of %d, big-endian %v, ids %v",
			p.Version, p.PointerSize, p.BigEndian, p.BinaryIDs)
	}
	if diff := cmp.Diff(read(t, fixture(t, "mcdc")).Profiles[0].Functions, p.Functions, sameValues); diff != "" {
		t.Errorf("(-with a runtime +without):\n%s", diff)
	}
	got := testenv.Run(t, "llvm-profdata-22", "merge", "--text", testenv.WriteFile(t, "board.profraw", files[0]))
	if diff := cmp.Diff(string(testenv.ReadFile(t, "testdata/mcdc.proftext")), got); diff != "" {
		t.Errorf("llvm-profdata (-want +got):\n%s", diff)
	}
}

func TestELFSectionsOfOtherFiles(t *testing.T) {
	open := func(old, replacement string) (*profraw.Sections, error) {
		image := bytes.ReplaceAll(testenv.ReadFile(t, "testdata/board.elf"), []byte(old), []byte(replacement))
		f, err := elf.NewFile(bytes.NewReader(image))
		if err != nil {
			t.Fatal(err)
		}
		return profraw.ELFSections(f)
	}
	if _, err := open("__llvm_prf_cnts", "__anything_else"); !errors.Is(err, profraw.ErrUnsupported) {
		t.Errorf("ELFSections with no counters = %v, want ErrUnsupported", err)
	}
	for comment, want := range map[string]int{
		"Ubuntu clang version 18": 9, "Debian clang version 99": 0, "Debian rustc version 22": 0,
	} {
		if s, err := open("Debian clang version 22", comment); err != nil || s.Version != want {
			t.Errorf("ELFSections of a build by %s = %+v, %v; want version %d", comment, s, err, want)
		}
	}
}

func TestReadMemory(t *testing.T) {
	want := board(t)
	got := elfSections(t, "testdata/board.elf")
	base := want.Counters.Address - 100
	memory := make([]byte, 1000)
	copy(memory[want.Counters.Address-base:], want.Counters.Bytes)
	copy(memory[want.Bitmap.Address-base:], want.Bitmap.Bytes)
	for _, wrong := range []uint64{base - 850, base + 101} {
		err := got.ReadMemory(bytes.NewReader(memory), wrong)
		if !errors.Is(err, profraw.ErrTruncated) || got.Counters.Bytes != nil {
			t.Errorf("ReadMemory at %#x = %v, want ErrTruncated and no change", wrong, err)
		}
	}
	err := got.ReadMemory(bytes.NewReader(memory), base)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("ReadMemory = %v (-want +got):\n%s", err, diff)
	}
}

func TestFromSectionsOfEveryVersion(t *testing.T) {
	for seed := range uint64(60) {
		want := randomFile(seed).Profiles[0]
		if len(want.Functions) == 0 {
			continue
		}
		data := write(t, fileOf(want), nil)
		s := &profraw.Sections{
			Version:     want.Version,
			Flags:       want.Flags,
			PointerSize: want.PointerSize,
			BigEndian:   want.BigEndian,
			BinaryIDs:   want.BinaryIDs,
		}
		dumps := map[profraw.Section]*profraw.Dump{
			profraw.DataSection:            &s.Data,
			profraw.CountersSection:        &s.Counters,
			profraw.BitmapSection:          &s.Bitmap,
			profraw.NamesSection:           &s.Names,
			profraw.UniformCountersSection: &s.UniformCounters,
			profraw.VTablesSection:         &s.VTables,
			profraw.VTableNamesSection:     &s.VTableNames,
		}
		for _, e := range check(t, data).Layouts[0].Extents {
			if d := dumps[e.Section]; d != nil {
				d.Bytes = data[e.Offset:][:e.Size]
			}
		}
		for _, fn := range want.Functions { // no values were dumped
			clear(fn.Sites.Calls)
			clear(fn.Sites.Sizes)
			clear(fn.Sites.VTables)
		}
		f, err := profraw.FromSections(s, nil)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if diff := cmp.Diff(fileOf(want), read(t, write(t, f, nil)), sameValues); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
	}
}

func TestFromSectionsRefuses(t *testing.T) {
	for says, spoil := range map[string]func(*profraw.Sections){
		"Version is not set": func(s *profraw.Sections) { s.Version = 0 },
		"each takes 56":      func(s *profraw.Sections) { s.Version = 11 },
		"version 8 has no": func(s *profraw.Sections) {
			s.Version = 8
			s.Data = profraw.Dump{}
		},
		"dump the 104 at address": func(s *profraw.Sections) { s.Counters.Bytes = nil },
		"of the bitmap":           func(s *profraw.Sections) { s.Bitmap = profraw.Dump{} },
		"no name":                 func(s *profraw.Sections) { s.Names = profraw.Dump{} },
		"of the counters":         func(s *profraw.Sections) { s.Counters.Address += 8 },
		"give the sections' addre": func(s *profraw.Sections) {
			s.Data.Address = 0
			s.Counters = profraw.Dump{Bytes: make([]byte, 112)}
		},
	} {
		s := board(t)
		spoil(s)
		_, err := profraw.FromSections(s, nil)
		if !errors.Is(err, profraw.ErrMalformed) || !strings.Contains(err.Error(), says) {
			t.Errorf("FromSections = %v, want ErrMalformed that says %q", err, says)
		}
	}
}

func TestFromSectionsEqualsTheRuntime(t *testing.T) {
	for _, clang := range []string{"clang-14", "clang-22"} {
		t.Run(clang, func(t *testing.T) {
			dir := t.TempDir()
			program := filepath.Join(dir, "program")
			object := filepath.Join(dir, "dump.o")
			testenv.Run(t, clang, "-c", "testdata/dump.c", "-o", object)
			testenv.Run(t, clang, "-O1", "-fprofile-generate", "-no-pie", "-Wl,--build-id", "testdata/tally.c",
				object, "-o", program)
			cmd := exec.Command(program)
			cmd.Dir = dir
			cmd.Env = append(os.Environ(), "LLVM_PROFILE_FILE=run.profraw")
			testenv.RunCmd(t, cmd)
			saved := func(name string) []byte { return testenv.ReadFile(t, filepath.Join(dir, name)) }

			checkELFReadFailures(t, program) // unlike the board's, this file has a version word
			s := elfSections(t, program)
			s.Counters.Bytes = saved("__llvm_prf_cnts")
			s.Values.Bytes = saved("__llvm_prf_vals")
			s.ValueNodes.Bytes = saved("__llvm_prf_vnds")
			f, err := profraw.FromSections(s, nil)
			if err != nil {
				t.Fatal(err)
			}
			want := saved("run.profraw")
			got := write(t, f, nil)
			if s.Version >= 9 {
				// With no bitmap, the runtime still stores where one would be.
				want = patched(want, atBitmapDelta, 0)
			}
			if !bytes.Equal(got, want) {
				t.Errorf("the file differs from the runtime's (-want +got):\n%s", cmp.Diff(want, got))
			}

			looping := slices.Clone(s.ValueNodes.Bytes)
			s.ValueNodes.Bytes = patched(looping, 16, s.ValueNodes.Address)[:3*24]
			if _, err := profraw.FromSections(s, nil); !errors.Is(err, profraw.ErrMalformed) {
				t.Errorf("FromSections with a list that loops = %v, want ErrMalformed", err)
			}
		})
	}
}

func FuzzFromSections(f *testing.F) {
	s := board(f)
	f.Add(uint8(3), s.Data.Bytes, s.Counters.Bytes, s.Bitmap.Bytes, s.Names.Bytes)
	f.Fuzz(func(t *testing.T, version uint8, data, counters, bitmap, names []byte) {
		file, err := profraw.FromSections(&profraw.Sections{
			Version: 7 + int(version%5), PointerSize: 4, BigEndian: true,
			Data: profraw.Dump{Bytes: data}, Counters: profraw.Dump{Bytes: counters},
			Bitmap: profraw.Dump{Bytes: bitmap}, Names: profraw.Dump{Bytes: names},
			Values: profraw.Dump{Bytes: counters}, ValueNodes: profraw.Dump{Bytes: counters},
		}, &profraw.ReadOptions{MaxDecompressedSize: 1 << 16})
		if err != nil {
			return
		}
		if diff := cmp.Diff(file, read(t, write(t, file, nil)), sameValues); diff != "" {
			t.Errorf("(-built +read back):\n%s", diff)
		}
	})
}

func TestFromSectionsFollowsValueLists(t *testing.T) {
	const (
		headsAddress = 0x1000
		nodeAddress  = 0x2000
		atValues     = 40 // in a record of version 10
	)
	fn := profraw.Function{Name: "f", Counters: []uint64{1}, Sites: profraw.Sites{Sizes: []profraw.Site{nil}}}
	data := write(t, fileOf(&profraw.Profile{Functions: []profraw.Function{fn}}), nil)
	dump := func(s profraw.Section) profraw.Dump {
		start, end, _ := extent(t, data, s)
		return profraw.Dump{Bytes: data[start:end]}
	}
	words := func(address uint64, words ...uint64) profraw.Dump {
		d := profraw.Dump{Address: address}
		for _, word := range words {
			d.Bytes = binary.LittleEndian.AppendUint64(d.Bytes, word)
		}
		return d
	}
	for _, tt := range []struct {
		name string
		next uint64
		want error
	}{
		{"the list ends", 0, nil},
		{"the list loops", nodeAddress, profraw.ErrMalformed},
		{"the list leaves the dump", nodeAddress + 8, profraw.ErrMalformed},
	} {
		s := &profraw.Sections{
			Version:    10,
			Data:       dump(profraw.DataSection),
			Counters:   dump(profraw.CountersSection),
			Names:      dump(profraw.NamesSection),
			Values:     words(headsAddress, nodeAddress),
			ValueNodes: words(nodeAddress, 64, 5, tt.next),
		}
		s.Data.Bytes = patched(s.Data.Bytes, atValues, headsAddress)
		f, err := profraw.FromSections(s, nil)
		if !errors.Is(err, tt.want) {
			t.Errorf("%s: FromSections = %v, want %v", tt.name, err, tt.want)
		}
		if err != nil {
			continue
		}
		want := []profraw.Site{{{Value: 64, Count: 5}}}
		if diff := cmp.Diff(want, f.Profiles[0].Functions[0].Sites.Sizes); diff != "" {
			t.Errorf("%s: sizes (-want +got):\n%s", tt.name, diff)
		}
	}
}
