package profraw_test

import (
	"errors"
	"io"
	"testing"

	"github.com/pgokit/pgokit/profraw"
)

func TestBitmapsDoNotCrossVersion10(t *testing.T) {
	for _, tt := range []struct {
		from, to int
		isLoss   bool
	}{{9, 10, true}, {9, 11, true}, {10, 9, true}, {11, 9, true}, {9, 9, false}, {10, 11, false}, {11, 10, false}} {
		fn := profraw.Function{Name: "f", Counters: []uint64{1}, Bitmap: []byte{5}}
		made := fileOf(&profraw.Profile{Version: tt.from, Functions: []profraw.Function{fn}})
		relabelled := read(t, write(t, made, nil))
		relabelled.Profiles[0].Version = tt.to
		for _, file := range []*profraw.File{made, relabelled} {
			err := file.Write(io.Discard, &profraw.WriteOptions{Version: tt.to})
			if _, isLoss := errors.AsType[*profraw.LossError](err); isLoss != tt.isLoss {
				t.Errorf("from version %d to %d, Write = %v", tt.from, tt.to, err)
			}
			converted := read(t, write(t, file, &profraw.WriteOptions{Version: tt.to, AllowLoss: true}))
			if bitmap := converted.Profiles[0].Functions[0].Bitmap; (len(bitmap) == 0) != tt.isLoss {
				t.Errorf("from version %d to %d with AllowLoss, the bitmap is %v", tt.from, tt.to, bitmap)
			}
		}
	}
}
