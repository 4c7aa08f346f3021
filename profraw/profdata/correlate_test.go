package profdata_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate"
	"github.com/pgokit/pgokit/profraw/profdata"
)

// editedRecords are the records of some binaries, after a change.
type editedRecords struct {
	binaries *correlate.Binaries
	edit     func([]profraw.Record) []profraw.Record
}

func (e editedRecords) Records(p *profraw.Profile) ([]profraw.Record, error) {
	records, err := e.binaries.Records(p)
	return e.edit(slices.Clone(records)), err
}

func TestUnclaimedCountsNameTheirCause(t *testing.T) {
	binaries, err := correlate.Open(t.Context(), []string{"../correlate/testdata/coverage.debug"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for says, edit := range map[string]func([]profraw.Record) []profraw.Record{
		"build every object with -g": func(records []profraw.Record) []profraw.Record {
			return slices.DeleteFunc(records, func(r profraw.Record) bool { return r.Name == "main" })
		},
		"describes no MC/DC bitmap": func(records []profraw.Record) []profraw.Record {
			for i := range records {
				records[i].BitmapSize = 0
			}
			return records
		},
	} {
		opts := &profdata.ReadOptions{Binaries: editedRecords{binaries, edit}}
		p, err := profdata.ReadFile("../correlate/testdata/coverage.profraw", opts)
		if err != nil {
			t.Fatal(err)
		}
		got := p.Omissions
		if len(got) != 1 || got[0].Kind != profdata.UnclaimedCounts || !strings.Contains(got[0].Detail, says) {
			t.Errorf("the omissions are %v, want unclaimed counts and %q", got, says)
		}
	}
}
