package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap reach a small floor between collections, and past
// that grow by a quarter. Go's default collects a dozen times before a typical run
// has 30 MiB, and then lets a large one double. GOGC overrides this.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const floor, goMinimum = 30 << 20, 4 << 20 // Go's is scaled by the percentage too
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	size := max(live[0].Value.Uint64(), goMinimum)
	debug.SetGCPercent(max(int(100*floor/size)-100, 25))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{}) // after the next collection
}
