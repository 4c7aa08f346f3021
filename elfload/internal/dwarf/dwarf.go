// Package dwarf reads the little of DWARF 2 to 5 that a profile needs:
// functions, inlined calls and lines. Its work follows what is asked. A unit
// is skimmed when one of its addresses is first looked up, and a function's
// inlined calls and lines are decoded when one of its own is.
//
// Where producers leave room for doubt, as with ranges that overlap, the
// answers are those of llvm-symbolizer, with which profiles have to agree.
package dwarf

import (
	"sync"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/section"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// Sections are the debug sections of one file. Any may be nil.
type Sections struct {
	Info, Abbrev, Str, StrOffsets, LineStr *section.Section
	Line, Addr, Ranges, RngLists, Aranges  *section.Section
	CUIndex                                *section.Section // of a package of split units
}

// Config ties debug information to its binary.
type Config struct {
	// IsCode reports whether a function can lie there. Linkers leave the
	// ranges of discarded code in place, at addresses that are none.
	IsCode func(source.Span) bool
	// AddrSize is the number of bytes in an address of the machine.
	AddrSize uint8
	// MaxDepth bounds the nesting of entries.
	MaxDepth int
	// Split finds the rest of a skeleton unit.
	Split func(Skeleton) (*Split, error)
	// Supplement finds the file that holds entries shared with other binaries.
	Supplement func() (Sections, error)
}

// Data is the debug information of a binary. It is safe for concurrent use.
type Data struct {
	config     Config
	main       *file
	supplement lazy.Value[*file]
	listed     lazy.Value[*unitMap] // from .debug_aranges
	unlisted   lazy.Value[*unitMap] // from the other units' own ranges
	workspaces sync.Pool
}

// A file is a set of sections whose offsets refer to each other.
type file struct {
	Sections
	data     *Data
	addrSize uint8 // of the machine
	split    bool
	offsets  lazy.Value[[]uint64] // of all units
	units    lazy.Map[uint64, *unit]
	abbrevs  lazy.Map[abbrevKey, *abbrevTable]
	decls    lazy.Map[uint64, *decl]
}

// New returns the debug information in s. It reads nothing.
func New(s Sections, config Config) *Data {
	d := &Data{config: config}
	d.workspaces.New = func() any { return new(workspace) }
	d.main = d.newFile(s)
	return d
}

func (d *Data) newFile(s Sections) *file {
	return &file{Sections: s, data: d, addrSize: d.config.AddrSize}
}

func (d *Data) supplementFile() (*file, error) {
	return d.supplement.Get(func() (*file, error) {
		s, err := d.config.Supplement()
		return d.newFile(s), err
	})
}

// FuncAt returns the function that holds vaddr, the same each time, or nil.
// Of two that start at one address it is the first.
func (d *Data) FuncAt(vaddr uint64) (*source.Func, error) {
	fn, err := d.functionAt(vaddr)
	if fn == nil {
		return nil, err
	}
	return fn.describe()
}

// functionAt returns the function that [Data.FuncAt] describes, or nil.
func (d *Data) functionAt(vaddr uint64) (*function, error) {
	t, err := d.functionsAt(vaddr)
	if t == nil {
		return nil, err
	}
	p, _ := find(t.first, vaddr)
	return p.fn, nil
}

// Starts yields where each span of each function starts, in no order, and an
// error for each unit that cannot be read.
func (d *Data) Starts(yield func(uint64, error) bool) {
	for _, get := range []func() (*unitMap, error){d.listedUnits, d.unlistedUnits} {
		m, err := get()
		if err != nil {
			yield(0, err)
			return
		}
		for _, u := range m.units {
			if !u.yieldStarts(d, yield) {
				return
			}
		}
	}
}

func (u *codeUnit) yieldStarts(d *Data, yield func(uint64, error) bool) bool {
	t, err := u.functions(d)
	if err != nil {
		return yield(0, err)
	}
	for _, c := range t.first {
		if !yield(c.Start, nil) {
			return false
		}
	}
	return true
}

// Frames calls visit with each frame at vaddr, innermost first.
func (d *Data) Frames(vaddr uint64, visit func(source.Frame)) error {
	p, b, innermost, err := d.scopeAt(vaddr)
	if b == nil {
		return err
	}
	at := placeAt(b.rows[p.span], uint32(vaddr-p.fn.spans[p.span].Start))
	for i := innermost; i != noScope; {
		s := &b.scopes[i]
		frame := source.Frame{
			Func: s.decl.name, StartLine: int(s.decl.line),
			File: b.lines.fileName(at.file), Line: int(at.line), Discriminator: at.discriminator,
		}
		if p.fn.unit.root.number(atLanguage) == languageGo {
			b.completeGoFrame(&frame, s, at)
		}
		visit(frame)
		at = s.call
		i = s.parent
	}
	return nil
}

// scopeAt returns the innermost scope at vaddr, and where it is. Without one the body is nil.
func (d *Data) scopeAt(vaddr uint64) (p piece, _ *body, innermost int32, _ error) {
	t, err := d.functionsAt(vaddr)
	if t == nil {
		return p, nil, noScope, err
	}
	p, ok := find(t.last, vaddr)
	if !ok {
		return p, nil, noScope, nil
	}
	b, err := p.fn.body.Get(p.fn.readBody)
	if err != nil {
		return p, nil, noScope, err
	}
	innermost, ok = find(b.innermost, vaddr)
	if !ok {
		return p, nil, noScope, nil
	}
	return p, b, innermost, nil
}

// functionsAt returns the functions of the unit that holds vaddr, or nil.
func (d *Data) functionsAt(vaddr uint64) (*functionTable, error) {
	u, err := d.codeUnitAt(vaddr)
	if u == nil {
		return nil, err
	}
	return u.functions(d)
}
