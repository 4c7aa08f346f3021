package dwarf

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// The tags that matter.
const (
	tagInlinedSubroutine = 0x1d
	tagSubprogram        = 0x2e
)

// maxAttrs is far more attributes than there are. An attribute can take no
// bytes, so without a bound a small entry could cost any time.
const maxAttrs = 256

// An abbrev is the shape of an entry.
type abbrev struct {
	code, tag uint64
	children  bool
	hasCode   bool // it has addresses
	attrs     []attrSpec

	// To skip an entry: each value of no fixed size, and then tail bytes.
	skips []skipStep
	tail  uint16
}

type attrSpec struct {
	attr     attr
	form     form
	constant int64 // of formImplicitConst
}

type skipStep struct {
	before uint16 // bytes of fixed-size values
	form   form
}

type abbrevKey struct {
	format
	offset uint64
}

type abbrevTable struct {
	dense  []*abbrev // codes from 1 on, as producers number them
	sparse map[uint64]*abbrev
}

func (t *abbrevTable) lookup(code uint64) *abbrev {
	if code-1 < uint64(len(t.dense)) {
		return t.dense[code-1]
	}
	return t.sparse[code]
}

func (f *file) abbrevTable(key abbrevKey) (*abbrevTable, error) {
	return f.abbrevs.Get(key, func() (*abbrevTable, error) {
		t := &abbrevTable{sparse: map[uint64]*abbrev{}}
		c := f.Abbrev.At(key.offset)
		var scratch abbrev
		for scratch.read(&c, key.format) {
			a := scratch.clone()
			if a.code == uint64(len(t.dense))+1 {
				t.dense = append(t.dense, a)
			} else {
				t.sparse[a.code] = a
			}
		}
		return t, c.Err()
	})
}

// findAbbrev reads one abbreviation without keeping its table.
func (f *file) findAbbrev(key abbrevKey, code uint64) (*abbrev, error) {
	c := f.Abbrev.At(key.offset)
	a := new(abbrev)
	for a.read(&c, key.format) {
		if a.code == code {
			return a, nil
		}
	}
	c.Failf(section.ErrMalformed, "the table at %#x has no abbreviation %d", key.offset, code)
	return nil, c.Err()
}

// clone returns a copy that shares nothing with a.
func (a *abbrev) clone() *abbrev {
	b := *a
	b.attrs = slices.Clone(a.attrs)
	b.skips = slices.Clone(a.skips)
	return &b
}

// read overwrites a with the next abbreviation, and reports whether there was one.
func (a *abbrev) read(c *section.Cursor, f format) bool {
	if c.Left() == 0 {
		return false
	}
	*a = abbrev{code: c.ULEB(), attrs: a.attrs[:0], skips: a.skips[:0]}
	if a.code == 0 {
		return false
	}
	a.tag = c.ULEB()
	a.children = c.U8() != 0
	for len(a.attrs) < maxAttrs {
		name := c.ULEB()
		form := readForm(c)
		if name == 0 && form == 0 {
			return c.Err() == nil
		}
		spec := attrSpec{attr: attrOf(name), form: form}
		if form == formImplicitConst {
			spec.constant = c.SLEB()
		}
		a.attrs = append(a.attrs, spec)
		a.hasCode = a.hasCode || spec.attr == atHighPC || spec.attr == atRanges
		if size, ok := f.fixedSize(form); ok {
			a.tail += uint16(size)
		} else {
			a.skips = append(a.skips, skipStep{a.tail, form})
			a.tail = 0
		}
	}
	c.Failf(section.ErrMalformed, "an abbreviation has %d attributes or more", maxAttrs)
	return false
}
