package match

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/mmap"
)

// This file places the kernel. Its mapping gives the runtime address of one symbol,
// but may not say which, or may have been rewritten by another tool than perf. So
// the samples are counted under each symbol that it can be, and the code decides.

// An anchor is a symbol that the kernel's mapping may give the address of.
type anchor struct {
	symbol string
	// credit is how much the mapping itself speaks for it.
	credit int
	// layout is set instead for a module: the number of one of its layouts, from 1, or
	// else commonLayout.
	layout int
}

// The parts of an anchor's credit.
const (
	creditPossible = 1
	creditNamed    = 1 // The mapping has its name.
	creditAligned  = 1 // It moves the kernel by a step that KASLR takes.
	creditUnedited = 2 // The mapping has its name and an offset, as perf writes them.
)

const kernelName = "[kernel.kallsyms]"

// AsKernel gives perf's name to a mapping of the kernel that has the path of its image instead.
func AsKernel(m mmap.Mapping) mmap.Mapping {
	if strings.HasPrefix(m.BaseName(), "vmlinu") {
		m.Path = kernelName
	}
	return m
}

// A kernelPlacement is where the kernel's code lies if an anchor is right.
type kernelPlacement struct {
	anchor anchor
	code   mmap.Window
	delta  uint64 // as in a Window
}

// placeKernel returns the different placements that a mapping allows, the likeliest first.
func (b *Binary) placeKernel(m mmap.Mapping) ([]kernelPlacement, error) {
	named := m.Path[len(kernelName):]
	symbols := []string{"_text", "_stext"}
	if named != "" {
		symbols = slices.Insert(symbols, 0, named)
	}
	var placements []kernelPlacement
	var firstErr error
	for _, symbol := range symbols {
		p, err := b.placeKernelBy(symbol, m)
		if err != nil && symbol == named {
			return nil, err
		}
		firstErr = cmp.Or(firstErr, err)
		isKnown := slices.ContainsFunc(placements, func(known kernelPlacement) bool { return known.delta == p.delta })
		if err == nil && !isKnown {
			placements = append(placements, p)
		}
	}
	if len(placements) == 0 {
		return nil, firstErr
	}
	slices.SortStableFunc(placements, func(a, b kernelPlacement) int { return b.anchor.credit - a.anchor.credit })
	return placements, nil
}

func (b *Binary) placeKernelBy(symbol string, m mmap.Mapping) (kernelPlacement, error) {
	renamed := m
	renamed.Path = kernelName + symbol
	code, err := b.image.PlaceKernel(renamed, func(name string) (uint64, bool) {
		sym, ok := b.File.Symbol(name)
		return sym.Addr, ok
	})
	if err != nil {
		return kernelPlacement{}, fmt.Errorf("placing the kernel %s: %w", b.File.Name(), err)
	}
	vaddr, _ := code.Vaddr(code.First)
	p := kernelPlacement{anchor{symbol: symbol, credit: creditPossible}, code, uint64(vaddr) - uint64(code.First)}

	step := uint64(arch.KernelAlign)
	if !arch.IsKernel(uint64(code.First)) {
		step = pageSizes[0] // A tool that hides addresses keeps only their place in a page.
	}
	if p.delta%step == 0 {
		p.anchor.credit += creditAligned
	}
	if renamed == m {
		p.anchor.credit += creditNamed
	}
	if renamed == m && m.Offset != 0 {
		p.anchor.credit += creditUnedited
	}
	return p, nil
}

// kernelWindow narrows the window of the kernel's whole mapping to that around addr.
// It has a rival for each further placement. All reach as far as any has code, so
// that all are judged by the same samples.
func (m *Matcher) kernelWindow(p placement, addr mmap.Addr, w Window) Window {
	b := p.candidate.Binary
	placements, err := b.placeKernel(p.mapping)
	if err != nil {
		m.placeErrs[b] = cmp.Or(m.placeErrs[b], err)
		return w
	}
	first, last := placements[0].code.First, placements[0].code.Last
	for _, placed := range placements {
		first = min(first, placed.code.First)
		last = max(last, placed.code.Last)
	}
	w.narrow(uint64(addr), uint64(first), uint64(last))
	if addr < first || addr > last {
		return w
	}
	var rival *Window
	for _, placed := range slices.Backward(placements) {
		candidate := *p.candidate
		candidate.anchor = placed.anchor
		w.Candidate = m.intern(candidate)
		w.Delta = placed.delta
		w.Rival = rival
		rival = new(w)
	}
	return w
}

const (
	// maxFalseReturns is the share of a kernel's return addresses that may follow no
	// call. It patches many of its calls, and an interrupted address is on the stack too.
	maxFalseReturns = 0.75
	// maxFalseShare is the same for branch sources and sampled addresses.
	maxFalseShare = 1.0 / mismatchTolerance
	// clearLead is how much less misfit a placement needs, to win over one with more credit.
	clearLead = 0.25
)

// kernelMisfit returns the worst finding about a placement, and how much of it is
// false, as a share of what is tolerated.
func (e Evidence) kernelMisfit() (finding, float64) {
	worst := finding{e.Sources, falseSources}
	if e.Sources.All == 0 {
		worst = finding{e.Distinct, "different " + falseAddresses}
	}
	misfit := worst.falseShare() / maxFalseShare
	if ofReturns := e.Returns.falseShare() / maxFalseReturns; ofReturns > misfit {
		return finding{e.Returns, falseReturns}, ofReturns
	}
	return worst, misfit
}

// keepOnePlacement rejects all placements of a kernel but the best, which must fit the code.
func (j Judge) keepOnePlacement(cases []*Case) {
	if len(cases) == 0 {
		return
	}
	misfit := func(c *Case) float64 {
		_, share := c.kernelMisfit()
		return share
	}
	least := misfit(slices.MinFunc(cases, func(a, b *Case) int { return cmp.Compare(misfit(a), misfit(b)) }))
	contenders := slices.DeleteFunc(slices.Clone(cases), func(c *Case) bool { return misfit(c) > least+clearLead })
	slices.SortStableFunc(contenders, func(a, b *Case) int { return b.anchor.credit - a.anchor.credit })
	best := contenders[0]
	hasEqual := slices.ContainsFunc(contenders, func(c *Case) bool {
		return c.anchor.credit == best.anchor.credit && c.anchor != best.anchor
	})
	for _, c := range cases {
		if c.anchor != best.anchor {
			c.Status = Rejected
		} else {
			j.judgePlacement(c, hasEqual)
		}
	}
}

func (j Judge) judgePlacement(c *Case, hasEqual bool) {
	found, misfit := c.kernelMisfit()
	placed := fmt.Sprintf("with the kernel of %s placed by %s", j.Recording, c.anchor.symbol)
	hasEvidence := c.Sources.All > 0 || c.Returns.All > 0 || c.Binary.addressesTell()
	switch {
	case j.AllowMismatch:
	case misfit > 1:
		c.Status = Mismatched
		c.Why = fmt.Sprintf("%s, %v", placed, found)
	case hasEqual:
		c.Status = Mismatched
		c.Why = fmt.Sprintf("the kernel's mapping in %s may begin at _text or at _stext, "+
			"and too few branches or call stacks (perf record -g) were recorded to tell", j.Recording)
	case !hasEvidence && (c.anchor.credit <= creditPossible+creditNamed+creditAligned || !j.hasOwnID(c.Candidate)):
		c.Notes = append(c.Notes, placed+", there are neither branches nor call stacks to check that against its code")
	}
}
