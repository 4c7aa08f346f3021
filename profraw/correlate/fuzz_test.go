package correlate_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/internal/errtest"
	"github.com/pgokit/pgokit/profraw/correlate"
)

func FuzzBinary(f *testing.F) {
	profiles := samples(f)
	names := slices.Sorted(maps.Keys(profiles))
	for i, name := range names {
		f.Add(fixture(f, name), uint8(i))
	}
	f.Fuzz(func(t *testing.T, binary []byte, which uint8) {
		p := profiles[names[int(which)%len(names)]]
		records, err := recordsIn(t, binary, p, 1<<20)
		if err == nil {
			full, _, correlateErr := p.Correlate(records)
			if correlateErr == nil && (len(records) == 0 || len(full.Functions) != len(records)) {
				t.Fatalf("%d records gave %d functions", len(records), len(full.Functions))
			}
			err = correlateErr
		}
		if err != nil && len(errtest.Roots(err)) != 1 && !errors.Is(err, correlate.ErrNoBinary) {
			t.Fatalf("the error is of no one kind: %v", err)
		}
	})
}
