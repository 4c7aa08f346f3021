// Package ring samples a running process through Linux's perf_event_open, with no
// perf tool. [Open] opens an event on each CPU and maps the kernel's ring buffers, and
// the [Reader] that it returns is a source of records for package
// [github.com/pgokit/pgokit/sampleprof/profgen].
//
// It needs Linux 4.1, and build ids come with new mappings from 5.12 on. The package is
// empty on other systems. To decode ring buffers that something else has mapped, use
// a [github.com/pgokit/pgokit/lbr/perf.Decoder].
package ring
