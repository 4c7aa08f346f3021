package perf_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/perf"
)

func mispredictedOf(records []perf.Record) string {
	var all [][]int
	for _, s := range only[*perf.Sample](records) {
		all = append(all, s.Mispredicted)
	}
	return fmt.Sprint(all)
}

func TestMispredictionsInText(t *testing.T) {
	// Entries that are left out must not shift the indexes.
	const entries = " 0x1/0x2/M/-/-/0  0x3/0x4/MN/-/-/0  0x5/0x6/P/-/-/0  0x7/0x8/M/-/-/0//SPEC_WRONG_PATH " +
		" 0x9/0xa/M/X/-/0  0xb/0xc/-/-/-/0  0xd (/app)/0xe (/app)/M/-/-/0 \n"
	// The quick parser works only where enough text follows.
	text := entries + strings.Repeat(oneEntry, 9) + entries
	check(t, "the indexes", mispredictedOf(read(t, text).records), "[[0 2 4] [] [] [] [] [] [] [] [] [] [0 2 4]]")
}

func TestMispredictionsInData(t *testing.T) {
	for _, s := range []shape{{}, {bigEndian: true}} {
		data := s.encode(&perf.Sample{PID: 1, Branches: branches(0x100, 1, 0x200, 2, 0x300, 3)})
		data = bytes.Replace(data, s.words(2, s.bitFields(2)), s.words(2, s.bitFields(1)), 1)
		check(t, fmt.Sprint("with bigEndian ", s.bigEndian), mispredictedOf(read(t, s.file(data)).records), "[[1]]")
	}
}

func TestMispredictionsAreWritten(t *testing.T) {
	var data bytes.Buffer
	write(t, &data, nil,
		&perf.Sample{PID: 1, Branches: branches(0x100, 1, 0x200, 2, 0x300, 3), Mispredicted: []int{0, 2}},
		&perf.Sample{PID: 1, Branches: branches(0x100, 1)})
	check(t, "the indexes", mispredictedOf(read(t, data.Bytes()).records), "[[0 2] []]")
}

func TestABatchCopiesMispredictions(t *testing.T) {
	appended := &perf.Sample{Branches: branches(0x100, 1, 0x200, 2), Mispredicted: []int{1}}
	var batch perf.Batch
	batch.Append(appended)
	appended.Mispredicted[0] = 0
	var got perf.Sample
	if err := batch.Sample(0, &got); err != nil {
		t.Fatal(err)
	}
	check(t, "the indexes", got.Mispredicted, []int{1})
}
