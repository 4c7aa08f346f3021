// Package perf reads the recordings of Linux perf, and writes perf.data. It runs no tool,
// and works on any system.
//
// A recording is a sequence of records in time order. A [Sample] says where a thread was,
// and may hold its call stack and its branch stack, which lists its last taken branches.
// The other records, such as [Mmap] and [Fork], are called side-band records, and say how
// the processes changed. Package [mmap] replays them to turn a sample's runtime addresses
// into those of a binary.
//
//	r, err := perf.Open("perf.data", nil)
//	if err != nil {
//		return err
//	}
//	defer r.Close()
//	for {
//		record, err := r.Next()
//		if err == io.EOF {
//			return nil
//		}
//		if err != nil {
//			return err
//		}
//		if sample, ok := record.(*perf.Sample); ok {
//			fmt.Printf("process %d is at %#x\n", sample.PID, sample.IP)
//		}
//	}
//
// # Reading
//
// [Open] and [NewReader] tell from the content which of these formats a recording has:
//
//   - perf.data of either byte order, as a file, in pipe mode, or as the directory of perf
//     record --threads, and with or without perf record -z;
//   - the text of perf script, with any columns;
//   - any of those files compressed with gzip or zstd.
//
// [Reader.Next] returns one record after another. To use several cores, let goroutines take
// turns at [Reader.ReadBatch] and decode their own [Batch]. Either way nothing is allocated
// for a sample, and memory does not grow with the length of the recording.
//
// The kernel may defer a call stack, and write it after its sample. A Reader joins the two.
// Where only the leader of a group of events takes samples, the Reader makes a sample for
// each member.
//
// Check [Event.GivesRanges] before you take the code between two branches as executed. A
// filtered branch stack, such as that of --call-graph lbr, skips branches.
//
// # Imperfect recordings
//
// A Reader delivers every record that is whole, and [Reader.Info] accounts for the rest: a
// recording that was cut short, stray lines of text, unknown records, and raw trace data
// that only perf can decode. Damage after which reading cannot go on is a [*FormatError].
//
// # Ring buffers
//
// A [Decoder] takes the kernel's records straight from the ring buffers of perf_event_open,
// for a profiler that maps those itself. Package
// [github.com/pgokit/pgokit/lbr/perf/ring] also opens and maps them.
//
// # Writing
//
// A profiler that takes its own samples can save them with a [Writer]. Both perf script and
// perf report read the result, as this package does.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example reads one record at a time, ExampleReader_ReadBatch reads on
//     several cores, and ExampleWriter saves a profiler's samples. There is also
//     ExampleParseBranchFilter.
//   - decoder_example_test.go: ExampleDecoder puts the records of several CPUs in time
//     order.
package perf
