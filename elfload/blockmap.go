package elfload

import (
	"debug/elf"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/blockmap"
	"github.com/pgokit/pgokit/elfload/internal/object"
)

// ErrNoBlockMap means that a binary was built without LLVM's basic-block address map.
var ErrNoBlockMap = errors.New("no basic-block address map")

// A BlockMap lists the basic blocks of one function, as clang's -fbasic-block-address-map
// records them. The caller may keep and change it.
type BlockMap struct {
	_ [0]func()
	// Version is the version of the map's encoding, from 1 (clang 15 and 16) to 5 (clang
	// 22).
	Version int
	// Ranges are the parts of the function's code. The first begins at its entry. There
	// are more only if the compiler has split the function.
	Ranges []BlockRange
}

// A BlockRange is a part of a function that lies in one piece.
type BlockRange struct {
	_ [0]func()
	// Span is the addresses of this part. It ends where the last block does.
	Span Span
	// Blocks are sorted by address, and may have padding between them. There are none,
	// and the span is empty, if the compiler was told to list only the functions.
	Blocks []Block
}

// A Block is a basic block as the compiler saw it, so it does not end at every call.
// Blocks are comparable.
type Block struct {
	_ struct{}
	// Addr is its virtual address, and Size its length in bytes, which may be 0.
	Addr, Size uint64
	// ID is the compiler's number for it within the function, which stays the same when the
	// blocks are rearranged. Copies of a block share one. The entry is 0, unless the compiler
	// has put a block before that one, as -fsplit-stack does.
	ID uint32
	// IsLandingPad says that exceptions land here.
	IsLandingPad bool
	// FallsThrough says that control can run on into the next block.
	FallsThrough bool
}

// BlockMaps yields the basic blocks of each function that was compiled with a basic-block
// address map, in the order of the file. It reads versions 1 to 5, from the binary or else from its
// debug file, and decodes them anew on each call. Code that the linker discarded is left out.
// Where it has folded identical functions, one map may stand for all of them.
//
// An error ends the sequence. For a binary without a map it yields only an
// [ErrNoBlockMap], whose message names the build flag.
func (f *File) BlockMaps() iter.Seq2[*BlockMap, error] {
	return func(yield func(*BlockMap, error) bool) {
		sections, err := f.blockMapSections()
		if err != nil {
			yield(nil, err)
			return
		}
		for _, s := range sections {
			for m, err := range f.blockMapsIn(s) {
				if !yield(m, err) || err != nil {
					return
				}
			}
		}
	}
}

// blockMapSections returns at least one section, or an error.
func (f *File) blockMapSections() ([]*object.Section, error) {
	if found := sectionsOfType(f.binary, blockmap.SectionType); found != nil {
		return found, nil
	}
	debug, err := f.optionalDebugInput()
	if err != nil {
		return nil, err
	}
	if found := sectionsOfType(debug, blockmap.SectionType); found != nil {
		return found, nil
	}
	if sectionsOfType(f.binary, blockmap.UnversionedType) != nil {
		return nil, f.binary.Errorf(ErrUnsupported,
			"its basic-block address map is of clang 14 or older; build it with a later clang and %s", blockMapFlags)
	}
	return nil, fmt.Errorf("%s: %w: build it with clang and %s, and do not strip it",
		f.binary.name, ErrNoBlockMap, blockMapFlags)
}

const blockMapFlags = "-fbasic-block-address-map (-fbasic-block-sections=labels before clang 19; " +
	"with LTO, -Wl,--lto-basic-block-address-map, and no ThinLTO cache of an earlier link)"

func sectionsOfType(in *input, kind elf.SectionType) (found []*object.Section) {
	for _, s := range in.Sections {
		if s.Type == kind && s.HasData() {
			found = append(found, s)
		}
	}
	return found
}

func (f *File) blockMapsIn(s *object.Section) iter.Seq2[*BlockMap, error] {
	return func(yield func(*BlockMap, error) bool) {
		data, err := s.Data()
		if err != nil {
			yield(nil, err)
			return
		}
		c := data.Scan().At(0)
		for c.Left() > 0 {
			offset := c.Offset()
			fn := blockmap.Read(&c)
			if c.Err() != nil || f.isDiscarded(fn.Ranges[0]) {
				continue
			}
			fn.Ranges = slices.DeleteFunc(fn.Ranges, f.isDiscarded)
			for _, r := range fn.Ranges {
				if r.End < r.Start || r.End > f.codeAt(r.Start).End {
					c.Fail(data.Errorf(offset, ErrMalformed, "the blocks at %#x run past the end of the code", r.Start))
				}
			}
			if c.Err() == nil && !yield(exportBlockMap(fn), nil) {
				return
			}
		}
		if c.Err() != nil {
			yield(nil, c.Err())
		}
	}
}

// isDiscarded reports whether a range has an address that linkers give to code that is gone.
func (f *File) isDiscarded(r blockmap.Range) bool { return r.Start == 0 || f.codeAt(r.Start) == nil }

func exportBlockMap(fn blockmap.Function) *BlockMap {
	m := &BlockMap{Version: fn.Version}
	for _, r := range fn.Ranges {
		blocks := make([]Block, len(r.Blocks))
		for i, b := range r.Blocks {
			blocks[i] = Block{
				Addr:         b.Addr,
				Size:         b.Size,
				ID:           b.ID,
				IsLandingPad: b.Flags&blockmap.IsLandingPad != 0,
				FallsThrough: b.Flags&blockmap.FallsThrough != 0,
			}
		}
		m.Ranges = append(m.Ranges, BlockRange{Span: Span{r.Start, r.End}, Blocks: blocks})
	}
	return m
}
