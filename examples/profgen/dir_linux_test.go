package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/simulate"
	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// limitOpenFiles lets the process open only spare more files until the test ends.
func limitOpenFiles(t *testing.T, spare uint64) {
	t.Helper()
	var old syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old); err != nil {
		t.Fatal(err)
	}
	lowestFree, err := syscall.Open(os.DevNull, syscall.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	limit := syscall.Rlimit{Cur: uint64(lowestFree) + spare, Max: old.Max}
	if err := errors.Join(syscall.Close(lowestFree), syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old); err != nil {
			t.Error(err)
		}
	})
}

func place(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
		t.Fatal(err)
	}
}

func fileNames(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// recordAs returns a recording of a binary, as some process and file.
func recordAs(t *testing.T, bin *elfload.File, pid int, path string, id []byte) []perf.Record {
	t.Helper()
	p := simulate.Process{Bin: bin, PID: mmap.PID(pid), Path: path, BuildID: mmap.BuildID(id)}
	return p.Record(withBranches, simulate.Run(t, bin, 10))
}

func TestMoreBinariesThanDescriptors(t *testing.T) {
	const count, spare = 60, 20
	bin := simulate.Open(t, fixtures+"pie/app")
	app, ownID := testenv.ReadFile(t, bin.Name()), bin.BuildID()
	dir := t.TempDir()
	var records []perf.Record
	var named []string
	for i := range count {
		id := slices.Clone(ownID)
		binary.LittleEndian.PutUint32(id, uint32(i))
		path := filepath.Join(dir, fmt.Sprint("app", i))
		place(t, path, bytes.ReplaceAll(app, ownID, id))
		records = append(records, recordAs(t, bin, 100+i, path, id)...)
		named = append(named, "--binary="+path)
	}
	data := perfData(t, records)
	limitOpenFiles(t, spare)
	for _, args := range [][]string{{"--binary-dir=" + dir}, named} {
		out := t.TempDir()
		succeed(t, append(args, data, "--output="+out)...)
		if got := len(fileNames(t, out)); got != count {
			t.Errorf("%s gave %d profiles, want %d", args[0], got, count)
		}
	}
}

func TestLackOfDescriptorsIsAnError(t *testing.T) {
	limitOpenFiles(t, 0)
	if _, err := profgen.OpenDir(fixtures, nil); !errors.Is(err, syscall.EMFILE) {
		t.Errorf("OpenDir = %v, want EMFILE", err)
	}
}

func TestProfilesAreNamedAfterTheRecordedFile(t *testing.T) {
	const recorded = "libfoo.so.1.2.3"
	bin := simulate.Open(t, fixtures+"pie/app")
	app, id := testenv.ReadFile(t, bin.Name()), bin.BuildID()
	for _, tt := range []struct{ name, file, link string }{
		{"a link for the linker", "bins/" + recorded, "bins/libfoo.so"},
		{"a link by build id", "bins/" + recorded, "bins/.build-id"},
		{"a link out of the directory", "elsewhere/" + recorded, "bins/" + recorded},
		{"perf's cache", fmt.Sprintf("bins/lib/%s/%x/elf", recorded, id), "bins/.build-id"},
	} {
		for _, recordedID := range [][]byte{id, nil} {
			root, out := t.TempDir(), t.TempDir()
			place(t, filepath.Join(root, tt.file), app)
			place(t, filepath.Join(root, "bins", "notes"), nil)
			if err := os.Symlink(filepath.Join(root, tt.file), filepath.Join(root, tt.link)); err != nil {
				t.Fatal(err)
			}
			data := perfData(t, recordAs(t, bin, 100, "/lib/"+recorded, recordedID))
			succeed(t, "--binary-dir="+filepath.Join(root, "bins"), data, "--output="+out)
			if got, want := fileNames(t, out), []string{recorded + ".prof"}; !slices.Equal(got, want) {
				t.Errorf("%s, with build id %x: wrote %q, want %q", tt.name, recordedID, got, want)
			}
		}
	}
}
