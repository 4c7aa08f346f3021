package mmap_test

import (
	"debug/elf"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/mmap"
)

func code(offset, vaddr, size uint64) elf.ProgHeader {
	return elf.ProgHeader{
		Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X, Off: offset, Vaddr: vaddr, Filesz: size, Memsz: size,
	}
}

func data(offset, vaddr, size uint64) elf.ProgHeader {
	p := code(offset, vaddr, size)
	p.Flags = elf.PF_R
	return p
}

func imageOf(progs ...elf.ProgHeader) *mmap.Image { return must(mmap.NewImage(progs)) }

// A converter is a Translator or a Window.
type converter interface {
	Vaddr(mmap.Addr) (mmap.Vaddr, bool)
	Addr(mmap.Vaddr) (mmap.Addr, bool)
}

func checkBothWays(t *testing.T, c converter, addr mmap.Addr, vaddr mmap.Vaddr) {
	t.Helper()
	if got, ok := c.Vaddr(addr); !ok || got != vaddr {
		t.Fatalf("Vaddr(%#x) = %#x, %v, want %#x", addr, got, ok, vaddr)
	}
	if got, ok := c.Addr(vaddr); !ok || got != addr {
		t.Fatalf("Addr(%#x) = %#x, %v, want %#x", vaddr, got, ok, addr)
	}
}

// load maps the segments as a loader does.
func load(progs []elf.ProgHeader, bias, page uint64) mmap.Space {
	var space mmap.Space
	for _, p := range progs {
		start, end := p.Vaddr&-page, (p.Vaddr+p.Filesz+page-1)&-page
		m := mapping(mmap.Addr(bias+start), end-start, mmap.Offset(p.Off&-page), ro, "/app")
		if p.Flags&elf.PF_X != 0 {
			m.Perm = rx
		}
		space.Map(m)
	}
	return space
}

func TestLayouts(t *testing.T) {
	type progs = []elf.ProgHeader
	for _, tt := range []struct {
		name  string
		progs progs
		bias  int64
	}{
		{"AArch64", progs{data(0, 0, 0x13dd8), code(0x13de0, 0x143de0, 8)}, 0x700000000000 - 0x140000},
		{"non-PIE", progs{data(0, 0x200000, 0x5f0), code(0x5f0, 0x2105f0, 0x1800)}, 0},
		{"below the link address", progs{code(0x400, 0x3000010400, 0x1800)}, -0x2000000000},
		{
			"all in one file page", progs{data(0, 0, 0x100), code(0x100, 0x10100, 0x80), code(0x180, 0x20180, 0x100),
				data(0x280, 0x30280, 8)}, 0x55d0c0de0000,
		},
		{
			"segments out of order", progs{code(0x20320, 0x10320, 0x200), code(0x1000, 0x7651000, 0x1800)},
			0x55d0c0de0000,
		},
		{"top of the address space", progs{code(0xff00, 0xff00, 0x100)}, -0x10000},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, page := range []uint64{4 << 10, 16 << 10, 64 << 10} {
				checkLayout(t, tt.progs, uint64(tt.bias), page)
			}
		})
	}
}

func checkLayout(t *testing.T, progs []elf.ProgHeader, bias, page uint64) {
	t.Helper()
	space, image := load(progs, bias, page), imageOf(progs...)
	translator := must(mmap.Bind(space, mmap.File{Path: "app"}, image))
	for _, p := range progs {
		for i := range p.Filesz {
			addr := mmap.Addr(bias + p.Vaddr + i)
			vaddr := mmap.Vaddr(p.Vaddr + i)
			offset := mmap.Offset(p.Off + i)
			m, _ := space.Find(addr)
			isCode := p.Flags&elf.PF_X != 0
			check := func(call string, got, want uint64, ok bool) {
				if ok != isCode || ok && got != want {
					t.Fatalf("page %#x, address %#x: %s = %#x, %v, want %#x, %v", page, addr, call, got, ok, want,
						isCode)
				}
			}
			v, ok := image.Translate(m, addr)
			check("Translate", uint64(v), uint64(vaddr), ok)
			a, ok := image.Addr(m, vaddr)
			check("Addr", uint64(a), uint64(addr), ok)
			v, ok = image.Vaddr(offset)
			check("Vaddr", uint64(v), uint64(vaddr), ok)
			o, ok := image.Offset(vaddr)
			check("Offset", uint64(o), uint64(offset), ok)
			if isCode {
				checkBothWays(t, translator, addr, vaddr)
			}
		}
	}
}

