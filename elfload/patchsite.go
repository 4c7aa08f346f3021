package elfload

import (
	"bytes"
	"cmp"
	"debug/elf"
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/arch"
)

// A patchSite is code that may be replaced while it runs.
type patchSite struct {
	addr uint64
	// target is where a jump label jumps, or 0 if that is not known. For an
	// alternative it is the address of the replacement.
	target uint64
	kind   patchKind
	// size is 0 where a table leaves it to the instruction, until [File.measure] sets it.
	size, replacementSize uint8
}

// A patchKind says what a site may have become.
type patchKind uint8

const (
	jumpLabel    patchKind = iota // a nop, or a jump
	optionalCall                  // a call of any function, or no branch
	tailCall                      // a jump to any function, or a return
	returnSite                    // a return, or a jump to one
	redirected                    // a call or a jump as in the file, but to any target
	alternative                   // its replacement or, where it has none, anything
	traceEntry                    // an optionalCall in the nops at or before a function's start
	unknownNop                    // a jumpLabel or an optionalCall
)

func (s patchSite) end() uint64             { return s.addr + uint64(s.size) }
func (s patchSite) holds(vaddr uint64) bool { return vaddr-s.addr < uint64(s.size) }

// mayVanish reports whether the site may have become code that does not branch.
func (s patchSite) mayVanish() bool {
	return s.kind == jumpLabel || s.kind == optionalCall || s.kind == alternative
}

// sitesAt returns the sites that hold vaddr. There can be several.
func (f *File) sitesAt(vaddr uint64) []patchSite {
	p := f.patchTables()
	first, _ := slices.BinarySearchFunc(p.sites, vaddr-min(vaddr, math.MaxUint8), func(s patchSite, addr uint64) int {
		return cmp.Compare(s.addr, addr)
	})
	var sites []patchSite
	for _, site := range p.sites[first:] {
		if site.addr > vaddr {
			break
		}
		if measured := f.measure(site, vaddr); measured.holds(vaddr) {
			sites = append(sites, measured)
		}
	}
	if !p.isKernel {
		return sites
	}
	// No table lists the trampolines of static calls.
	if kind := f.kindAt(vaddr); (kind == Jump || kind == Return) && f.isPlaceholder(vaddr) {
		sites = append(sites, f.measure(patchSite{kind: tailCall, addr: vaddr}, vaddr))
	}
	if len(sites) == 0 && (p.guessJumps || p.guessCalls) {
		if site, ok := f.guessSite(p, vaddr); ok {
			sites = append(sites, site)
		}
	}
	return sites
}

// measure completes a site from the code. Of a site that has two parts, it returns
// the one at vaddr. That is left until now, so that only code that ran is decoded.
func (f *File) measure(site patchSite, vaddr uint64) patchSite {
	if site.size != 0 || site.kind == alternative {
		return site
	}
	mark := f.markAt(site.addr)
	site.size = uint8(mark.Size())
	switch {
	case site.kind == traceEntry && !isCall(mark):
		return f.nopsOfEntry(site.addr, vaddr)
	case site.kind == traceEntry:
		site.kind = optionalCall
	case site.kind == optionalCall && !isCall(mark) && mark.Kind() != arch.Plain:
		site.kind = tailCall
	}
	return site
}

// nopsOfEntry returns the nops that begin at start as a site. If they run into a
// function, it returns the part before or in it, whichever has vaddr.
func (f *File) nopsOfEntry(start, vaddr uint64) patchSite {
	// Linux takes what its call needs, and a jump label may follow at once.
	const x86CallSize, arm64CallSize = 5, 8
	enough := uint64(math.MaxUint8 - arch.MaxInstSize)
	if f.patchTables().isKernel {
		enough = x86CallSize
		if f.Machine() == elf.EM_AARCH64 {
			enough = arm64CallSize
		}
	}
	end := start
	isInside := f.IsEntry(start)
	for {
		if end > start && f.IsEntry(end) {
			if vaddr < end {
				break
			}
			start = end
			isInside = true
		}
		size := f.markAt(end).Size()
		if end == start && f.isLandingPad(end) {
			start += size
			isInside = true
		} else if !f.isNop(end) || isInside && end-start >= enough || end-start+size > math.MaxUint8 {
			break
		}
		end += size
	}
	return patchSite{kind: optionalCall, addr: start, size: uint8(end - start)}
}

func (f *File) isNop(vaddr uint64) bool { return f.effectAt(vaddr).Op == arch.Nop }

// isLandingPad reports whether the instruction at vaddr is "endbr64" or "bti c".
func (f *File) isLandingPad(vaddr uint64) bool {
	code := f.instBytes(vaddr)
	return bytes.Equal(code, []byte{0xf3, 0x0f, 0x1e, 0xfa}) || bytes.Equal(code, []byte{0x5f, 0x24, 0x03, 0xd5})
}

// guessSite returns what the instruction that holds vaddr may be, in a kernel that lacks tables.
func (f *File) guessSite(p *patches, vaddr uint64) (patchSite, bool) {
	i, ok := f.instHolding(vaddr)
	if !ok {
		return patchSite{}, false
	}
	site := patchSite{addr: i.Addr, size: uint8(i.Size)}
	switch {
	case i.Kind == Call && f.isPlaceholder(i.Target):
		site.kind = optionalCall
	case i.Kind == Call:
		site.kind = redirected
	case isDirectJump(i) && f.IsEntry(i.Target):
		site.kind = tailCall
	case i.Kind == Jump:
		site.kind = jumpLabel
		return site, p.guessJumps
	default:
		site.kind = unknownNop
		return site, f.isNop(i.Addr) && !f.isPadding(i.Addr)
	}
	return site, p.guessCalls
}

// isPlaceholder reports whether the calls of the function at vaddr are made to be patched.
func (f *File) isPlaceholder(vaddr uint64) bool {
	for sym := range f.SymbolsIn(vaddr, vaddr+1) {
		if isPlaceholderName(sym.Name) {
			return true
		}
	}
	return isPlaceholderName(f.importAt(vaddr))
}

func isPlaceholderName(name string) bool {
	const trampolinePrefix = "__SCT__" // of a static call
	return name == "__fentry__" || name == "_mcount" || strings.HasPrefix(name, trampolinePrefix)
}

// isPadding reports whether more nops begin at vaddr than neighbouring sites have.
func (f *File) isPadding(vaddr uint64) bool {
	const maxSiteNops = 16
	for range maxSiteNops + 1 {
		if !f.isNop(vaddr) {
			return false
		}
		vaddr += f.markAt(vaddr).Size()
	}
	return true
}

// instHolding returns the instruction that has a byte at vaddr.
func (f *File) instHolding(vaddr uint64) (Inst, bool) {
	for back := range min(uint64(f.binary.Arch.MaxInstSize), vaddr) {
		if i, ok := f.InstAt(vaddr - back); ok {
			return i, back < uint64(i.Size)
		}
	}
	return Inst{}, false
}

// instBytes returns the bytes of the instruction that begins at vaddr, if any.
func (f *File) instBytes(vaddr uint64) []byte {
	return f.codeBytes(vaddr, vaddr+f.markAt(vaddr).Size())
}

// codeBytes returns the bytes from start to end, as far as they lie in one section of code.
func (f *File) codeBytes(start, end uint64) []byte {
	s := f.codeAt(start)
	if s == nil || end <= start {
		return nil
	}
	c := s.data.At(start - s.Start)
	code := c.AppendBytes(nil, min(end, s.End)-start)
	if !f.ok(c.Err()) {
		return nil
	}
	return code
}
