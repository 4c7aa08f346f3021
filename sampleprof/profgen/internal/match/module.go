package match

import (
	"cmp"
	"debug/elf"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/pgokit/pgokit/mmap"
)

// This file places kernel modules. Perf makes up one mapping for each, when it starts,
// from the address and the size in /proc/modules. That tells less than it seems to:
//
//   - The size includes the module's data, which from Linux 6.4 on lies elsewhere. Past its
//     code, the mapping may hold anything, such as the .init.text of another module.
//   - Nothing is recorded when a module is loaded or unloaded. Another may have taken the
//     place since, so even a build id is held against the code.
//   - On AArch64 a module has several possible layouts. The samples are counted under each,
//     and under the part that all have in common, and the code decides.

// commonLayout is the [anchor.layout] of the code that is at the same place in all layouts.
const commonLayout = -1

// IsPartOfKernel reports whether a recorded file is the kernel's image, or a module.
func IsPartOfKernel(file mmap.File) bool {
	m := mmap.Mapping{Path: file.Path}
	_, isModule := m.ModuleName()
	return isModule || m.IsKernel()
}

// IsOfOtherRelease reports whether a path is where one of a kernel's own modules is installed,
// and that kernel is not of the given release. Modules from elsewhere may serve several.
func IsOfOtherRelease(path, release string) bool {
	_, rest, _ := strings.Cut(path, "/lib/modules/")
	recorded, rest, _ := strings.Cut(rest, "/")
	return strings.HasPrefix(rest, "kernel/") && release != "" && recorded != release
}

// CutModule returns a module's mapping without what lies from the start of another on.
// Their sizes make them overlap, and their order must not matter.
func CutModule(kernel mmap.Space, m mmap.Mapping) mmap.Mapping {
	if _, isModule := m.ModuleName(); !isModule || m.Start == 0 {
		return m
	}
	addr := m.Start
	if under, ok := kernel.Find(addr); ok {
		addr = under.End()
	}
	if first, last := kernel.Gap(addr); first <= last {
		addr = last + 1
	}
	next, ok := kernel.Find(addr)
	if ok && addr > m.Start && m.Contains(addr) && (next.Offset == 0 || next.IsKernel()) {
		m.Size = uint64(addr - m.Start)
	}
	return m
}

// moduleWindow narrows the window of a module's whole mapping to that around addr. It
// has a rival for each further layout that has code there.
func (m *Matcher) moduleWindow(p placement, addr mmap.Addr, w Window) Window {
	b := p.candidate.Binary
	if p.mapping.Base() == 0 || p.mapping.IsKernel() || !p.mapping.Contains(addr) {
		return w // Under kptr_restrict, all modules seem to be at 0.
	}
	type numbered struct {
		number   int
		segments []elf.ProgHeader
	}
	layouts := []numbered{{commonLayout, b.code}}
	if len(b.Module.Layouts) > 1 {
		for i, segments := range b.Module.Layouts {
			layouts = append(layouts, numbered{i + 1, segments})
		}
	}
	base := uint64(p.mapping.Base())
	var readings []Window
	for _, layout := range slices.Backward(layouts) {
		segment, ok := w.narrowToSegment(uint64(addr), base, layout.segments)
		if ok {
			candidate := *p.candidate
			candidate.anchor = anchor{layout: layout.number}
			delta := segment.Vaddr - segment.Off - base
			readings = append(readings, Window{Candidate: m.intern(candidate), Delta: delta})
		}
	}
	var rival *Window
	for _, reading := range readings {
		w.Candidate = reading.Candidate
		w.Delta = reading.Delta
		w.Rival = rival
		rival = new(w)
	}
	return w
}

