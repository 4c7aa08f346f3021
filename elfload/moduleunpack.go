package elfload

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/internal/filetype"
)

// unpackModule reads in as a kernel module that is compressed as a whole, as
// distributions install them. For any other file it returns the refusal that it was given.
func (in *input) unpackModule(size int64, opts *Options, refusal error) error {
	fault := func(offset uint64, err error) error { return blame(in.name, "", offset, err) }
	packed := section.New(in, 0, uint64(size), fault)
	c := packed.Scan().At(0)
	head := c.AppendBytes(nil, min(c.Left(), filetype.HeadSize))
	if c.Err() != nil {
		return c.Err()
	}
	var codec section.Codec
	switch kind := filetype.Detect(head); {
	case kind == filetype.Gzip:
		codec = func(r io.Reader, _ uint64) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case kind == filetype.Zstd:
		codec = section.Zstd
	case kind == filetype.XZ && strings.Contains(in.name, ".ko"):
		return packed.Errorf(0, ErrUnsupported, "a kernel module that is compressed with xz; unpack it with "+
			"xz -dk, or give the one from the build tree or from the kernel's debug package")
	default:
		return refusal
	}

	limit := opts.maxDecompressedSize(size)
	data, isModule, err := unpack(packed, codec, limit)
	switch {
	case err != nil:
		return err
	case !isModule:
		return refusal
	case uint64(len(data)) > limit:
		return packed.Errorf(0, ErrLimit,
			"the module decompresses to more than %d bytes; raise Options.MaxDecompressedSize", limit)
	}
	in.unpacked = bytes.NewReader(data)
	return in.parse(int64(len(data)), opts)
}

// unpackedName returns the base name of a module's file, without that of its compression.
func (f *File) unpackedName() string {
	name, _, isModuleName := strings.Cut(filepath.Base(f.Name()), ".ko")
	if !isModuleName {
		return ""
	}
	return name + ".ko"
}

// unpack decompresses a file that begins like a module, to at most one byte more than limit.
func unpack(packed *section.Section, codec section.Codec, limit uint64) (data []byte, isModule bool, _ error) {
	const typeField = elf.EI_NIDENT
	source := packed.Reader()
	stream, err := codec(source, limit)
	if err != nil {
		return nil, false, source.Err()
	}
	defer stream.Close()
	head := make([]byte, typeField+2)
	_, err = io.ReadFull(stream, head)
	kind := elf.Type(binary.LittleEndian.Uint16(head[typeField:]))
	isModule = err == nil && bytes.HasPrefix(head, []byte(elf.ELFMAG)) && kind == elf.ET_REL
	if !isModule {
		return nil, false, source.Err()
	}
	whole := io.MultiReader(bytes.NewReader(head), stream)
	data, err = io.ReadAll(io.LimitReader(whole, int64(min(limit, math.MaxInt-1))+1))
	switch {
	case source.Err() != nil:
		return nil, true, source.Err()
	case err == io.ErrUnexpectedEOF: //nolint:errorlint // A wrapped one is not the decompressor's.
		return nil, true, packed.Errorf(0, ErrTruncated, "the compressed module ends early; copy it again")
	case err != nil:
		return nil, true, packed.Errorf(0, ErrMalformed, "cannot decompress the module: %s", err.Error())
	}
	return data, true, nil
}
