package probes

import (
	"bytes"
	"debug/dwarf"
	"fmt"
	"math"
	"strings"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/profraw/correlate/internal/objfile"
	"github.com/pgokit/pgokit/profraw/internal/wire"
)

// With -profile-correlate=debug-info, the compiler describes a function's counters as
// a static variable of that function, and says the rest in annotations:
//
//	DW_TAG_variable "__profc_main", with a DW_AT_location
//	  DW_TAG_LLVM_annotation "Function Name" = "main"
//	  DW_TAG_LLVM_annotation "CFG Hash" = 1063705162469825436
//	  DW_TAG_LLVM_annotation "Num Counters" = 2
//
// From LLVM 23 on, an MC/DC bitmap is a second such variable.
const (
	countersPrefix = "__profc_"
	bitmapPrefix   = "__profbm_"

	nameAnnotation        = "Function Name"
	hashAnnotation        = "CFG Hash"
	numCountersAnnotation = "Num Counters"
	numBitsAnnotation     = "Num BitmapBits"
)

// The constants of DWARF that package dwarf lacks.
const (
	tagAnnotation  dwarf.Tag  = 0x6000 // DW_TAG_LLVM_annotation
	attrGNUDwoName dwarf.Attr = 0x2130

	opAddr       = 0x03
	opPlusUconst = 0x23
	opAddrx      = 0xa1
)

// FromDWARF returns the probes of the objects built with -profile-correlate=debug-info.
// It also reports whether it met a unit that is split off into another file.
func FromDWARF(f *objfile.File, maxSize int64) (probes []Probe, isSplit bool, err error) {
	if !f.Has(".debug_info") {
		return nil, false, nil
	}
	w := &walker{file: f, namesLimit: limit.Or(maxSize, wire.DefaultNamesLimit)}
	if err := w.load(maxSize); err != nil {
		return nil, false, err
	}
	err = w.walk()
	return w.probes, w.isSplit, err
}

// A walker reads all entries of a file's debug information.
type walker struct {
	file       *objfile.File
	entries    *dwarf.Reader
	addresses  []byte // .debug_addr
	namesLimit int64

	addressBase int64               // where the current unit's addresses begin
	unitStart   int                 // the index of its first probe
	bitmaps     map[string]variable // its bitmaps, by their functions' names

	probes    []Probe
	namesSize int64
	isSplit   bool
}

// load reads the sections that package dwarf needs to decode any entry.
func (w *walker) load(maxSize int64) error {
	dwarf5 := []string{".debug_addr", ".debug_line_str", ".debug_str_offsets", ".debug_rnglists"}
	sections := make(map[string][]byte)
	for _, name := range append([]string{".debug_abbrev", ".debug_info", ".debug_str"}, dwarf5...) {
		content, err := w.file.Read(name, maxSize)
		if err != nil {
			return err
		}
		sections[name] = content
	}
	clearHeader(sections[".debug_str_offsets"])
	info := w.appendEmptyUnit(sections[".debug_info"])
	data, err := dwarf.New(sections[".debug_abbrev"], nil, nil, info, nil, nil, nil, sections[".debug_str"])
	for _, name := range dwarf5 {
		if err == nil {
			err = data.AddSection(name, sections[name])
		}
	}
	if err != nil {
		return objfile.Malformed("DWARF", err)
	}
	w.entries = data.Reader()
	w.addresses = sections[".debug_addr"]
	return nil
}

// clearHeader zeroes the header that begins a table of string offsets. Package dwarf
// takes it for offsets until it has found a unit's base, and fails if they lead nowhere.
func clearHeader(offsets []byte) {
	size := 8
	if bytes.HasPrefix(offsets, []byte("\xff\xff\xff\xff")) { // 64-bit DWARF
		size = 16
	}
	clear(offsets[:min(size, len(offsets))])
}

// appendEmptyUnit ends the section with a unit that has no entries. Package dwarf skips
// a unit without decoding it only if another follows.
func (w *walker) appendEmptyUnit(info []byte) []byte {
	const length, version = 7, 4
	order := w.file.Order
	info = order.Append(info, 4, length)
	info = order.Append(info, 2, version)
	info = order.Append(info, 4, 0) // the offset of its abbreviations
	return append(info, byte(w.file.PointerSize))
}

// next returns the next entry, or nil at the end.
func (w *walker) next() (*dwarf.Entry, error) {
	entry, err := w.entries.Next()
	if err != nil {
		return nil, objfile.Malformed("DWARF", err)
	}
	return entry, nil
}

