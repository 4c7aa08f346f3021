package sampleprof_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

func inMemory(path string, weight uint64, content string) sampleprof.Input {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
	return sampleprof.Input{Path: path, Weight: weight, Open: open}
}

func TestMergeEqualsMergingInOrder(t *testing.T) {
	forEach(t, allKinds, 2, func(t *testing.T, g generator) {
		var inputs []sampleprof.Input
		want := new(sampleprof.Profile)
		for weight := range uint64(9) {
			data := encode(t, g.profile(), nil)
			inputs = append(inputs, inMemory("run", weight, string(data)))
			must(t, want.Merge(parse(t, data), max(weight, 1)))
		}
		for _, opts := range []*sampleprof.MergeOptions{nil, {Workers: 1}, {Workers: 4}, {Workers: 50}} {
			got, report, err := sampleprof.Merge(t.Context(), inputs, opts)
			must(t, err)
			checkEqual(t, got, want)
			if report.Merged != len(inputs) || len(report.Failed)+len(report.Mismatched) > 0 {
				t.Errorf("Merge with %+v reported %+v", opts, report)
			}
		}
	})
}

func TestMergeKeepsTheFirstChecksum(t *testing.T) {
	got, report, err := sampleprof.Merge(t.Context(), []sampleprof.Input{
		inMemory("new", 1, "f:1:0\n 1: 1\n !CFGChecksum: 7\n"),
		inMemory("old", 1, "f:2:0\n 1: 2\n !CFGChecksum: 8\ng:3:0\n 1: 3\n !CFGChecksum: 9\n"),
	}, nil)
	must(t, err)
	checkText(t, got, "g:3:0\n 1: 3\n !CFGChecksum: 9\nf:1:0\n 1: 1\n !CFGChecksum: 7\n")
	if report.Merged != 2 || len(report.Mismatched) != 1 {
		t.Fatalf("report = %+v; want 2 merged, 1 of them mismatched", report)
	}
	if got := report.Mismatched[0]; got.Path != "old" || !errors.Is(got, sampleprof.ErrChecksumMismatch) {
		t.Errorf("Mismatched[0] = %v; want a checksum mismatch in old", got)
	}
}

func TestMergeBadInputs(t *testing.T) {
	good := inMemory("good", 1, "f:1:0\n 1: 1\n")
	for _, tt := range []struct {
		bad  sampleprof.Input
		want error
	}{
		{sampleprof.Input{Path: "no-such-file"}, fs.ErrNotExist},
		{inMemory("damaged", 1, "f:1:0\n 1: 1\n what\n"), sampleprof.ErrMalformed},
		{inMemory("contexts", 1, "[f]:1:0\n 1: 1\n"), sampleprof.ErrKindMismatch},
		{inMemory("too-deep", 1, "f:1:0\n 1: g:1\n  1: h:1\n   1: 1\n"), sampleprof.ErrLimit},
	} {
		t.Run(tt.bad.Path, func(t *testing.T) {
			inputs := []sampleprof.Input{good, tt.bad, good}
			opts := &sampleprof.MergeOptions{Read: &sampleprof.ReadOptions{MaxDepth: 2}}
			p, report, err := sampleprof.Merge(t.Context(), inputs, opts)
			inputErr, ok := errors.AsType[*sampleprof.InputError](err)
			if !ok || !errors.Is(err, tt.want) || p != nil || report.Merged != inputErr.Index {
				t.Fatalf("Merge = %v, %v, %v; want an InputError with %v, after the inputs that were merged", p, report, err, tt.want)
			}
			if inputErr.Path != tt.bad.Path || strings.Count(err.Error(), tt.bad.Path) != 1 {
				t.Errorf("error %q does not name %s once", err, tt.bad.Path)
			}

			var progress [][2]int
			opts.SkipBadInputs = true
			opts.Progress = func(done, total int) { progress = append(progress, [2]int{done, total}) }
			p, report, err = sampleprof.Merge(t.Context(), inputs, opts)
			must(t, err)
			checkText(t, p, "f:2:0\n 1: 2\n")
			if report.Merged != 2 || len(report.Failed) != 1 || !errors.Is(report.Failed[0], tt.want) {
				t.Errorf("report = %+v; want 2 merged, and 1 failed with %v", report, tt.want)
			}
			if want := [][2]int{{1, 3}, {2, 3}, {3, 3}}; !slices.Equal(progress, want) {
				t.Errorf("progress = %v; want %v", progress, want)
			}
		})
	}
}

// endlessText is a profile without end, which calls onRead at each read.
type endlessText struct{ onRead func() }

func (e endlessText) Read(p []byte) (int, error) {
	e.onRead()
	return copy(p, "f:1:0\n"), nil
}

func TestMergeStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	open := func() (io.ReadCloser, error) { return io.NopCloser(endlessText{cancel}), nil }
	_, _, err := sampleprof.Merge(ctx, []sampleprof.Input{{Open: open}}, &sampleprof.MergeOptions{SkipBadInputs: true})
	if _, blamesInput := errors.AsType[*sampleprof.InputError](err); blamesInput || !errors.Is(err, context.Canceled) {
		t.Errorf("Merge = %v; want context.Canceled itself", err)
	}
}
