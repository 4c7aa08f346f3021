package count

import (
	"fmt"
	"time"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A summary is what one recording means to every binary alike. It has no counts,
// and never changes. Each sample is either skipped or in byFile.
type summary struct {
	name    string
	history *match.History
	chosen  eventChoice
	// These are as in the Recording.
	periodUnit time.Duration
	weight     float64

	// skipped are the samples that count for no binary.
	skipped Histogram[Reason]
	// byFile are the others, by where they were taken. The key is nil for no mapping.
	byFile Histogram[*mmap.File]

	// textWithoutForks says that a child process would have no mappings.
	textWithoutForks bool
}

// summarize chooses the events of a recording. If the run is for any binary, it
// refuses a hardware trace whose side samples would be all that is counted.
func summarize(read *reading, config *Config, forBinaries bool) (*summary, error) {
	chosen, err := chooseEvents(read, config)
	if err != nil {
		return nil, err
	}
	if err := read.info.TraceErr(); err != nil && forBinaries && !chosen.hasRanges() && len(config.Events) == 0 {
		return nil, fmt.Errorf("%s: %w", read.name, err)
	}
	sum := &summary{
		name:             read.name,
		history:          read.history,
		chosen:           chosen,
		skipped:          make(Histogram[Reason]),
		byFile:           make(Histogram[*mmap.File]),
		textWithoutForks: read.info.Format == perf.Text && !read.tasks.hasForks,
	}
	sum.skipped.add(Malformed, read.tally.malformed)
	sum.skipped.add(InGuest, read.info.GuestSamples)
	for origin, n := range read.tally.origins {
		switch {
		case origin.excluded:
			sum.skipped.add(OtherProcess, n)
		case !chosen.has(origin.event):
			sum.skipped.add(OtherEvent, n)
		case !chosen.counts(origin.event):
			sum.skipped.add(NoBranches, n)
		default:
			sum.byFile.add(origin.file, n)
		}
	}
	return sum, nil
}

// fileOf returns the file in which samples were taken, as an inventory has it.
func (sum *summary) fileOf(file *mmap.File) mmap.File { return recordedFile(sum.history, file) }

func recordedFile(history *match.History, file *mmap.File) mmap.File {
	if file == nil || file.Path == match.LinkPath {
		return mmap.File{}
	}
	return history.WithLateID(*file)
}

// kernelSamples returns how many of the samples were taken in the kernel's own mapping.
func (sum *summary) kernelSamples() uint64 {
	var samples uint64
	for file, n := range sum.byFile {
		if file != nil && (mmap.Mapping{Path: file.Path}).IsKernel() {
			samples = sat.Add(samples, n)
		}
	}
	return samples
}