func TestOverlappingMaps(t *testing.T) {
	const base = 0x7fac5ec0b000
	image := imageOf(data(0, 0, 0x88f00), code(0x89000, 0x89000, 0xb7f00), data(0x141000, 0x141000, 0x3c800),
		data(0x17e100, 0x17f100, 0xc000))
	var space mmap.Space
	for _, event := range []mmap.Mapping{
		mapping(0x7fac5ec0b000, 0x18f000, 0x000000, ro, "/lib.so"),
		mapping(0x7fac5ec94000, 0x0f6000, 0x089000, 0, "/lib.so"),
		mapping(0x7fac5ec94000, 0x0b8000, 0x089000, rx, "/lib.so"),
		mapping(0x7fac5ed4c000, 0x03d000, 0x141000, ro, "/lib.so"),
		mapping(0x7fac5ed8a000, 0x00d000, 0x17e000, rw, "/lib.so"),
	} {
		space.Map(event)
		translator := must(mmap.Bind(space, mmap.File{Path: "lib.so"}, image))
		for vaddr := mmap.Vaddr(0x89000); vaddr < 0x140f00; vaddr++ {
			addr := base + mmap.Addr(vaddr)
			m, _ := space.Find(addr)
			if got, _ := image.Translate(m, addr); got != vaddr || m.Base() != base {
				t.Fatalf("after %v: Translate(%v, %#x) = %#x, want %#x", event, m, addr, got, vaddr)
			}
		}
		checkBothWays(t, translator, base+0x89000, 0x89000)
		checkBothWays(t, translator, base+0x140eff, 0x140eff)
	}
}

func TestWindow(t *testing.T) {
	image := imageOf(data(0, 0, 0x600), code(0x600, 0x1600, 0x2000), data(0x2600, 0x4600, 0x100))
	for _, tt := range []struct {
		name        string
		m           mmap.Mapping
		addr        mmap.Addr
		first, last mmap.Addr // 0 if there is no window
	}{
		{"whole segment", mapping(0x11000, 0x3000, 0, rx, "/app"), 0x12000, 0x11600, 0x135ff},
		{"one piece", mapping(0x12000, 0x1000, 0x1000, rx, "/app"), 0x12000, 0x12000, 0x12fff},
		{"piece without permissions", mapping(0x12000, 0x1000, 0x1000, 0, "/app"), 0x12000, 0x12000, 0x12fff},
		{"size past the top", mapping(0x11000, math.MaxUint64, 0, rx, "/app"), 0x12000, 0x11600, 0x135ff},
		{"before the segment", mapping(0x11000, 0x3000, 0, rx, "/app"), 0x115ff, 0, 0},
		{"after the segment", mapping(0x11000, 0x3000, 0, rx, "/app"), 0x13600, 0, 0},
		{"outside the mapping", mapping(0x12000, 0x1000, 0x1000, rx, "/app"), 0x11fff, 0, 0},
		{"offset wraps", mapping(0x11000, 0x3000, math.MaxUint64, rx, "/app"), 0x12000, 0, 0},
		{"page shared with constants", mapping(0x10000, 0x1000, 0, ro, "/app"), 0x10800, 0, 0},
		{"page shared with variables", mapping(0x14000, 0x1000, 0x2000, rw, "/app"), 0x14100, 0, 0},
		{"file read as data", mapping(0x90000, 0x3000, 0, ro, "/app"), 0x91000, 0, 0},
		{"kernel", mapping(0x11000, 0x3000, 0, rx, "[kernel.kallsyms]"), 0x12000, 0, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w, ok := image.Window(tt.m, tt.addr)
			if w.First != tt.first || w.Last != tt.last || ok != (tt.last != 0) {
				t.Errorf("Window(%v, %#x) = %#x-%#x, %v, want %#x-%#x", tt.m, tt.addr, w.First, w.Last, ok, tt.first,
					tt.last)
			}
			if vaddr, ok := w.Vaddr(0); ok {
				t.Errorf("Vaddr(0) = %#x, want none", vaddr)
			}
		})
	}
}

