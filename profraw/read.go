package profraw

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// ReadOptions adjust reading. A nil pointer and the zero value mean the defaults.
type ReadOptions struct {
	_ [0]func()

	// Repair mends every [Fault] whose kind is repairable, and lists it in
	// [File.Repaired]. Without it, a fault that LLVM reads past is kept, and
	// any other is an error.
	Repair bool

	// MaxDecompressedSize limits, in bytes, each compressed block of names and
	// the sum of a file's distinct names. Counted each time that they are
	// referred to, names may take four times as much. 0 means 256 MiB.
	MaxDecompressedSize int64
}

// Read reads a raw profile up to the end of r, or to the first damage. Bad input
// gives a [*FormatError]. Only what the headers account for is kept in memory,
// and not the zeros that may follow each profile.
func Read(r io.Reader, opts *ReadOptions) (*File, error) {
	return NewDecoder(opts).Read(r)
}

// ReadFile is [Read] for the file at path. Its errors name the file.
func ReadFile(path string, opts *ReadOptions) (*File, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	f, err := Read(r, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// A Decoder reads one file after another into the same memory. For files from
// one program that is several times as fast as [Read], since their names are
// decoded once. It is not safe for concurrent use. The zero value has the
// default options.
type Decoder struct {
	_ [0]func()

	opts    ReadOptions
	input   cursor.Input
	names   wire.NameReader
	known   []nameTable // for each profile of the last file
	targets targetIndex

	functions wire.Slab[Function]
	counters  wire.Slab[uint64]
	bitmaps   wire.Slab[byte]
	values    wire.ValueReader[Site, Value]
}

// NewDecoder returns a decoder with a copy of opts.
func NewDecoder(opts *ReadOptions) *Decoder {
	opts = cmp.Or(opts, new(ReadOptions))
	return &Decoder{opts: *opts, names: wire.NameReader{Limit: opts.MaxDecompressedSize}}
}

// Read is like the function [Read], but reuses the Decoder's memory. So the result is valid
// only until the next call of Read or Decode. Its strings stay valid.
func (d *Decoder) Read(r io.Reader) (*File, error) {
	d.input.Reset(r)
	f, err := d.decodeFile(&d.input)
	if readErr := d.input.Err(); readErr != nil {
		return nil, readErr
	}
	return f, err
}

// Decode is [Read] for a file in memory. The result is valid until the next
// call, and while data is unchanged; its strings are valid for good.
func (d *Decoder) Decode(data []byte) (*File, error) {
	return d.decodeFile(cursor.InMemory(data))
}

func (d *Decoder) decodeFile(in *cursor.Input) (*File, error) {
	d.reset()
	f := &File{}
	for len(f.Profiles) == 0 || in.Arrived() > 0 {
		img, p, err := d.next(in, len(f.Profiles))
		// Under an unknown flag, what seems to be a fault may be another layout.
		if unknown := img.checkFlags(); unknown != nil && (err != nil || len(img.faults) > 0) {
			err = unknown
		}
		if err != nil {
			return nil, img.formatError(err)
		}
		if err := refusal(img.faults); err != nil && !d.opts.Repair {
			return nil, err
		}
		if err := img.leave(in); err != nil {
			return nil, err
		}
		if d.opts.Repair && len(img.faults) > 0 {
			f.Repaired = append(f.Repaired, img.faults...)
			p.source = img.tidied(p)
		}
		f.Profiles = append(f.Profiles, p)
	}
	d.known = d.known[:len(f.Profiles)]
	return f, nil
}

// checkFlags reports the unknown flags of a profile.
func (img *image) checkFlags() *cursor.Error {
	if checkVersion(int64(img.version)) != nil {
		return nil // which says more
	}
	if err := img.flags.Check(); err != nil {
		return &cursor.Error{Offset: magicSize, Err: err}
	}
	return nil
}

func (d *Decoder) reset() {
	d.names.Kept = 0
	d.names.Used = 0
	d.functions.Reset()
	d.counters.Reset()
	d.bitmaps.Reset()
	d.values.Reset()
}

// next reads a file's index'th profile, which begins at the origin of in. If no
// writer's style fits, the image and the error are those for a correct writer.
func (d *Decoder) next(in *cursor.Input, index int) (*image, *Profile, *cursor.Error) {
	kept := d.names.Kept
	used := d.names.Used
	var first *image
	var firstErr *cursor.Error
	for _, style := range writerStyles {
		img, err := split(in, style)
		// A later guess that shows no fault of its own is the first guess again.
		isNewGuess := first == nil || refusal(img.faults) != nil
		if err == nil && isNewGuess {
			// The names of a guess that failed do not count towards the limits.
			d.names.Kept = kept
			d.names.Used = used
			var p *Profile
			p, err = d.decode(img, index)
			if err == nil {
				return img, p, nil
			}
		}
		if first == nil {
			first = img
			firstErr = err
		}
		if errors.Is(firstErr, ErrLimit) {
			break
		}
	}
	return first, nil, firstErr
}

// refusal returns the error for a profile with these faults, if LLVM too would
// refuse it.
func refusal(faults []Fault) error {
	var details []string
	for _, fault := range faults {
		details = append(details, fmt.Sprintf("%v (%s)", fault.Kind, fault.Detail))
	}
	for _, fault := range faults {
		if fault.Kind != UnalignedSection {
			err := fmt.Errorf("%w: %s; %w", ErrMalformed, strings.Join(details, ", "), ErrRepairable)
			return &FormatError{Offset: fault.Offset, Err: err}
		}
	}
	return nil
}
