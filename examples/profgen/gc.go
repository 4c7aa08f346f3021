package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapFloor is the size that the heap may always reach before a collection.
	heapFloor = 30 << 20
	// minGrowthPercent is how much a larger heap grows between collections.
	minGrowthPercent = 25
	// runtimeMinHeap is the runtime's own floor, which it scales by the
	// percentage as it does the live heap.
	runtimeMinHeap = 4 << 20
)

// paceCollector makes small runs faster and large runs smaller, unless the user
// has set GOGC. By default Go collects whenever the heap has doubled. That is a
// dozen times before a typical run has 30 MiB, and too seldom for a large one.
//
// The runtime has only one setting for this: the percentage by which the live
// heap may grow. So the percentage is set anew after every collection.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(growthPercent(liveHeap()))
	afterNextCollection(paceCollector)
}

// growthPercent returns the growth that takes a live heap of this many bytes to
// heapFloor, or minGrowthPercent if that is more.
func growthPercent(live uint64) int {
	toFloor := int(100*heapFloor/max(live, runtimeMinHeap)) - 100
	return max(toFloor, minGrowthPercent)
}

// liveHeap returns the bytes that survived the last collection.
func liveHeap() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// afterNextCollection calls f once, as the cleanup of an object that is garbage
// from the start.
func afterNextCollection(f func()) {
	// The object holds a pointer, because the runtime packs tiny objects that have
	// none together, and one of those may never be freed.
	garbage := new(*byte)
	runtime.AddCleanup(garbage, func(f func()) { f() }, f)
}
