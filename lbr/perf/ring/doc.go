// Package ring samples a running process through Linux's perf_event_open system call,
// without the perf tool. [Open] opens an event on each CPU, and maps the ring buffers into
// which the kernel writes its records. The [Reader] that it returns is a source of records
// for package [github.com/pgokit/pgokit/sampleprof/profgen].
//
// This samples a process for a minute, or until it exits, and makes a profile of its
// binary, bin, which comes from elfload.Open:
//
//	source, err := ring.Open(&unix.PerfEventAttr{
//		Type:   unix.PERF_TYPE_SOFTWARE,
//		Config: unix.PERF_COUNT_SW_CPU_CLOCK,
//		Sample: 1000, // samples a second
//		Bits:   unix.PerfBitFreq | unix.PerfBitExcludeKernel,
//	}, pid, nil)
//	if err != nil {
//		return err
//	}
//	defer source.Close()
//	time.AfterFunc(time.Minute, source.Stop)
//	profile, _, err := profgen.Generate(ctx, bin, []profgen.Recording{{Name: "app", Source: source}}, nil)
//	if err != nil {
//		return err
//	}
//	return profile.WriteFile("app.prof", nil)
//
// The package needs Linux 4.1 or later, and is empty on other systems. From Linux 5.12 on,
// the record of a new mapping has the file's build id. To decode ring buffers that other
// code has mapped, use a [github.com/pgokit/pgokit/lbr/perf.Decoder].
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_linux_test.go: Example samples a program and makes its profile,
//     ExampleReader_ReadBatch reads the samples themselves, and ExampleOpen tells the
//     causes of failure apart.
package ring
