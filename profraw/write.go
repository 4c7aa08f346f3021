package profraw

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"github.com/pgokit/pgokit/internal/atomicfile"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// WriteOptions adjust writing. A nil pointer and the zero value mean the defaults.
type WriteOptions struct {
	_ [0]func()

	// Version converts every profile to this raw version. 0 keeps each one's own.
	Version int

	// AllowLoss drops what the version has no place for. Without it, that is a
	// [*LossError]. A flag that changes what the counters mean is never
	// dropped, and gives the error either way.
	AllowLoss bool

	// CompressNames compresses names with zlib where they are laid out anew.
	// The names of a profile that still has the functions it was read with
	// stay as they were.
	CompressNames bool

	// MaxDecompressedSize is the [ReadOptions.MaxDecompressedSize] with which
	// the file is to be read, and has the same default. Names beyond it give
	// [ErrLimit].
	MaxDecompressedSize int64
}

// Write writes f to w, and does not change it. If f makes no valid file,
// nothing is written.
//
// A profile that was read keeps its layout, down to the bytes in its padding,
// as long as only its counts, values and binary ids have changed. Any other is
// padded as compiler-rt pads it.
func (f *File) Write(w io.Writer, opts *WriteOptions) error {
	chunks, err := f.chunks(opts)
	if err != nil {
		return err
	}
	bw := bufio.NewWriter(w)
	for _, chunk := range chunks {
		if err := chunk.write(bw); err != nil {
			return err
		}
	}
	return bw.Flush()
}

// WriteFile writes f to path, completely or not at all.
func (f *File) WriteFile(path string, opts *WriteOptions) error {
	return atomicfile.Write(context.Background(), path, func(w io.Writer) error { return f.Write(w, opts) })
}

// Size returns the exact number of bytes that [File.Write] would write, or the
// error that it would give before writing any.
func (f *File) Size(opts *WriteOptions) (int64, error) {
	chunks, err := f.chunks(opts)
	var size int64
	for _, chunk := range chunks {
		size += int64(len(chunk.data)) + chunk.zeros
	}
	return size, err
}

// A chunk is a piece of a file: some bytes, and then any number of zeros.
type chunk struct {
	data  []byte
	zeros int64
}

func (c chunk) write(w io.Writer) error {
	const blockSize = 64 << 10
	_, err := w.Write(c.data)
	block := make([]byte, min(c.zeros, blockSize))
	for left := c.zeros; left > 0 && err == nil; left -= blockSize {
		_, err = w.Write(block[:min(left, blockSize)])
	}
	return err
}

// chunks returns the file's bytes, in pieces.
func (f *File) chunks(opts *WriteOptions) ([]chunk, error) {
	opts = cmp.Or(opts, new(WriteOptions))
	if len(f.Profiles) == 0 {
		return nil, invalidf("a file needs at least one profile")
	}
	var chunks []chunk
	var names wire.NameTally
	var offset int64
	for _, p := range f.Profiles {
		img, err := p.encode(opts, &names)
		if err != nil {
			return nil, err
		}
		// LLVM wants each profile aligned, though its version 13 did not see to it.
		if offset != img.start {
			padding := int64(wire.Padding(int(offset % 8)))
			chunks = append(chunks, chunk{zeros: padding})
			offset += padding
		}
		for _, part := range img.parts {
			chunks = append(chunks, chunk{data: part.data}, chunk{data: part.padding})
		}
		chunks = append(chunks, chunk{zeros: img.zeros})
		offset += int64(img.size()) + img.zeros
	}
	if err := names.Check(opts.MaxDecompressedSize); err != nil {
		return nil, err
	}
	return chunks, nil
}

// encode returns the image of p, and adds its names to the tally.
func (p *Profile) encode(opts *WriteOptions, names *wire.NameTally) (*image, error) {
	if p == nil {
		return nil, invalidf("a profile is nil")
	}
	f, err := newFormat(cmp.Or(opts.Version, p.Version), p.Flags, p.PointerSize, p.BigEndian)
	if err != nil {
		return nil, err
	}
	isConverted := f.version != cmp.Or(p.Version, DefaultVersion)
	if err := p.Flags.Check(); err != nil && isConverted {
		return nil, err
	}
	p = p.clone()
	if err := p.fit(&f, opts.AllowLoss); err != nil {
		return nil, err
	}
	if err := p.validate(f); err != nil {
		return nil, err
	}
	if err := placeTargets(p); err != nil {
		return nil, err
	}
	p.tallyNames(names)
	if img := p.updateSource(f); img != nil {
		return img, nil
	}
	return p.layOut(f, opts.CompressNames), nil
}

// tallyNames counts the names as a [Decoder] will.
func (p *Profile) tallyNames(names *wire.NameTally) {
	for i := range p.Functions {
		names.Store(p.Functions[i].Name)
		names.Use(p.Functions[i].Name)
	}
	for _, t := range p.VTables {
		names.Store(t.Name)
		names.Use(t.Name)
	}
	var targets targetIndex
	targets.fill(p)
	eachValue(p, func(kind ValueKind, v *Value) { names.Use(targets.name(kind, v.Value)) })
}
