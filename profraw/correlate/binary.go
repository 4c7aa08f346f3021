package correlate

import (
	"fmt"
	"io"
	"os"

	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/profraw"
	"github.com/pgokit/pgokit/profraw/correlate/internal/objfile"
	"github.com/pgokit/pgokit/profraw/correlate/internal/probes"
)

// A source is where the bytes of a binary come from.
type source struct {
	name   string
	path   string
	reader io.ReaderAt // nil if there is a path
}

// use is [objfile.Use] for the source. Its errors name it.
func (s source) use(use func(*objfile.File) error) error {
	r := s.reader
	if r == nil {
		file, err := os.Open(s.path)
		if err != nil {
			return err
		}
		defer file.Close()
		r = file
	}
	if err := objfile.Use(r, use); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

// A binary is an instrumented program, or the debug file of one.
type binary struct {
	source
	objfile.Header
	maxSize int64

	byLayout memo[layout, *contents]
}

func (b *binary) id() profraw.BinaryID { return profraw.BinaryID(b.BuildID) }

// contents is what a binary says of its functions.
type contents struct {
	// These have the objects that were built with each kind of correlation, and with none.
	covData, debugInfo, ordinary []probes.Probe

	// lack says why there may be nothing in covData and debugInfo, and what to do.
	lack string
}

// A layout is what the records of a binary leave to its profile to say.
type layout struct {
	version     int
	counterSize uint64
}

func (b *binary) contents(l layout) (*contents, error) { return b.byLayout.get(l, b.read) }

func (b *binary) read(l layout) (*contents, error) {
	var c *contents
	err := b.use(func(f *objfile.File) (err error) {
		if f.Header == b.Header {
			c, err = readContents(f, l, b.maxSize)
		}
		return err
	})
	if err == nil && c == nil {
		err = fmt.Errorf("%w: %s has been replaced since it was found", ErrNoBinary, b.name)
	}
	return c, err
}

func readContents(f *objfile.File, l layout, maxSize int64) (*contents, error) {
	var c contents
	var isSplit bool
	var err error
	c.covData, err = probes.FromCovData(f, l.version, maxSize)
	if err != nil {
		return nil, err
	}
	c.ordinary, err = probes.FromData(f, l.version, maxSize)
	if err != nil {
		return nil, err
	}
	// Debug information is slow to read, and has nothing to add if all counters have a record.
	if (numCounters(c.covData)+numCounters(c.ordinary))*l.counterSize != f.Counters.Size {
		c.debugInfo, isSplit, err = probes.FromDWARF(f, maxSize)
		if err != nil {
			return nil, err
		}
	}
	c.lack = explainLack(f, isSplit)
	return &c, nil
}

func numCounters(all []probes.Probe) (n uint64) {
	for _, p := range all {
		n += uint64(p.NumCounters)
	}
	return n
}

// explainLack says why a file has no records of either kind of correlation.
func explainLack(f *objfile.File, isSplit bool) string {
	switch {
	case f.Format == filetype.PE:
		return "it has no records in a section .lcovd; " +
			"build with -mllvm -profile-correlate=binary, and give the file as it was before stripping"
	case f.Format == filetype.MachO && f.Range(objfile.CovData).Size > 0:
		return "the records of -profile-correlate=binary stay in the executable; give that, not its dSYM bundle"
	case f.Format == filetype.MachO && !f.Has(".debug_info"):
		return "it has no debug information; build with -g, run dsymutil, and give the dSYM bundle"
	case f.Has(objfile.CovNames):
		return "it has names but no records in a section __llvm_covdata; keep that section when linking and stripping"
	case isSplit:
		return "its debug information is split off into .dwo files; build without -gsplit-dwarf"
	case !f.Has(".debug_info"):
		return "it has neither a section __llvm_covdata nor debug information; give the file as it was " +
			"before stripping, or its debug file, and build with -g for -profile-correlate=debug-info"
	}
	return "it has no section __llvm_covdata, and its debug information describes no counters; " +
		"build with -g for -profile-correlate=debug-info, " +
		"and do not strip that section for -profile-correlate=binary"
}
