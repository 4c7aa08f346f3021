// Package perf reads the recordings of Linux perf, and writes perf.data. It
// runs no tool, and works on any system.
//
// A recording is a sequence of records in time order. A [Sample] says where a
// thread was, and may hold its call stack and its last taken branches. Between
// the samples, side-band records such as [Mmap] and [Fork] say how the processes
// changed; package [mmap] replays them to turn a sample's runtime addresses into
// those of a binary.
//
// # Reading
//
// [Open] and [NewReader] take whatever perf left behind, and tell it by content:
//
//   - perf.data of either byte order, as a file, in pipe mode, or as the
//     directory of perf record --threads, and with or without perf record -z;
//   - the text of perf script, with any columns;
//   - any of those files compressed with gzip or zstd.
//
// [Reader.Next] returns one record after another. To use several cores, let
// goroutines take turns at [Reader.ReadBatch] and decode their own [Batch].
// Either way nothing is allocated for a sample, and memory does not grow with the
// length of the recording.
//
// A Reader joins deferred call stacks to their samples, and makes a sample for each
// member of a group that only its leader samples.
//
// Check [Event.GivesRanges] before taking the code between two branches as
// executed: a filtered branch stack, as from --call-graph lbr, skips branches.
//
// # Imperfect recordings
//
// A Reader delivers what is whole, and [Reader.Info] accounts for the rest: a
// recording that was cut short, stray lines of text, unknown records, and raw
// trace data that only perf can decode. Input that cannot be read on is a
// [*FormatError].
//
// # Ring buffers
//
// A [Decoder] takes the kernel's records straight from the ring buffers of
// perf_event_open, for a profiler that maps those itself. Package
// [github.com/pgokit/pgokit/lbr/perf/ring] opens and maps them too.
//
// # Writing
//
// A profiler that takes its own samples can save them with a [Writer], for perf
// script and perf report as well as for this package.
package perf