func TestSegmentsThatShareBytes(t *testing.T) {
	image := imageOf(code(0x180, 0x2180, 0x100), code(0x100, 0x1100, 0x100), code(0x110, 0x3110, 0x10))
	for offset, want := range map[mmap.Offset]mmap.Vaddr{0x110: 0x1110, 0x1ff: 0x11ff, 0x200: 0x2200} {
		if got, _ := image.Vaddr(offset); got != want {
			t.Errorf("Vaddr(%#x) = %#x, want %#x", offset, got, want)
		}
	}
}

func TestNewImageErrors(t *testing.T) {
	for _, tt := range []struct {
		name string
		prog elf.ProgHeader
		want error
	}{
		{"only data", data(0, 0, 1), mmap.ErrNoCode},
		{"debug file", code(0, 0x1000, 0), mmap.ErrNoCode},
		{"executable stack", elf.ProgHeader{Type: elf.PT_GNU_STACK, Flags: elf.PF_X, Filesz: 1}, mmap.ErrNoCode},
		{"offset wraps", code(math.MaxUint64, 0, 2), mmap.ErrMalformed},
		{"address wraps", code(0, math.MaxUint64, 2), mmap.ErrMalformed},
	} {
		if _, err := mmap.NewImage([]elf.ProgHeader{tt.prog}); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, err, tt.want)
		}
	}
}

func TestBind(t *testing.T) {
	image, file := imageOf(code(0, 0, 0x2000)), mmap.File{Path: "app", BuildID: "\xab\xcd"}
	older := withID(mapping(0x50000, 0x2000, 0, rx, "/old/app"), "\x12\x34")
	translator := must(mmap.Bind(spaceOf(
		mapping(0x10000, 0x2000, 0, ro, "/app"), // read as data
		mapping(0x20000, 0x1000, 0, rx, "/app"),
		mapping(0x21000, 0x1000, 0x1000, ro, "/app"),
		withID(mapping(0x30000, 0x2000, 0, rx, "/renamed"), file.BuildID),
		older,
	), file, image))
	checkBothWays(t, translator, 0x21800, 0x1800)
	for addr, want := range map[mmap.Addr]bool{
		0: false, 0x10000: false, 0x22000: false, 0x31fff: true, 0x50000: false,
	} {
		if _, ok := translator.Vaddr(addr); ok != want {
			t.Errorf("Vaddr(%#x) is %v, want %v", addr, ok, want)
		}
	}

	_, err := mmap.Bind(spaceOf(older), file, image)
	if !errors.Is(err, mmap.ErrOtherBuild) || !strings.Contains(err.Error(), "abcd") ||
		!strings.Contains(err.Error(), "1234") {
		t.Errorf("with another build: got %v, want ErrOtherBuild and both ids", err)
	}
	if _, err := mmap.Bind(mmap.Space{}, file, image); !errors.Is(err, mmap.ErrNotMapped) {
		t.Errorf("with an empty space: got %v, want ErrNotMapped", err)
	}
	if _, ok := new(mmap.Translator).Vaddr(0); ok {
		t.Error("the zero Translator translates 0")
	}
}
