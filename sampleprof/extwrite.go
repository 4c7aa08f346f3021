package sampleprof

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"
)

// An extWriter makes the sections of an extbinary file. Each method that is
// named for a section encodes its content and returns its flags.
type extWriter struct {
	encoder
	md5        bool
	md5Symbols bool
	order      []int // indexes of the functions, as the file has them
	offsets    []int // of each function in its section

	deflate  *zlib.Writer
	expanded uint64 // bytes of the compressed sections so far, before compression
}

func writeExtBinary(out io.Writer, inv *inventory, opts *WriteOptions) error {
	w := &extWriter{
		encoder:    newEncoder(inv),
		md5:        opts.MD5 || inv.Flags&MD5Names != 0,
		md5Symbols: opts.MD5Symbols,
		order:      inv.hottestFirst(),
	}
	if err := w.checkNames(); err != nil {
		return err
	}
	if opts.Compress {
		w.deflate = zlib.NewWriter(nil)
	}
	// The offsets are known only after the functions, but a reader needs them
	// first: so the table lists the sections in another order than they lie in.
	sections := [...]struct {
		kind   sectionKind
		entry  int
		encode func() sectionFlags
	}{
		{sectionSummary, 0, w.summarySection},
		{sectionNames, 1, w.nameSection},
		{sectionContexts, 2, w.contextSection},
		{sectionFunctions, 4, w.functionSection},
		{sectionSymbols, 5, w.symbolSection},
		{sectionOffsets, 3, w.offsetSection},
		{sectionMetadata, 6, w.metadataSection},
	}
	var table [len(sections)]sectionHeader
	w.header(table[:]) // to make room
	for _, s := range sections {
		start := len(w.data)
		flags := s.encode()
		if opts.Compress {
			flags |= flagCompressed
			if err := w.compressFrom(start); err != nil {
				return err
			}
		}
		table[s.entry] = sectionHeader{s.kind, flags, uint64(start), uint64(len(w.data) - start)}
	}
	// Write the header again over its first draft, now with the offsets and sizes.
	file := w.data
	w.data = file[:0]
	w.header(table[:])
	_, err := out.Write(file)
	return err
}

func (w *extWriter) checkNames() error {
	if !w.md5 {
		if err := checkTerminable(slices.Values(w.names)); err != nil {
			return err
		}
	}
	if w.md5Symbols {
		return nil
	}
	if hashes := slices.Collect(w.SymbolHashes()); len(hashes) > 0 {
		return errorf(ErrUnsupported, "%d symbols of the symbol list are MD5 hashes, which LLVM 22 cannot read; "+
			"keep them for a later LLVM with WriteOptions.MD5Symbols, or drop the list with Profile.ClearSymbols",
			len(hashes))
	}
	return checkTerminable(w.Symbols())
}

func (w *extWriter) header(table []sectionHeader) {
	w.magic(magicExtBinary)
	w.word(uint64(len(table)))
	for _, s := range table {
		w.word(uint64(s.kind))
		w.word(uint64(s.flags))
		w.word(s.offset)
		w.word(s.size)
	}
}

// compressFrom replaces the data from start on, unless there is none, with its
// size, its compressed size and its zlib stream.
func (w *extWriter) compressFrom(start int) error {
	plain := w.data[start:]
	if len(plain) == 0 {
		return nil
	}
	var packed bytes.Buffer
	w.deflate.Reset(&packed)
	_, err := w.deflate.Write(plain)
	// Long names can shrink so much that Read would take the file for a
	// decompression bomb. Each flush adds an empty block, which any zlib skips.
	w.expanded += uint64(len(plain))
	for err == nil && w.expanded > defaultMaxDecompressedSize(start+packed.Len()) {
		err = w.deflate.Flush()
	}
	err = errors.Join(err, w.deflate.Close())
	w.data = w.data[:start]
	w.count(len(plain))
	w.count(packed.Len())
	w.data = append(w.data, packed.Bytes()...)
	return err
}

func (w *extWriter) summarySection() (flags sectionFlags) {
	w.summary()
	for _, pair := range summaryFlags {
		if w.Flags&pair.profile != 0 {
			flags |= pair.section
		}
	}
	if w.vtables {
		flags |= summaryVTables
	}
	return flags
}

func (w *extWriter) nameSection() sectionFlags {
	if w.md5 {
		w.count(len(w.names))
		for _, name := range w.names {
			w.word(w.guid(name))
		}
		return namesMD5 | namesFixedLength
	}
	w.plainNames()
	// The flag makes the compiler keep the suffix when it looks names up.
	if slices.ContainsFunc(w.names, func(name string) bool { return strings.Contains(name, ".__uniq.") }) {
		return namesUniqSuffix
	}
	return 0
}

func (w *extWriter) contextSection() sectionFlags {
	if !w.contextSensitive() {
		w.count(0)
		return 0
	}
	w.count(len(w.functions))
	var frames []Frame
	for _, f := range w.functions {
		frames = f.node.appendFrames(frames[:0])
		w.count(len(frames))
		for _, frame := range frames {
			w.name(frame.Func)
			w.location(frame.Location)
		}
	}
	return 0
}

// reference encodes which top-level function is meant: by its place in the
// context table, or else in the name table.
func (w *extWriter) reference(i int) {
	if w.contextSensitive() {
		w.count(i)
	} else {
		w.name(w.functions[i].name)
	}
}

func (w *extWriter) functionSection() sectionFlags {
	start := len(w.data)
	w.offsets = make([]int, len(w.functions))
	for _, i := range w.order {
		w.offsets[i] = len(w.data) - start
		w.number(w.functions[i].Head)
		w.reference(i)
		w.body(w.functions[i])
	}
	return 0
}

func (w *extWriter) symbolSection() sectionFlags {
	if w.md5Symbols {
		for _, guid := range w.symbolTree() {
			w.word(guid)
		}
		return symbolsMD5
	}
	for name := range w.Symbols() {
		w.terminated(name)
	}
	return 0
}

func (w *extWriter) offsetSection() (flags sectionFlags) {
	order := w.order
	if w.contextSensitive() {
		// The compiler loads a context's callees by reading on from its entry.
		order = slices.Sorted(slices.Values(order))
		flags = offsetsOrdered
	}
	w.count(len(order))
	for _, i := range order {
		w.reference(i)
		w.count(w.offsets[i])
	}
	return flags
}

func (w *extWriter) metadataSection() (flags sectionFlags) {
	if w.Flags&ProbeBased != 0 {
		flags |= metadataChecksums
	}
	if w.Flags&(ContextSensitive|PreInlined) != 0 {
		flags |= metadataAttributes
	}
	if flags != 0 {
		for i, f := range w.functions {
			w.reference(i)
			w.metadata(f, flags)
		}
	}
	return flags
}

func (w *extWriter) metadata(f *Function, flags sectionFlags) {
	if flags&metadataChecksums != 0 {
		w.number(f.Checksum)
	}
	if flags&metadataAttributes != 0 {
		w.number(uint64(f.Attributes))
	}
	if w.contextSensitive() {
		return // the format expects no inlinees in a context
	}
	w.count(f.inlinees.Len())
	for in := range f.inlinees.All() {
		w.location(in.loc)
		w.name(in.fn.name)
		w.metadata(in.fn, flags)
	}
}
