package elfload

import (
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// The bits of the byte after a probe's index. LLVM 13 marked tail calls with 0x10,
// which changes nothing else.
const (
	probeKindMask      = 0x0f
	probeSentinel      = 0x20 // no probe, but the GUID of the symbol that the next ones count from
	probeDiscriminated = 0x40
	probeDelta         = 0x80 // its address counts from the previous probe's
)

// A probeReader decodes or skims records of .pseudo_probe.
type probeReader struct {
	section.Cursor
	table *probeTable
	addr  uint64 // of the previous probe

	absolute bool   // a probe has had an absolute address
	seen     bool   // the record has had a probe
	first    uint64 // the address of that probe
	sentinel uint64 // the record's, or 0
}

// readNode reads a record into node, or skims it if node is nil, and returns its GUID.
func (r *probeReader) readNode(node *ProbeNode, depth int) (guid uint64) {
	guid = r.U64()
	probes := r.ULEB()
	children := r.ULEB()
	const minProbeSize, minChildSize = 3, 11
	if probes > r.Left()/minProbeSize || children > r.Left()/minChildSize {
		r.Failf(ErrMalformed, "%d probes and %d inlined calls in %d bytes", probes, children, r.Left())
	}
	if depth > r.table.maxDepth {
		r.Failf(ErrLimit, "calls are inlined more than %d deep; raise Options.MaxDepth", r.table.maxDepth)
	}
	if node != nil && r.Err() == nil {
		desc, err := r.table.describe(guid)
		r.Fail(err)
		node.Func = desc.name
		node.GUID = guid
		node.Checksum = desc.checksum
		node.Probes = slices.Grow(node.Probes, int(probes))
	}
	for ; probes > 0 && r.Err() == nil; probes-- {
		p, ok := r.readProbe()
		if ok && node != nil {
			p.Node = node
			node.Probes = append(node.Probes, p)
		}
	}
	for ; children > 0 && r.Err() == nil; children-- {
		var child *ProbeNode
		index := r.ULEB()
		if node != nil {
			child = &ProbeNode{Parent: node, CallIndex: uint32(index)}
			node.Children = append(node.Children, child)
		}
		r.readNode(child, depth+1)
	}
	return guid
}

// readProbe reports false for a sentinel.
func (r *probeReader) readProbe() (Probe, bool) {
	index := r.ULEB()
	flags := r.U8()
	if kind := ProbeKind(flags & probeKindMask); kind > ProbeDirectCall {
		r.Failf(ErrUnsupported, "unknown pseudo probe type %d", int(kind))
	}
	switch {
	case flags&probeDelta != 0:
		r.addr += uint64(r.SLEB())
	case flags&probeSentinel != 0:
		r.sentinel = r.U64()
	default:
		r.addr = r.U64()
		r.absolute = true
	}
	p := Probe{Addr: r.addr, Index: uint32(index), Kind: ProbeKind(flags & probeKindMask)}
	if flags&probeDiscriminated != 0 {
		p.Discriminator = uint32(r.ULEB())
	}
	if !r.seen {
		r.seen = true
		r.first = r.addr
	}
	return p, flags&probeSentinel == 0
}
