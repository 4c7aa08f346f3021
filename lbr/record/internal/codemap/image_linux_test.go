package codemap

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/internal/testenv"
	"github.com/pgokit/pgokit/mmap"
)

func note(name string, kind uint32, content string, align int) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, []uint32{uint32(len(name)), uint32(len(content)), kind})
	for _, part := range []string{name, content} {
		data = append(data, part...)
		data = append(data, make([]byte, -len(data)&(align-1))...)
	}
	return data
}

func TestFindBuildID(t *testing.T) {
	for _, align := range []int{4, 8} {
		notes := slices.Concat(note("Go\x00", 3, "other", align), note("GNU\x00", 5, "1234", align), note("GNU\x00", 3, "the id..", align))
		id, offset := findBuildID(notes, uint64(align))
		if string(id) != "the id.." || !bytes.HasPrefix(notes[offset:], id) {
			t.Errorf("aligned to %d: found %q at %d", align, id, offset)
		}
		for size := range notes {
			if id, _ := findBuildID(notes[:size], uint64(align)); id != nil {
				t.Errorf("aligned to %d: found %q in the first %d bytes", align, id, size)
			}
		}
	}
}

func imageOf(file []byte) image {
	return readImage(mappedFile{pieces: []mmap.Mapping{{Size: uint64(len(file))}}, memory: bytes.NewReader(file)})
}

func TestBuildIDOfAGoProgram(t *testing.T) {
	source := testenv.WriteFile(t, "main.go", []byte("package main\nfunc main() {}\n"))
	program := filepath.Join(t.TempDir(), "main")
	const id = "00112233445566778899aabbccddeeff00112233"
	testenv.RunCmd(t, exec.Command(testenv.Tool(t, "go"), "build", "-ldflags=-B=0x"+id, "-o", program, source))
	if got := imageOf(testenv.ReadFile(t, program)).buildID.String(); got != id {
		t.Errorf("the build id is %q, want %q", got, id)
	}
}

// A process can put anything where its headers were.
func FuzzImage(f *testing.F) {
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(self[:4096])
	f.Add([]byte("\x7fELF\x02"))
	f.Fuzz(func(t *testing.T, file []byte) {
		img := imageOf(file)
		if !bytes.HasPrefix(file[img.markAddr:], img.mark) {
			t.Errorf("the mark %q is not at %#x", img.mark, img.markAddr)
		}
	})
}
