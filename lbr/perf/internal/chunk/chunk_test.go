package chunk

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRetainedBytesNeverChange(t *testing.T) {
	in := NewInput(strings.NewReader("aaaabbbbccccddddeeee"), NewPool(4))
	in.Need(4)
	retained := in.Chunk().Retain()
	first := in.Take(4)
	if !in.Skip(12) || string(first) != "aaaa" {
		t.Fatalf("the retained bytes became %q", first)
	}
	retained.Release(1)
	if !in.Need(4) || in.Chunk() != retained {
		t.Errorf("the chunk that was released is not used again, for %q", in.Bytes())
	}
}

func TestLargeChunksAreNotKept(t *testing.T) {
	pool := NewPool(4)
	large := pool.get(5)
	large.Release(1)
	if got := pool.get(4); got == large {
		t.Error("the pool kept a chunk of another size")
	}
}

func TestEagerInputReadsOnce(t *testing.T) {
	in := NewEagerInput(iotest.OneByteReader(strings.NewReader("abc")), NewPool(8))
	if !in.Need(2) || string(in.Bytes()) != "ab" {
		t.Errorf("Need(2) read %q, want %q", in.Bytes(), "ab")
	}
}

func TestEndings(t *testing.T) {
	wrappedEOF := fmt.Errorf("connection lost: %w", io.EOF)
	wrappedCut := fmt.Errorf("connection lost: %w", io.ErrUnexpectedEOF)
	for _, tt := range []struct {
		end     error
		wantCut bool
		wantErr error
	}{
		{io.EOF, false, nil},
		{io.ErrUnexpectedEOF, true, nil},
		{wrappedEOF, false, wrappedEOF},
		{wrappedCut, false, wrappedCut},
		{nil, false, io.ErrNoProgress},
	} {
		in := NewInput(io.MultiReader(strings.NewReader("ab"), iotest.ErrReader(tt.end)), NewPool(8))
		if in.Need(3) || string(in.Bytes()) != "ab" || !in.Ended() {
			t.Errorf("ending in %v: read %q and Ended = %v, want ab and true", tt.end, in.Bytes(), in.Ended())
		}
		if in.Cut() != tt.wantCut || !errors.Is(in.Err(), tt.wantErr) {
			t.Errorf("ending in %v: Cut = %v, Err = %v; want %v, %v", tt.end, in.Cut(), in.Err(), tt.wantCut,
				tt.wantErr)
		}
	}
}
