package profdata_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/profdata"
)

func words(values ...uint64) (b []byte) {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	return b
}

// oldFile returns a file of an indexed version from 1 to 6, and the functions in it.
func oldFile(version int) ([]byte, []profdata.Function) {
	const name = "main"
	functions := []profdata.Function{{Name: name, Hash: 10, Counters: []uint64{7, 2, 5}}}
	entry := words(10, 7, 2, 5)
	if version >= 2 {
		functions = append(functions, profdata.Function{Name: name, Hash: 11, Counters: []uint64{9}})
		entry = words(10, 3, 7, 2, 5, 11, 1, 9)
	}
	if version >= 3 {
		functions[1].Sites.Calls = []profraw.Site{{{Name: name, Count: 4}}}
		noValues := words(8)
		// Its size and one kind; the kind 0 and one site; one value there.
		oneCall := words(40|1<<32, 1<<32, 1, symname.GUID(name), 4)
		entry = slices.Concat(words(10, 3, 7, 2, 5), noValues, words(11, 1, 9), oneCall)
	}
	var summary []byte
	largestCount := uint64(9) // whose word is unused once there is a summary
	if version >= 4 {
		summary = words(6, 0, 2, 4, 9, 9, 5, 23)
		largestCount = 0
	}
	const headerSize = 40
	bucket := slices.Concat([]byte{1, 0}, words(symname.GUID(name), uint64(len(name)), uint64(len(entry))), []byte(name), entry)
	bucket = append(bucket, make([]byte, -len(bucket)&7)...)
	bucketOffset := uint64(headerSize + len(summary))
	header := words(uint64(version), largestCount, 0, bucketOffset+uint64(len(bucket)))
	return slices.Concat([]byte("\xfflprofi\x81"), header, summary, bucket, words(1, 1, bucketOffset)), functions
}

func TestOldIndexedVersions(t *testing.T) {
	for version := 1; version < profdata.MinVersion; version++ {
		data, want := oldFile(version)
		p := read(t, data)
		if diff := cmp.Diff(want, p.Functions, sameCounts); diff != "" || p.Version != version {
			t.Errorf("version %d reads as %d, with the functions (-want +got):\n%s", version, p.Version, diff)
		}
		if diff := cmp.Diff(want, read(t, write(t, p, nil)).Functions, sameCounts); diff != "" {
			t.Errorf("version %d, once written (-want +got):\n%s", version, diff)
		}
		for n := range data {
			if _, err := profdata.Read(bytes.NewReader(data[:n]), nil); !errors.Is(err, profdata.ErrTruncated) {
				t.Errorf("version %d, cut at %d: Read = %v, want ErrTruncated", version, n, err)
			}
		}
	}
	data, _ := oldFile(0)
	if _, err := profdata.Read(bytes.NewReader(data), nil); !errors.Is(err, profdata.ErrUnsupported) {
		t.Errorf("version 0: Read = %v, want ErrUnsupported", err)
	}
}
