package elfload

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// patches are what a binary's tables say of the code that is patched while it runs.
type patches struct {
	sites    []patchSite // by address
	isKernel bool

	// Where a kernel's tables are missing or not understood, any nop or jump may be
	// a jump label, and any nop, call or tail call may be a static call.
	guessJumps, guessCalls bool

	// hasCallThunks says that a call may enter its function through the padding before it.
	hasCallThunks bool
	// entryCode is where interrupts enter a kernel. It is empty if that is not known.
	entryCode []Span
}

// A patchTable is a kind of table that lists patch sites.
type patchTable struct {
	// Linux links some tables into other sections, and marks their bounds with symbols.
	section, start, stop string
	// layouts are those that the table has had. Nothing in a file says which it has.
	layouts []patchLayout
}

// A patchLayout is the form of a table's entries.
type patchLayout struct {
	entrySize uint64
	site      func(*patchEntry) patchSite
}

var (
	jumpLabelTable = patchTable{"__jump_table", "__start___jump_table", "__stop___jump_table", []patchLayout{
		{16, func(e *patchEntry) patchSite {
			return patchSite{kind: jumpLabel, addr: e.relative32(0), target: e.relative32(4)}
		}},
		{24, func(e *patchEntry) patchSite {
			return patchSite{kind: jumpLabel, addr: e.pointer(0), target: e.pointer(8)}
		}},
	}}
	staticCallTable = patchTable{
		".static_call_sites", "__start_static_call_sites", "__stop_static_call_sites",
		[]patchLayout{offsetLayout(8, optionalCall)},
	}
	retpolineTable = patchTable{
		".retpoline_sites", "__retpoline_sites", "__retpoline_sites_end",
		[]patchLayout{offsetLayout(4, redirected)},
	}
	cfiTable = patchTable{".cfi_sites", "__cfi_sites", "__cfi_sites_end", []patchLayout{
		{4, func(e *patchEntry) patchSite {
			return patchSite{kind: alternative, addr: e.relative32(0), size: cfiPreambleSize}
		}},
	}}
	callThunkTable = patchTable{section: ".call_sites", start: "__call_sites", stop: "__call_sites_end"}

	otherKernelTables = []patchTable{
		{".return_sites", "__return_sites", "__return_sites_end", []patchLayout{offsetLayout(4, returnSite)}},
		{".parainstructions", "__parainstructions", "__parainstructions_end",
			[]patchLayout{pointerLayout(16, optionalCall)}},
		// The first layout is AArch64's. x86-64 has had all three.
		{".altinstructions", "__alt_instructions", "__alt_instructions_end",
			[]patchLayout{alternativeLayout(12, 10), alternativeLayout(13, 10), alternativeLayout(14, 12)}},
	}

	// tracingTables are those that compilers make, for any binary.
	tracingTables = []patchTable{
		{"__mcount_loc", "__start_mcount_loc", "__stop_mcount_loc", []patchLayout{pointerLayout(8, traceEntry)}},
		{section: "__patchable_function_entries", layouts: []patchLayout{pointerLayout(8, traceEntry)}},
		{section: "xray_instr_map", layouts: []patchLayout{{32, xraySled}}},
	}
)

// The sizes of what Linux on x86-64 rewrites for control-flow integrity: the code before
// a function, and the check before an indirect call.
const (
	cfiPreambleSize = 16
	cfiCheckSize    = 14
)

// offsetLayout is for entries that begin with the distance to their site.
func offsetLayout(entrySize uint64, kind patchKind) patchLayout {
	return patchLayout{entrySize, func(e *patchEntry) patchSite { return patchSite{kind: kind, addr: e.relative32(0)} }}
}

// pointerLayout is for entries that begin with the address of their site.
func pointerLayout(entrySize uint64, kind patchKind) patchLayout {
	return patchLayout{entrySize, func(e *patchEntry) patchSite { return patchSite{kind: kind, addr: e.pointer(0)} }}
}

