package stacks

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// unknownFrame replaces an offset that is into data, or whose file cannot be told.
// Nothing is mapped there.
const unknownFrame = 0

// fromOffset returns the runtime address of frame i of a sample, which perf
// printed as an offset into a file. The frames outside it are addresses already.
func fromOffset(cache *match.Cache, s *perf.Sample, i int, isLeaf bool) uint64 {
	offset := s.Stack[i]
	name := ""
	if i < len(s.StackFiles) {
		name = s.StackFiles[i]
	}
	hasName := name != ""

	var room [8]uint64 // spares an allocation
	addrs := room[:0]
	for _, m := range cache.CodeMappings() {
		addr, ok := addressOf(m, offset)
		if ok && (!hasName || hasPrintedName(m, name)) {
			addrs = append(addrs, addr)
		}
	}
	if len(addrs) == 0 {
		if isOffsetOutsideCode(cache, offset, name, isLeaf) {
			return unknownFrame
		}
		return offset // Frames in the kernel and in anonymous memory are addresses all the same.
	}
	if isLeaf && len(addrs) > 1 {
		addrs = slices.DeleteFunc(addrs, func(addr uint64) bool { return !mayBeFrame(cache, addr, true) })
	}
	isOurs := func(addr uint64) bool { return cache.Find(addr).Candidate != nil }
	if isLeaf && hasName && len(addrs) > 1 && slices.ContainsFunc(addrs, isOurs) {
		// The memfd that code was moved to may also be mapped where it was filled.
		addrs = slices.DeleteFunc(addrs, func(addr uint64) bool { return !isOurs(addr) })
	}
	if len(addrs) == 1 && isLeaf {
		return addrs[0]
	}
	// Mappings are whole pages, so one of data can have the same offsets as code.
	if len(addrs) == 1 && hasName && (mayBeFrame(cache, addrs[0], false) || !isInData(cache, offset, name)) {
		return addrs[0]
	}
	for _, addr := range addrs {
		if isLeaf && fitsAsLeaf(cache, addr, s.Stack[i+1:], s.Branches) {
			return addr
		}
		if !isLeaf && followsCall(cache, addr) {
			return addr
		}
	}
	return unknownFrame
}

// isOffsetOutsideCode reports whether a frame that is no offset into code is one
// into something else. A walk through code without frame pointers finds such frames,
// and in an executable at a fixed address they could pass for addresses of code.
func isOffsetOutsideCode(cache *match.Cache, frame uint64, name string, isLeaf bool) bool {
	switch {
	case arch.IsKernel(frame):
		return false
	case name != "":
		return namesFile(name)
	}
	return !isLeaf && cache.Find(frame).Candidate != nil && isInData(cache, frame, "")
}

// namesFile reports whether a printed name is that of a file, for which perf prints
// offsets. Anonymous code goes by the name of the table that a JIT may write for it.
func namesFile(printed string) bool {
	m := mmap.Mapping{Path: printed}
	isJITTable := strings.HasPrefix(m.BaseName(), "perf-") && strings.HasSuffix(printed, ".map")
	return !strings.HasPrefix(printed, "[") && !m.IsAnonymous() && !isJITTable
}

// isInData reports whether the process maps an offset of the named file, or of any
// if the name is "", as something other than code.
func isInData(cache *match.Cache, offset uint64, name string) bool {
	for m := range cache.User.Mappings() {
		_, holds := addressOf(m, offset)
		if holds && m.Perm&mmap.Exec == 0 && !m.IsAnonymous() && (name == "" || hasPrintedName(m, name)) {
			return true
		}
	}
	return false
}

// addressOf returns where m has the byte at a file offset, and whether it does.
func addressOf(m mmap.Mapping, offset uint64) (uint64, bool) {
	return uint64(m.Base()) + offset, offset-uint64(m.Offset) < m.Size
}

func hasPrintedName(m mmap.Mapping, printed string) bool {
	return m.Path == printed || m.Path == match.LinkPath || m.BaseName() == mmap.Mapping{Path: printed}.BaseName()
}

func followsCall(cache *match.Cache, addr uint64) bool {
	_, ok := callBefore(cache.Find(addr), addr)
	return ok
}

// mayBeFrame reports whether addr can be a frame, as far as our binaries tell.
func mayBeFrame(cache *match.Cache, addr uint64, isLeaf bool) bool {
	w := cache.Find(addr)
	if w.Candidate == nil || followsCall(cache, addr) {
		return true
	}
	return isLeaf && w.Candidate.Binary.File.IsInstruction(addr+w.Delta)
}

// fitsAsLeaf tells which of several files a nameless leaf is in. It is the file
// that the newest branch went to. Without branches, it is the binary whose call in
// the next frame can lead to the leaf.
func fitsAsLeaf(cache *match.Cache, addr uint64, callers []uint64, branches []lbr.Branch) bool {
	leaf := cache.Find(addr)
	if len(branches) > 0 {
		return leaf.File == cache.Find(branches[0].To).File
	}
	if leaf.Candidate == nil || len(callers) == 0 {
		return false
	}
	caller := cache.Find(callers[0])
	call, ok := callBefore(caller, callers[0])
	file := leaf.Candidate.Binary.File
	vaddr := addr + leaf.Delta
	if !ok || caller.Candidate != leaf.Candidate || !file.IsInstruction(vaddr) {
		return false
	}
	inst, _ := file.InstAt(call)
	if inst.Kind == elfload.IndirectCall {
		return true
	}
	return !file.IsStub(inst.Target) && file.SameFunction(inst.Target, vaddr)
}
