package perf

import (
	"fmt"

	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// Info describes a recording as far as it has been read. It is a snapshot that
// shares only its Events with the [Reader]; the zero Info describes nothing.
type Info struct {
	_      [0]func()
	Format Format
	// Events lists the events in the recording's order. In perf.data some may
	// have no samples, such as the "dummy" that carries side-band records. A
	// group's leader comes before its members.
	Events []*Event
	// Arch is the recording machine's architecture as uname -m prints it, such
	// as "x86_64" or "aarch64", or "" if the recording does not tell.
	Arch string
	// Trace is the kind of raw trace data that the recording holds, if any.
	Trace Trace

	// Bytes is how much of the input has been read, before decompression.
	// Size is how much there is, or 0 if the input cannot seek.
	Bytes, Size int64

	// Truncated is set if the recording stops short, because its recorder was
	// killed or the file was cut. All whole records were delivered.
	Truncated bool
	// LateIDs is set if build ids may come as [FileID] records, after the
	// mappings and samples that they are about.
	LateIDs bool
	// SkippedLines counts stray lines of text, such as perf's warnings. Blank
	// lines, and those that begin with # as in perf script --header, are not.
	SkippedLines uint64
	// UnknownRecords counts the records that were skipped because their type
	// is not known, or because they name an event that was never declared.
	UnknownRecords uint64
	// LateRecords counts the records that were stored too far out of time
	// order to be put back, and so passed a side-band record or were passed as
	// one. They were delivered. See [ReadOptions.MaxReorderSize].
	LateRecords uint64
	// MissingStacks counts the samples that were delivered without their user
	// frames, because those were deferred and never came, or came only after
	// [ReadOptions.MaxReorderSize] of other records.
	MissingStacks uint64
	// GuestSamples counts the samples that were skipped because they were
	// taken inside a virtual machine, whose addresses are not the host's.
	GuestSamples uint64
	// MalformedSamples counts the samples that [Reader.Next] skipped because
	// they could not be decoded. [Batch.Sample] returns an error instead.
	MalformedSamples uint64
}

// TraceErr returns nil unless the recording holds raw trace data. Then the
// error wraps [ErrUnsupported], and gives the perf command that converts the
// trace to samples, or says that there is none. A Reader skips such data and
// delivers the ordinary samples beside it, so it is for the caller to say whether
// those will do.
func (i Info) TraceErr() error {
	if i.Trace == NoTrace {
		return nil
	}
	return publicError(fault.At(0, ErrUnsupported, "the recording holds raw %v data; %s", i.Trace, i.Trace.advice()))
}

// advice says how to get samples from a trace.
func (t Trace) advice() string {
	const (
		convert = "convert it with `perf inject --itrace=%s --strip -i perf.data -o converted.data`"
		// These traces say only which way each branch went, so perf follows the code.
		needsCode   = ", on a machine that has the recorded binaries"
		recordAgain = ", so record again with `perf record -b`, or with `perf record -e cpu-clock -g`"
	)
	switch t {
	case IntelPT:
		return fmt.Sprintf(convert, "i100usl32") + needsCode
	case ArmETM:
		return fmt.Sprintf(convert, "i10000il32") + needsCode + " and a perf that was built with OpenCSD"
	case ArmSPE:
		return fmt.Sprintf(convert, "i1il")
	case IntelBTS:
		return "perf cannot make branch stacks of that" + recordAgain
	}
	return "no way is known to make branch stacks of that" + recordAgain
}

// A Format is a form of recording, after any decompression. More may be added.
type Format uint8

// The formats. The zero Format is none of them.
const (
	Data Format = iota + 1 // perf.data, as perf record writes it to a file
	Pipe                   // perf.data in pipe mode, from perf record -o -
	Text                   // the output of perf script
)

// String returns a short description, such as "perf.data".
func (f Format) String() string {
	switch f {
	case Data:
		return "perf.data"
	case Pipe:
		return "perf.data in pipe mode"
	case Text:
		return "perf script text"
	}
	return fmt.Sprintf("Format(%d)", uint8(f))
}

// A Trace is a kind of raw hardware trace, which only perf can decode. More may
// be added.
type Trace uint8

// The kinds of trace.
const (
	NoTrace    Trace = iota // the recording holds none
	OtherTrace              // a kind that has no name here
	IntelPT                 // Intel Processor Trace
	IntelBTS                // Intel Branch Trace Store
	ArmETM                  // Arm CoreSight ETM or ETE
	ArmSPE                  // Arm Statistical Profiling Extension
)

// String returns the usual name, such as "Intel PT".
func (t Trace) String() string {
	names := [...]string{"no trace", "hardware trace", "Intel PT", "Intel BTS", "Arm CoreSight ETM", "Arm SPE"}
	if int(t) < len(names) {
		return names[t]
	}
	return fmt.Sprintf("Trace(%d)", uint8(t))
}