// alternativeLayout is for entries that begin with the distances to a site and to its
// replacement, and have the sizes of the two at an offset.
func alternativeLayout(entrySize uint64, sizesAt int) patchLayout {
	return patchLayout{entrySize, func(e *patchEntry) patchSite {
		site := patchSite{kind: alternative, addr: e.relative32(0), size: e.bytes[sizesAt]}
		site.replacementSize = e.bytes[sizesAt+1]
		if site.replacementSize > 0 {
			site.target = e.relative32(4)
		}
		return site
	}}
}

// xraySled reads an entry of the map of LLVM's XRay.
func xraySled(e *patchEntry) patchSite {
	const (
		kindAt, versionAt             = 16, 18
		firstRelativeVersion          = 2
		exit, customEvent, typedEvent = 1, 4, 5
		x86SledSize, arm64SledSize    = 11, 32
	)
	addr := e.vaddr + binary.LittleEndian.Uint64(e.bytes)
	if e.bytes[versionAt] < firstRelativeVersion {
		addr = e.pointer(0)
	}
	switch kind := e.bytes[kindAt]; {
	case kind == customEvent || kind == typedEvent: // The jump over its call becomes a nop.
		return patchSite{kind: jumpLabel, addr: addr}
	case e.file.Machine() == elf.EM_AARCH64:
		return patchSite{kind: optionalCall, addr: addr, size: arm64SledSize}
	case kind == exit:
		return patchSite{kind: tailCall, addr: addr, size: x86SledSize}
	}
	return patchSite{kind: optionalCall, addr: addr, size: x86SledSize}
}

// A patchEntry is an entry of a table, while it is read.
type patchEntry struct {
	file  *File
	vaddr uint64
	bytes []byte
	err   error // the first that was met
}

// relative32 returns the address to which the distance at an offset leads.
func (e *patchEntry) relative32(offset uint64) uint64 {
	return e.vaddr + offset + uint64(int32(binary.LittleEndian.Uint32(e.bytes[offset:])))
}

// pointer returns the address at an offset.
func (e *patchEntry) pointer(offset uint64) uint64 {
	value := binary.LittleEndian.Uint64(e.bytes[offset:])
	if value == 0 && e.err == nil { // It may be left to a relocation.
		value, _, e.err = e.file.binary.Number(e.vaddr+offset, uint8(e.file.binary.Arch.PointerSize))
	}
	return value
}

// noPatches stands in for those that could not be read.
var noPatches = new(patches)

func (f *File) patchTables() *patches {
	p, err := f.branches.patches.Get(func() (*patches, error) {
		r := patchReader{file: f}
		p := r.read()
		return p, r.err
	})
	if !f.ok(err) {
		return noPatches
	}
	return p
}

// A patchReader reads the tables of one binary. It keeps the first error.
type patchReader struct {
	file       *File
	isKernel   bool
	hasUnknown bool // a table had none of its layouts
	err        error
}

func (r *patchReader) read() *patches {
	code := r.file.code
	r.isKernel = len(code) > 0 && code[len(code)-1].Start >= r.file.binary.Arch.KernelStart
	p := &patches{isKernel: r.isKernel}
	for _, table := range tracingTables {
		p.sites = append(p.sites, r.sites(table)...)
	}
	if r.isKernel {
		r.readKernel(p)
	}
	slices.SortStableFunc(p.sites, func(a, b patchSite) int { return cmp.Compare(a.addr, b.addr) })
	return p
}

