package profraw

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
)

// A FaultKind is a class of mistakes in a file. More may be added.
type FaultKind int

// The kinds of faults.
const (
	// Unreadable is damage that no usual mistake explains, a file that was cut
	// short, or an unknown version. What follows it cannot be checked.
	Unreadable FaultKind = iota

	// UnalignedSection means that the header states too little padding, and
	// the file agrees: names that follow the bitmap at once, say. LLVM reads
	// such a file, though compiler-rt would never write it.
	UnalignedSection

	// MisstatedPadding means that the header states other padding after the
	// bitmap than the file has.
	MisstatedPadding

	// MissingPadding means that names, binary ids or a whole profile lack the
	// padding that their size implies.
	MissingPadding

	// MissingValueData means that functions declare value sites and no value
	// data follows, as from __llvm_profile_write_buffer. Repair leaves the
	// sites empty.
	MissingValueData

	// OverwrittenCounter means that a function has counters over [MaxCounter].
	// The file can be read, but not merged.
	OverwrittenCounter
)

// String returns the kind's name, such as "missing padding".
func (k FaultKind) String() string {
	return enumName(k, "unreadable", "unaligned section", "misstated padding",
		"missing padding", "missing value data", "overwritten counter")
}

// Repairable reports whether [ReadOptions.Repair] mends faults of this kind.
func (k FaultKind) Repairable() bool { return UnalignedSection <= k && k <= MissingValueData }

// A Fault is one mistake in a file. It is plain data.
type Fault struct {
	_ [0]func()

	Kind   FaultKind
	Offset int64  // in the file
	Detail string // for people
}

// String returns the offset, the kind and the detail, on one line.
func (f Fault) String() string {
	return fmt.Sprintf("offset %d: %v: %s", f.Offset, f.Kind, f.Detail)
}

// A Report is what [Check] found. It is plain data.
type Report struct {
	_ [0]func()

	Layouts []Layout // one for each profile whose header could be read
	Faults  []Fault  // by offset; none in a sound file
}

// A Layout says where the sections of one profile lie. It is plain data.
type Layout struct {
	_ [0]func()

	Version     int
	Flags       Flags
	PointerSize int
	BigEndian   bool

	// Extents has each section of the version, empty ones too, in the file's
	// order. It stops early if the file does.
	Extents []Extent
}

// An Extent is where one section lies. It is comparable.
type Extent struct {
	_ struct{}

	Section Section
	Offset  int64 // in the file
	Size    int64
	Padding int64 // bytes between it and the next section, or profile
}

// Check reads a raw profile up to the end of r, or to an [Unreadable] fault, and
// reports its layout and its faults. Bad input is not an error: only a failure
// of r is. It ignores opts.Repair.
func Check(r io.Reader, opts *ReadOptions) (*Report, error) {
	d := NewDecoder(opts)
	d.input.Reset(r)
	report := new(Report)
	for more := true; more; {
		more = d.checkNext(report) && d.input.Arrived() > 0
	}
	if err := d.input.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(report.Faults, func(a, b Fault) int { return cmp.Compare(a.Offset, b.Offset) })
	return report, nil
}

// checkNext adds the next profile to a report, and returns whether it was readable.
func (d *Decoder) checkNext(report *Report) bool {
	img, p, err := d.next(&d.input, len(report.Layouts))
	if unknown := img.checkFlags(); unknown != nil {
		img.faults = nil // which may be another layout
		err = unknown
	}
	var damage *FormatError
	if err != nil {
		damage = img.formatError(err)
	} else {
		img.checkCounters(p)
		damage = img.leave(&d.input)
	}
	if layout := img.layout(); len(layout.Extents) > 0 {
		report.Layouts = append(report.Layouts, layout)
	}
	report.Faults = append(report.Faults, img.faults...)
	if damage != nil {
		fault := Fault{Kind: Unreadable, Offset: damage.Offset, Detail: damage.Err.Error()}
		report.Faults = append(report.Faults, fault)
	}
	return damage == nil
}

func (img *image) layout() Layout {
	l := Layout{Version: img.version, Flags: img.flags, PointerSize: img.pointerSize, BigEndian: bool(img.order)}
	for s := range numSections {
		if p := img.parts[s]; p.data != nil {
			extent := Extent{
				Section: s,
				Offset:  img.start + int64(p.offset),
				Size:    int64(len(p.data)),
				Padding: int64(len(p.padding)),
			}
			if s == ValuesSection {
				extent.Padding = img.zeros
			}
			l.Extents = append(l.Extents, extent)
		}
	}
	return l
}

// checkCounters adds a fault for each function with overwritten counters.
func (img *image) checkCounters(p *Profile) {
	start := img.parts[CountersSection].offset
	check := func(owner string, offset int, counters []uint64, overwritten func(uint64) bool) {
		if i := slices.IndexFunc(counters, overwritten); i >= 0 {
			img.faultf(OverwrittenCounter, offset+8*i,
				"counter %d of %s is %#x, more than any run can count", i, owner, counters[i])
		}
	}
	if p.Uncorrelated != nil {
		check("the section", start, p.Uncorrelated.Counters, func(n uint64) bool {
			mayBeTimestamp := p.Flags&Temporal != 0 && n == math.MaxUint64
			return n > MaxCounter && !mayBeTimestamp
		})
	}
	for i, r := range img.records() {
		fn := &p.Functions[i]
		offset := start + int(r.counters.offset) + img.timestampSize()
		check(fmt.Sprintf("%q", fn.Name), offset, fn.Counters, func(n uint64) bool { return n > MaxCounter })
	}
}
