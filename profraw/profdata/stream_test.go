package profdata_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/pgokit/pgokit/internal/errtest"
	"github.com/pgokit/pgokit/profraw/profdata"
)

func readAndDrop(r io.Reader) error {
	_, err := profdata.Read(r, &profdata.ReadOptions{MaxLineLength: 1 << 16})
	return err
}

func TestWhatFollowsAHeaderIsNotRead(t *testing.T) {
	const most = 1 << 20
	tails := errtest.Junk()
	tails["zeros"] = errtest.Zeros
	sound := fixture(t, "temporal.profdata")
	for tailName, tail := range tails {
		for n := 8; n < len(sound); n += 8 {
			// Zeros or junk may complete the last section, so not each of these is an error.
			name := fmt.Sprintf("%d bytes and %s", n, tailName)
			err := errtest.CheckStops(t, name, errtest.Tailed(sound[:n], tail), most, readAndDrop)
			if err == nil && n < len(sound)/2 {
				t.Errorf("%s: no error", name)
			}
		}
		name := "a whole file and " + tailName
		if err := errtest.CheckStops(t, name, errtest.Tailed(sound, tail), most, readAndDrop); err != nil {
			t.Errorf("%s: %v", name, err)
		}

		const atTable, headerSize = 32, 72
		large := slices.Clone(sound[:headerSize])
		binary.LittleEndian.PutUint64(large[atTable:], 1<<30)
		for name, head := range map[string][]byte{
			"the header of a large file": large,
			"text":                       fixture(t, "ir.proftext"),
			"half a raw file":            fixture(t, "ir.profraw")[:400],
		} {
			name += " and " + tailName
			if errtest.CheckStops(t, name, errtest.Tailed(head, tail), most, readAndDrop) == nil {
				t.Errorf("%s: no error", name)
			}
		}
	}
}

func TestALongIndexedStream(t *testing.T) {
	p := new(profdata.Profile)
	for i := range 5000 {
		p.Functions = append(p.Functions, profdata.Function{Name: fmt.Sprint("f", i), Counters: []uint64{1, 2}})
	}
	sound := write(t, p, nil)
	got, err := profdata.Read(errtest.Join(bytes.NewReader(sound)), nil)
	if err != nil || !bytes.Equal(write(t, got, nil), sound) {
		t.Errorf("the stream reads as another profile, with the error %v", err)
	}
	for cut := len(sound) - 1; cut > 0; cut -= 30_001 {
		if err := readAndDrop(errtest.Join(bytes.NewReader(sound[:cut]))); !errors.Is(err, profdata.ErrTruncated) {
			t.Errorf("Read of a stream that is cut at %d = %v, want ErrTruncated", cut, err)
		}
	}
	badChecksum := errors.New("bad checksum")
	err = readAndDrop(errtest.Join(bytes.NewReader(sound), iotest.ErrReader(badChecksum)))
	if !errors.Is(err, badChecksum) {
		t.Errorf("Read of a stream that fails at its end = %v, want that error", err)
	}
}
