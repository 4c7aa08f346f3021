package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/pgokit/pgokit/profraw"
)

// A dump is a copy of a target's memory. It is read once from start to end, and only
// the parts that matter are kept, so it can be a pipe and of any size.
type dump struct {
	ctx    context.Context
	input  *bufio.Reader
	offset uint64 // of the next byte
	head   []byte // the first bytes, which tell a file of another kind

	constants []constant // what it holds of sections that the image has too
	warnings  []string
}

// A constant is a section that never changes, as far as a dump holds it.
type constant struct {
	section *elf.Section
	offset  int // of found, in the section
	found   []byte
}

// headSize is how much of a dump is looked at to tell its kind.
const headSize = 256

func newDump(ctx context.Context, input io.Reader) (*dump, error) {
	d := &dump{ctx: ctx, input: bufio.NewReader(input)}
	head, err := d.input.Peek(headSize)
	d.head = slices.Clone(head)
	if err == io.EOF {
		err = nil
	}
	return d, err
}

// Read reads on, until the context ends.
func (d *dump) Read(p []byte) (int, error) {
	if err := d.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := d.input.Read(p)
	d.offset += uint64(n)
	return n, err
}

// take returns size bytes from an offset that has not been passed, or fewer at the end.
func (d *dump) take(offset uint64, size int64) ([]byte, error) {
	gap := min(offset-d.offset, math.MaxInt64)
	if _, err := io.Copy(io.Discard, io.LimitReader(d, int64(gap))); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(d, size))
}

// fill gives the sections of fw that change their bytes. The dump begins at address,
// or for nil, holds just those sections.
func (d *dump) fill(fw *firmware, address *uint64) error {
	if bytes.HasPrefix(d.head, []byte(elf.ELFMAG)) && !d.beginsWithHeaderOf(fw, address) {
		return errors.New("this is an ELF file, and no dump of memory; the image comes first, and then its memory " +
			"as plain bytes")
	}
	if address == nil {
		return d.fillInOrder(fw)
	}
	return d.fillByAddress(fw, *address)
}

// beginsWithHeaderOf reports whether the dump begins where the image loads its own
// ELF header, as one that has no linker script does.
func (d *dump) beginsWithHeaderOf(fw *firmware, address *uint64) bool {
	if address == nil {
		return false
	}
	return slices.ContainsFunc(fw.file.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Off == 0 && p.Vaddr == *address
	})
}

func totalSize(sections []*profraw.Dump) (size int64) {
	for _, s := range sections {
		size += s.Size
	}
	return size
}

func (d *dump) fillInOrder(fw *firmware) error {
	sections := fw.changing()
	wanted := totalSize(sections)
	data, err := d.take(0, wanted+1)
	if err != nil {
		return err
	}
	size := int64(len(data))
	switch {
	case size == wanted:
	case size == totalSize(fw.counts()):
		d.warnings = append(d.warnings, "it has no value lists, so the profile has no targets of indirect calls")
		sections = fw.counts()
		fw.Values = profraw.Dump{}
		fw.ValueNodes = profraw.Dump{}
	case size > wanted:
		return fmt.Errorf("it is longer than the %d bytes of the image's counters and other sections that change; "+
			"say where it begins with --address, or %s", wanted, fw.whatToDump())
	default:
		return fmt.Errorf("it has %d bytes, and the image's counters and other sections that change have %d; %s",
			size, wanted, fw.whatToDump())
	}
	start, end := fw.span()
	inOrder := slices.IsSortedFunc(sections, func(a, b *profraw.Dump) int { return cmp.Compare(a.Address, b.Address) })
	if !inOrder && end-start == uint64(size) {
		d.warnings = append(d.warnings, fmt.Sprintf("it was taken to begin with the counters, but they are not first "+
			"in memory; if it is a copy of the memory, the profile is wrong: give --address=%#x", start))
	}
	for _, s := range sections {
		s.Bytes = data[:s.Size]
		data = data[s.Size:]
	}
	return nil
}

// A region is a part of the target's memory that is wanted of a dump.
type region struct {
	address uint64
	size    int64
	keep    func([]byte)
}

func (d *dump) fillByAddress(fw *firmware, base uint64) error {
	start, end := fw.span()
	if base > start {
		return fmt.Errorf("it begins at %#x, after the sections that change do; %s", base, fw.whatToDump())
	}
	regions := d.constantRegions(fw, base)
	for _, s := range fw.changing() {
		regions = append(regions, region{s.Address, s.Size, func(b []byte) { s.Bytes = b }})
	}
	slices.SortStableFunc(regions, func(a, b region) int { return cmp.Compare(a.address, b.address) })
	var previousEnd uint64
	for _, r := range regions {
		if r.address < previousEnd {
			return fmt.Errorf("the image has two sections at %#x, so no dump of memory holds both", r.address)
		}
		previousEnd = r.address + uint64(r.size)
		content, err := d.take(r.address-base, r.size)
		if err != nil {
			return err
		}
		r.keep(content)
	}
	if d.offset < end-base {
		return fmt.Errorf("it is too short: its %d bytes from %#x end at %#x; %s",
			d.offset, base, base+d.offset, fw.whatToDump())
	}
	return nil
}

// constantRegions returns the sections that tell one build from another, from base on.
func (d *dump) constantRegions(fw *firmware, base uint64) []region {
	var regions []region
	for _, name := range []string{dataSection, "__llvm_prf_names", ".note.gnu.build-id"} {
		s := fw.file.Section(name)
		if s == nil || s.Flags&elf.SHF_ALLOC == 0 || s.Type == elf.SHT_NOBITS || s.Addr+s.Size <= max(base, s.Addr) {
			continue
		}
		start := max(base, s.Addr)
		regions = append(regions, region{start, int64(s.Addr + s.Size - start), func(found []byte) {
			d.constants = append(d.constants, constant{s, int(start - s.Addr), found})
		}})
	}
	return regions
}

// explain returns a better error than err, if the dump is text.
func (d *dump) explain(err error) error {
	isBinary := func(b byte) bool { return (b < ' ' || b > '~') && b != '\t' && b != '\r' && b != '\n' }
	const leastText = 8 // fewer bytes look like text by chance
	switch {
	case len(d.head) < leastText || slices.ContainsFunc(d.head, isBinary):
		return err
	case d.head[0] == ':':
		return fmt.Errorf("it looks like Intel HEX; make plain bytes of it with 'objcopy -I ihex -O binary' (%w)", err)
	case d.head[0] == 'S' && '0' <= d.head[1] && d.head[1] <= '9':
		return fmt.Errorf("it looks like S-records; make plain bytes of it with 'objcopy -I srec -O binary' (%w)", err)
	}
	return fmt.Errorf("it looks like text, and not the plain bytes of memory (%w)", err)
}