func (r *patchReader) readKernel(p *patches) {
	labels := r.sites(jumpLabelTable)
	staticCalls := r.sites(staticCallTable)
	retpolines := r.sites(retpolineTable)
	preambles := r.sites(cfiTable)
	p.sites = slices.Concat(p.sites, labels, staticCalls, retpolines, preambles)
	for _, table := range otherKernelTables {
		p.sites = append(p.sites, r.sites(table)...)
	}
	if len(preambles) > 0 {
		for _, call := range retpolines {
			p.sites = append(p.sites, patchSite{kind: alternative, addr: call.addr - cfiCheckSize, size: cfiCheckSize})
		}
	}
	// These labels are in ftrace's own code, where it calls the tracer.
	for _, name := range []string{"ftrace_call", "ftrace_regs_call", "ftrace_graph_call"} {
		if addr := r.symbol(name); addr != 0 {
			p.sites = append(p.sites, patchSite{kind: optionalCall, addr: addr})
		}
	}

	p.guessJumps = r.hasUnknown || len(labels) == 0
	p.guessCalls = r.hasUnknown || len(staticCalls) == 0
	if r.file.Machine() == elf.EM_AARCH64 { // It has no table of static calls.
		p.guessCalls = p.guessCalls && p.guessJumps
	}
	if r.file.isModule() { // It keeps its tables in sections, and so has each that it needs.
		p.guessJumps = r.hasUnknown
		p.guessCalls = r.hasUnknown
	}
	_, callThunks := r.find(callThunkTable)
	p.hasCallThunks = callThunks.Size() > 0
	for _, name := range []string{"__entry_text", "__irqentry_text"} {
		if span, ok := r.between(name+"_start", name+"_end"); ok {
			p.entryCode = append(p.entryCode, span)
		}
	}
}

// between returns the span between two symbols.
func (r *patchReader) between(start, stop string) (Span, bool) {
	span := Span{r.symbol(start), r.symbol(stop)}
	return span, span.Start != 0 && span.Start < span.End
}

// symbol returns the address of a symbol, or 0.
func (r *patchReader) symbol(name string) uint64 {
	t, err := r.file.symbolTable()
	if err != nil {
		r.err = cmp.Or(r.err, err)
		return 0
	}
	found, err := t.variants(name, false)
	r.err = cmp.Or(r.err, err)
	if len(found) == 0 {
		return 0
	}
	return found[0].Addr
}

// find returns the address and the bytes of a table, or nil if the file has none.
func (r *patchReader) find(table patchTable) (uint64, *section.Section) {
	if r.isKernel && table.start != "" {
		span, ok := r.between(table.start, table.stop)
		if memory := r.file.binary.Memory(span.Start); ok && span.End-span.Start <= memory.Size() {
			data, _ := memory.Slice(0, span.End-span.Start) // in range
			return span.Start, data
		}
		r.hasUnknown = r.hasUnknown || ok
	}
	s := r.file.binary.Section(table.section)
	if s == nil {
		return 0, nil
	}
	data, err := s.Data()
	r.err = cmp.Or(r.err, err)
	return s.Addr, data
}

// sites returns the sites of a table, in the first of its layouts that fits.
func (r *patchReader) sites(table patchTable) []patchSite {
	vaddr, data := r.find(table)
	if data.Size() == 0 {
		return nil
	}
	c := data.Scan().At(0)
	entries := c.AppendBytes(nil, c.Left())
	if c.Err() != nil {
		r.err = cmp.Or(r.err, c.Err())
		return nil
	}
	for _, layout := range table.layouts {
		if sites, ok := r.decode(layout, vaddr, entries); ok {
			return sites
		}
	}
	r.hasUnknown = true
	return nil
}

// decode returns the sites of a table's entries, and whether they have the layout.
func (r *patchReader) decode(layout patchLayout, vaddr uint64, entries []byte) ([]patchSite, bool) {
	// In a wrong layout, few entries lead into code. In the right one, all do but
	// those of code that was discarded: at most one in so many.
	const strayTolerance = 10

	if uint64(len(entries))%layout.entrySize != 0 {
		return nil, false
	}
	var sites []patchSite
	strays := 0
	e := &patchEntry{file: r.file, vaddr: vaddr}
	for e.bytes = range slices.Chunk(entries, int(layout.entrySize)) {
		site := layout.site(e)
		e.vaddr += layout.entrySize
		switch {
		case site.addr == 0: // The linker has cleared it.
		case r.file.codeAt(site.addr) == nil, site.target != 0 && r.file.codeAt(site.target) == nil:
			strays++
		default:
			sites = append(sites, site)
		}
	}
	r.err = cmp.Or(r.err, e.err)
	// The tables of user code have one layout, and nothing is guessed in their place.
	return sites, !r.isKernel || strays <= len(sites)/strayTolerance
}
