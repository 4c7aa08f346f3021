package sampleprof_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/sampleprof"
)

func FuzzReadText(f *testing.F)      { fuzzRead(f, "") }
func FuzzReadExtBinary(f *testing.F) { fuzzRead(f, extMagic) }
func FuzzReadBinary(f *testing.F)    { fuzzRead(f, binaryMagic) }

// fuzzRead fuzzes what follows a format's magic number.
func fuzzRead(f *testing.F, magic string) {
	for _, name := range llvmFixtures(f) {
		data, ok := bytes.CutPrefix(fixture(f, name), []byte(magic))
		if ok && strings.HasSuffix(name, "text") == (magic == "") {
			f.Add(data)
		}
	}
	opts := &sampleprof.ReadOptions{MaxDepth: 50, MaxDecompressedSize: 1 << 16}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := sampleprof.Read(strings.NewReader(magic+string(data)), opts)
		if err != nil {
			if _, ok := errors.AsType[*sampleprof.FormatError](err); !ok {
				t.Fatalf("Read: %v, want a FormatError", err)
			}
			return
		}
		checkWritesSettle(t, p)
		if o, err := p.Overlap(p); err != nil || o.Samples.Both != o.Samples.Either {
			t.Errorf("Overlap with itself = %+v, %v", o, err)
		}
		trim := &sampleprof.TrimOptions{Threshold: p.Summary().HotThreshold(), Merge: true, Depth: 2}
		for _, err := range []error{
			p.TrimContexts(trim), p.Nest(&sampleprof.NestOptions{DuplicateIntoBase: true}), p.Flatten(),
		} {
			if err != nil && !errors.Is(err, sampleprof.ErrChecksumMismatch) {
				t.Error(err)
			}
		}
	})
}

// checkWritesSettle checks that what each format keeps of p, it keeps for good.
func checkWritesSettle(t *testing.T, p *sampleprof.Profile) {
	for _, opts := range []*sampleprof.WriteOptions{nil, asText, asBinary} {
		var b bytes.Buffer
		if err := p.Write(&b, opts); errors.Is(err, sampleprof.ErrUnsupported) || err == nil && b.Len() == 0 {
			continue
		}
		kept := parse(t, b.Bytes())
		if p.Flags&^kept.Flags&sampleprof.MD5Names != 0 {
			continue // hashes too small to be recognized without their flag
		}
		checkEqual(t, parse(t, encode(t, kept, opts)), kept)
	}
}

func FuzzNames(f *testing.F) {
	for _, name := range hostileNames {
		f.Add(name)
	}
	f.Fuzz(checkName)
}
