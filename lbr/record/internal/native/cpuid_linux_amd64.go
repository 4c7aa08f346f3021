package native

import (
	"sync"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86"
)

func cpuid(leaf, subleaf uint32) (eax, ebx, ecx, edx uint32)

// xgetbv returns the set of components that the kernel has enabled.
func xgetbv() (low, high uint32)

// hostProcessor describes the processor that this program runs on. It has no
// components if the kernel does not use xsave.
var hostProcessor = sync.OnceValue(func() x86.Processor {
	const (
		featureLeaf, osUsesXSAVE     = 1, 1 << 27
		moreFeaturesLeaf, hasBMI1    = 7, 1 << 3
		extendedLeaf, hasLZCNT       = 0x80000001, 1 << 5
		stateLeaf, firstAfterTheHead = 0xd, 2
		isHybrid                     = 1 << 15
		isAligned                    = 1 << 1
	)
	processor := x86.Processor{IsHost: true}
	lastLeaf, _, _, _ := cpuid(0, 0)
	_, _, features, _ := cpuid(featureLeaf, 0)
	_, moreFeatures, _, kinds := cpuid(moreFeaturesLeaf, 0)
	_, _, extendedFeatures, _ := cpuid(extendedLeaf, 0)
	processor.HasTZCNT = lastLeaf >= moreFeaturesLeaf && moreFeatures&hasBMI1 != 0
	processor.IsHybrid = lastLeaf >= moreFeaturesLeaf && kinds&isHybrid != 0
	processor.HasLZCNT = extendedFeatures&hasLZCNT != 0
	if lastLeaf < stateLeaf || features&osUsesXSAVE == 0 {
		return processor
	}
	low, high := xgetbv()
	enabled := uint64(high)<<32 | uint64(low)
	processor.Components = make([]x86.Component, 64)
	for i := firstAfterTheHead; i < len(processor.Components); i++ {
		if enabled>>i&1 != 0 {
			size, offset, flags, _ := cpuid(stateLeaf, uint32(i))
			component := x86.Component{Offset: int(offset), Size: int(size), IsAligned: flags&isAligned != 0}
			processor.Components[i] = component
		}
	}
	return processor
})
