package sampleprof_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/errtest"
	"github.com/pgokit/pgokit/sampleprof"
)

// inBinaryFormats returns a profile of so many functions in each binary format.
func inBinaryFormats(t *testing.T, functions int) map[string][]byte {
	p := new(sampleprof.Profile)
	for i := range functions {
		f := p.AddFunction(fmt.Sprint("function", i*i*i))
		f.AddSamples(line(1), uint64(1000+i*i))
		f.AddInlinee(line(2), "inlinee").AddSamples(line(1), 5)
		f.RecomputeTotal()
	}
	files := map[string][]byte{
		"binary":     encode(t, p, asBinary),
		"extbinary":  encode(t, p, nil),
		"compressed": encode(t, p, &sampleprof.WriteOptions{Compress: true}),
	}
	for _, p.GCCRelease = range []int{11, 16} {
		files[fmt.Sprint("GCC ", p.GCCRelease)] = encode(t, p, &sampleprof.WriteOptions{Format: sampleprof.GCC})
	}
	return files
}

func readAndDrop(r io.Reader) error {
	_, err := sampleprof.Read(r, nil)
	return err
}

func TestWhatFollowsAHeaderIsNotRead(t *testing.T) {
	const most = 17 << 20 // a little over the longest name
	tails := errtest.Junk()
	tails["zeros"] = errtest.Zeros
	for format, sound := range inBinaryFormats(t, 2) {
		for tailName, tail := range tails {
			for _, n := range []int{16, 40, len(sound) / 2, len(sound)} {
				if format == "binary" && n < len(sound) && !bytes.Contains(tail, errtest.Zeros) {
					continue // which may be the start of a long name
				}
				name := fmt.Sprintf("%d bytes of %s and %s", n, format, tailName)
				err := errtest.CheckStops(t, name, errtest.Tailed(sound[:n], tail), most, readAndDrop)
				hasTable := format == "extbinary" || format == "compressed"
				if isSound := hasTable && n == len(sound); (err == nil) != isSound {
					t.Errorf("%s: Read = %v", name, err)
				}
			}
		}
	}
}

func TestZerosAreNotTakenForManyRecords(t *testing.T) {
	const many = "\x80\x80\x80\x40" // 2^27
	magic := string(encode(t, inlined(1), asBinary)[:10])
	for name, head := range map[string]string{
		"rows of the summary": "\x01\x01\x01\x01\x01" + many,
		"functions":           "\x01\x01\x01\x01" + many + "\x00" + "\x01f\x00",
		"lines":               "\x01\x01\x01\x01\x01\x00" + "\x01f\x00" + "\x00\x00\x01" + many,
	} {
		err := errtest.CheckStops(t, name, errtest.Tailed([]byte(magic+head), errtest.Zeros), 2<<20, readAndDrop)
		if !errors.Is(err, sampleprof.ErrMalformed) {
			t.Errorf("%s: Read = %v, want ErrMalformed", name, err)
		}
	}
}

func TestALongStreamReadsAsMemoryDoes(t *testing.T) {
	for format, sound := range inBinaryFormats(t, 6000) {
		got, err := sampleprof.Read(errtest.Join(bytes.NewReader(sound)), nil)
		if err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		if !bytes.Equal(encode(t, got, asText), encode(t, parse(t, sound), asText)) {
			t.Errorf("%s: the stream reads as another profile", format)
		}
		for _, cut := range []int{len(sound) / 2, len(sound) * 9 / 10, len(sound) - 1} {
			if err := readAndDrop(errtest.Join(bytes.NewReader(sound[:cut]))); !errors.Is(err, sampleprof.ErrTruncated) {
				t.Errorf("%s, cut at %d of %d: Read = %v, want ErrTruncated", format, cut, len(sound), err)
			}
		}
	}
}

// Released versions wrote names of any length in plain binary.
func TestPlainBinaryTakesLongNames(t *testing.T) {
	p := new(sampleprof.Profile)
	p.AddFunction(strings.Repeat("f", 17<<20)).AddSamples(line(1), 1)
	file := encode(t, p, asBinary)
	got, err := sampleprof.Read(errtest.Join(bytes.NewReader(file)), nil)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(encode(t, got, asBinary), file) {
		t.Error("the file reads as another profile")
	}
}

func TestLongNamesForGCCNeedAHigherLimit(t *testing.T) {
	const limit = 17 << 20
	p := &sampleprof.Profile{GCCRelease: 13}
	p.AddFunction(strings.Repeat("f", 16<<20)).AddSamples(line(1), 1)
	if err := p.Write(io.Discard, &sampleprof.WriteOptions{Format: sampleprof.GCC}); !errors.Is(err, sampleprof.ErrLimit) {
		t.Errorf("Write = %v, want ErrLimit", err)
	}
	file := encode(t, p, &sampleprof.WriteOptions{Format: sampleprof.GCC, MaxLineLength: limit})
	checkRefused(t, string(file), sampleprof.ErrLimit, "MaxLineLength")
	if _, err := sampleprof.Read(bytes.NewReader(file), &sampleprof.ReadOptions{MaxLineLength: limit}); err != nil {
		t.Errorf("Read with the higher limit: %v", err)
	}
}
