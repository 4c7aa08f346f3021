package stacks

import (
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// unknownFrame replaces an offset whose file cannot be told. Nothing is mapped there.
const unknownFrame = 0

// fromOffset returns the runtime address of frame i of a sample, which perf
// printed as an offset into a file. The frames outside it are addresses already.
func fromOffset(cache *match.Cache, s *perf.Sample, i int, isLeaf bool) uint64 {
	offset := s.Stack[i]
	hasName := i < len(s.StackFiles) && s.StackFiles[i] != ""

	var room [8]uint64 // spares an allocation
	addrs := room[:0]
	for _, m := range cache.CodeMappings() {
		addr, ok := addressOf(m, offset)
		if ok && (!hasName || hasPrintedName(m, s.StackFiles[i])) {
			addrs = append(addrs, addr)
		}
	}
	if len(addrs) == 0 {
		return offset // Frames in the kernel and in anonymous memory are addresses all the same.
	}
	if isLeaf && len(addrs) > 1 {
		addrs = slices.DeleteFunc(addrs, func(addr uint64) bool { return !mayBeFrame(cache, addr, true) })
	}
	if len(addrs) == 1 && (hasName || isLeaf) {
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