func (w *walker) walk() error {
	for {
		entry, err := w.next()
		if entry == nil {
			w.endUnit()
			return err
		}
		switch entry.Tag {
		case dwarf.TagCompileUnit, dwarf.TagSkeletonUnit:
			w.endUnit()
			w.addressBase, _ = entry.Val(dwarf.AttrAddrBase).(int64)
			isGNUSplit := entry.Tag == dwarf.TagCompileUnit && entry.Val(attrGNUDwoName) != nil
			w.isSplit = w.isSplit || isGNUSplit || entry.Tag == dwarf.TagSkeletonUnit
			if isGNUSplit {
				w.entries.SkipChildren() // they have forms that package dwarf does not know
			}
		case dwarf.TagVariable:
			if err := w.readVariable(entry); err != nil {
				return err
			}
		}
	}
}

// endUnit gives the probes of the current unit their bitmaps.
func (w *walker) endUnit() {
	for i := w.unitStart; i < len(w.probes); i++ {
		p := &w.probes[i]
		if bitmap, ok := w.bitmaps[p.Name]; ok {
			p.BitmapAddress = bitmap.address
			p.BitmapSize = uint32((bitmap.numbers[numBitsAnnotation] + 7) / 8)
		}
	}
	w.unitStart = len(w.probes)
	w.bitmaps = nil
}

// A variable is the counters or the bitmap of a function.
type variable struct {
	address  uint64
	function string
	numbers  map[string]uint64 // the other annotations
}

// hasCount reports whether an annotation is there, and fit for a record.
func (v *variable) hasCount(annotation string) bool {
	n := v.numbers[annotation]
	return 0 < n && n <= math.MaxUint32
}

func (w *walker) readVariable(entry *dwarf.Entry) error {
	name, _ := entry.Val(dwarf.AttrName).(string)
	isBitmap := strings.HasPrefix(name, bitmapPrefix)
	if !entry.Children || !isBitmap && !strings.HasPrefix(name, countersPrefix) {
		return nil
	}
	v, err := w.readAnnotations()
	if err != nil {
		return err
	}
	// The variable of a discarded function has no location, or one outside the section.
	expression, _ := entry.Val(dwarf.AttrLocation).([]byte)
	if len(expression) == 0 {
		return nil
	}
	address, hasAddress := w.evaluate(expression)
	_, hasHash := v.numbers[hashAnnotation]
	isComplete := hasHash && v.hasCount(numCountersAnnotation)
	section := w.file.Counters
	if isBitmap {
		isComplete = v.hasCount(numBitsAnnotation)
		section = w.file.Bitmap
	}
	if !hasAddress || !isComplete || v.function == "" {
		return fmt.Errorf("%w: DWARF: the location or the annotations of variable %q cannot be read",
			objfile.ErrMalformed, name)
	}
	if _, isLive := section.Offset(address); !isLive {
		return nil
	}
	v.address = address
	return w.add(v, isBitmap)
}

func (w *walker) add(v variable, isBitmap bool) error {
	w.namesSize += int64(len(v.function))
	if w.namesSize > w.namesLimit {
		return namesOverLimit(w.namesLimit)
	}
	if isBitmap {
		if w.bitmaps == nil {
			w.bitmaps = make(map[string]variable)
		}
		w.bitmaps[v.function] = v
		return nil
	}
	w.probes = append(w.probes, Probe{
		Name:           v.function,
		Hash:           v.numbers[hashAnnotation],
		CounterAddress: v.address,
		NumCounters:    uint32(v.numbers[numCountersAnnotation]),
	})
	return nil
}

// readAnnotations reads the children of a variable.
func (w *walker) readAnnotations() (variable, error) {
	v := variable{numbers: make(map[string]uint64)}
	for {
		child, err := w.next()
		if child == nil || child.Tag != tagAnnotation {
			return v, err
		}
		key, _ := child.Val(dwarf.AttrName).(string)
		switch value := child.Val(dwarf.AttrConstValue).(type) {
		case string:
			if key == nameAnnotation {
				v.function = value
			}
		case int64:
			v.numbers[key] = uint64(value)
		}
	}
}

// evaluate returns the address that a location expression gives, if it is a plain one.
func (w *walker) evaluate(expression []byte) (address uint64, ok bool) {
	size := w.file.PointerSize
	c := wire.SectionCursor(expression[1:], 0, w.file.Order, "a location")
	switch expression[0] {
	case opAddr:
		address = c.Uint(size, "an address")
	case opAddrx:
		table := wire.SectionCursor(w.addresses, 0, w.file.Order, ".debug_addr")
		table.Bytes(uint64(w.addressBase), "other units' addresses")
		table.Array(c.Uvarint("an index"), uint64(size), "other addresses")
		address = table.Uint(size, "an address")
		c.Fail(table.Err())
	default:
		return 0, false
	}
	if bytes.HasPrefix(c.Rest(), []byte{opPlusUconst}) { // it was merged with other variables
		c.Bytes(1, "an operation")
		address += c.Uvarint("an offset")
	}
	return address, c.OK() && c.Len() == 0
}
