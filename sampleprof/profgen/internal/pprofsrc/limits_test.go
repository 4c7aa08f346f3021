package pprofsrc

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/pprofread"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/gopgo"
)

// The limit is on the size, however well the profile compresses.
func TestCompressibleProfileOfGopgoIsRead(t *testing.T) {
	const size = 10 << 20
	prof := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}},
		Function:   []*profile.Function{{ID: 1, Name: strings.Repeat("f", size)}},
	}
	prof.Location = []*profile.Location{{ID: 1, Address: 0x1000, Line: []profile.Line{{Function: prof.Function[0]}}}}
	prof.Sample = []*profile.Sample{{Location: prof.Location, Value: []int64{1}}}
	var file bytes.Buffer
	if err := gopgo.Write(&file, prof, nil); err != nil {
		t.Fatal(err)
	}
	data := file.Bytes()
	if _, err := Read(bytes.NewReader(data), nil, 0); err != nil || !pprofread.Detect(data) {
		t.Errorf("Read of %d bytes = %v, and Detect = %v", len(data), err, pprofread.Detect(data))
	}
	if _, err := Read(bytes.NewReader(data), nil, size/10); !errors.Is(err, perf.ErrLimit) {
		t.Errorf("Read with a lower limit = %v, want ErrLimit", err)
	}
}
