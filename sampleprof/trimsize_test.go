package sampleprof_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

func TestTrimToSizeKeepsTheHottest(t *testing.T) {
	const kept = "hot:70:1\n 1: 70\nwarm:20:1\n 1: 20\n"
	p := parse(t, kept+"cold:10:1\n 1: 10\n")
	report, err := p.TrimToSize(int64(len(kept)), asText)
	must(t, err)
	checkText(t, p, kept)
	if report.Size != int64(len(kept)) || report.Removed != 1 || report.RemovedShare != 0.1 {
		t.Errorf("report = %+v", report)
	}
}

func TestTrimToSizeInEveryFormat(t *testing.T) {
	forEach(t, allKinds, 1, func(t *testing.T, g generator) {
		original := encode(t, g.profile(), nil)
		for _, opts := range []*sampleprof.WriteOptions{
			nil, asText, {Compress: true}, {MD5: true}, {Format: sampleprof.Binary},
		} {
			isBinary := opts != nil && opts.Format == sampleprof.Binary
			if isBinary && g.flags&(sampleprof.ContextSensitive|sampleprof.ProbeBased) != 0 {
				continue
			}
			whole := parse(t, original)
			size := len(encode(t, whole, opts))
			for limit := size; limit > -size/9; limit -= size/9 + 1 {
				p := parse(t, original)
				report, err := p.TrimToSize(int64(limit), opts)
				if errors.Is(err, sampleprof.ErrLimit) && limit < size {
					checkEqual(t, p, whole)
					continue
				}
				must(t, err)
				written := len(encode(t, p, opts))
				if written > limit || report.Size != int64(written) || p.Len() == 0 || p.Len()+report.Removed != whole.Len() {
					t.Errorf("TrimToSize(%d, %+v) = %+v, and left %d functions in %d bytes", limit, opts, report, p.Len(), written)
				}
			}
		}
	})
}

func TestTrimToSizeBlamesTheSymbolList(t *testing.T) {
	p := parse(t, "f:1:1\n 1: 1\n")
	p.AddSymbols(strings.Repeat("x", 2000))
	_, err := p.TrimToSize(1000, nil)
	if !errors.Is(err, sampleprof.ErrLimit) || !strings.Contains(err.Error(), "Profile.ClearSymbols") {
		t.Errorf("TrimToSize: %v; want ErrLimit, with advice", err)
	}
}