// narrowToSegment returns the segment that holds addr, if a layout begins at base. It cuts
// the window to that segment, or to the gap between two.
func (w *Window) narrowToSegment(addr, base uint64, layout []elf.ProgHeader) (elf.ProgHeader, bool) {
	after := sort.Search(len(layout), func(i int) bool { return layout[i].Off > addr-base })
	var last elf.ProgHeader
	for _, segment := range layout[max(after-1, 0):min(after+1, len(layout))] {
		if segment.Off+segment.Filesz <= math.MaxUint64-base {
			w.narrow(addr, base+segment.Off, base+segment.Off+segment.Filesz-1)
			if addr-base-segment.Off < segment.Filesz {
				last = segment
			}
		}
	}
	return last, last.Filesz > 0
}

// fitting returns the number of branch sources and return addresses that fit the code.
func (e Evidence) fitting() uint64 {
	return e.Sources.All - e.Sources.False + e.Returns.All - e.Returns.False
}

// provenLayout returns the layout that the samples show, or else the common one.
func provenLayout(cases []*Case) int {
	// A wrong layout has about one in ten on a branch, or after a call, by chance.
	const minFitting = 8
	type score struct{ fitting, all, addressSum uint64 }
	scores := make(map[int]score)
	for _, c := range cases {
		if s := scores[c.anchor.layout]; c.anchor.layout != commonLayout {
			scores[c.anchor.layout] = score{
				s.fitting + c.fitting(), s.all + c.Sources.All + c.Returns.All, s.addressSum + c.AddressSum,
			}
		}
	}
	best := commonLayout
	for number, s := range scores {
		if cmp.Or(cmp.Compare(s.fitting, scores[best].fitting), cmp.Compare(best, number)) > 0 {
			best = number
		}
	}
	top := scores[best]
	for _, s := range scores {
		if s.fitting == top.fitting && s.addressSum != top.addressSum {
			return commonLayout
		}
	}
	if top.fitting < minFitting || top.fitting < top.all/mismatchTolerance {
		return commonLayout
	}
	return best
}

// decideModule rejects the cases of all layouts but one, and holds those against the code.
func (j Judge) decideModule(cases []*Case) {
	plausible := slices.DeleteFunc(slices.Clone(cases), func(c *Case) bool { return !j.isPlausible(c) })
	layout := provenLayout(plausible)
	for _, c := range cases {
		c.Status = Rejected
	}
	for _, c := range plausible {
		if c.anchor.layout == layout {
			c.Status = Confirmed
			j.judgeModuleFit(c)
		}
	}
}

// strayTolerance is how many of a module's sampled addresses may begin no
// instruction, as one part in so many. Its patches are allowed for, so none should.
const strayTolerance = 50

func (j Judge) judgeModuleFit(c *Case) {
	hasOwnID := j.hasOwnID(c.Candidate)
	var found finding
	switch {
	case c.Distinct.False > 1 && c.Distinct.exceeds(strayTolerance):
		found = finding{c.Distinct, "different " + falseAddresses}
	case c.Distinct.False > 1 && c.Samples.exceeds(strayTolerance):
		found = finding{c.Samples, falseAddresses}
	case c.Sources.exceeds(guessTolerance) && (!hasOwnID || c.Sources.All >= minToDoubtID):
		found = finding{c.Sources, falseSources}
	case c.Returns.falseShare() > maxFalseReturns && c.Returns.All >= minToDoubtID && !c.Binary.addressesTell():
		found = finding{c.Returns, falseReturns}
	case !hasOwnID && c.Sources.All == 0 && c.Returns.All == 0 && !c.Binary.addressesTell():
		c.Notes = append(c.Notes, c.File.Path+" was recorded with no build id, branches or call stacks, "+
			"so nothing shows whether it is this build; record with perf record --buildid-mmap")
	}
	if found.False == 0 || j.AllowMismatch {
		return
	}
	cause := "it is another build, or was unloaded during the recording"
	if hasOwnID {
		cause = "it was unloaded during the recording, and other code took its place"
	}
	c.Status = Mismatched
	c.Why = fmt.Sprintf("in %s of %s, %v, so %s", c.File.Path, j.Recording, found, cause)
}
