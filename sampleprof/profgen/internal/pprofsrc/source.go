// Package pprofsrc reads a pprof profile as if it were a recording.
package pprofsrc

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/pprofread"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// A Source delivers a pprof profile as the samples of one process. Their callers
// are at or just before their return addresses.
type Source struct {
	event       *perf.Event
	weightIndex int // of the value that weighs a sample
	countIndex  int // of the value that counts it, or -1

	mappings []perf.Record                // that are yet to be delivered
	samples  []*profile.Sample            // likewise
	addrs    map[*profile.Location]uint64 // of the locations that lie in a mapping
	stack    []uint64
	// period is the weight of one sample, or 0 if the profile does not say.
	period     int64
	periodUnit time.Duration
}

const (
	pid            = 0
	maxMappingSize = 1 << 40
	batchSize      = 1024
)

var readErrors = pprofread.Errors{Malformed: perf.ErrMalformed, Truncated: perf.ErrTruncated, Limit: perf.ErrLimit}

// Read reads a profile of up to maxSize bytes, or of a default size if that is 0.
// The first of the events that is a sample type of the profile weighs the samples.
func Read(in io.Reader, events []string, maxSize int64) (*Source, error) {
	prof, err := pprofread.Read(in, maxSize, readErrors)
	if err != nil {
		return nil, err
	}
	if len(prof.SampleType) == 0 {
		return nil, fmt.Errorf("%w: the pprof profile has no sample type", perf.ErrMalformed)
	}
	hasAddress := func(loc *profile.Location) bool { return loc.Address != 0 }
	if len(prof.Location) > 0 && !slices.ContainsFunc(prof.Location, hasAddress) {
		return nil, fmt.Errorf("%w: the pprof profile has names but no addresses; "+
			"export it with addresses and mappings", perf.ErrUnsupported)
	}
	s := &Source{
		weightIndex: len(prof.SampleType) - 1,
		countIndex:  typeIndex(prof, "samples"),
		samples:     prof.Sample,
		addrs:       make(map[*profile.Location]uint64),
	}
	for _, name := range slices.Concat(events, []string{prof.DefaultSampleType}) {
		if i := typeIndex(prof, name); i >= 0 {
			s.weightIndex = i
			break
		}
	}
	if prof.PeriodType != nil && prof.PeriodType.Unit == prof.SampleType[s.weightIndex].Unit {
		s.period = prof.Period
	}
	s.periodUnit = periodUnit(prof, prof.SampleType[s.weightIndex])
	s.event = &perf.Event{Name: prof.SampleType[s.weightIndex].Type, HasStacks: true}
	s.place(prof)
	return s, nil
}

// PeriodUnit returns the time that a period of 1 stands for, or 0 if that is unknown.
func (s *Source) PeriodUnit() time.Duration { return s.periodUnit }

var timeUnits = map[string]time.Duration{
	"nanoseconds": time.Nanosecond, "microseconds": time.Microsecond,
	"milliseconds": time.Millisecond, "seconds": time.Second,
}

// periodUnit returns the time that a weight of 1 stands for. Some profilers give only
// numbers of samples, and the time between two as the profile's period.
func periodUnit(prof *profile.Profile, weight *profile.ValueType) time.Duration {
	if weight.Type == "samples" && prof.PeriodType != nil && prof.Period > 1 {
		unit := timeUnits[prof.PeriodType.Unit]
		return sat.Duration(uint64(prof.Period), unit)
	}
	return timeUnits[weight.Unit]
}

// typeIndex returns the index of the sample type of that name, or -1.
func typeIndex(prof *profile.Profile, name string) int {
	if name == "" {
		return -1
	}
	return slices.IndexFunc(prof.SampleType, func(t *profile.ValueType) bool { return t.Type == name })
}

// place gives each mapping addresses of its own, since a profile of many
// processes has mappings that overlap, and moves the locations with them.
func (s *Source) place(prof *profile.Profile) {
	placed := make(map[*profile.Mapping]mmap.Mapping, len(prof.Mapping))
	for i, m := range prof.Mapping {
		record := placeMapping(m, uint64(i+1)*maxMappingSize)
		placed[m] = record.Mapping
		s.mappings = append(s.mappings, record)
	}
	var onlyMapping *profile.Mapping // which some exporters leave their locations to imply
	if len(prof.Mapping) == 1 {
		onlyMapping = prof.Mapping[0]
	}
	for _, loc := range prof.Location {
		m := cmp.Or(loc.Mapping, onlyMapping)
		if m != nil && loc.Address >= m.Start && loc.Address-m.Start < placed[m].Size {
			s.addrs[loc] = uint64(placed[m].Start) + loc.Address - m.Start
		}
	}
}

// placeMapping returns the record of m moved to start, unless it is the kernel.
func placeMapping(m *profile.Mapping, start uint64) *perf.Mmap {
	id, _ := mmap.ParseBuildID(m.BuildID) // Go's own kind of id is not hexadecimal.
	mapping := mmap.Mapping{
		Start:   mmap.Addr(m.Start),
		Size:    sat.Sub(m.Limit, m.Start),
		Offset:  mmap.Offset(m.Offset),
		Perm:    mmap.Read | mmap.Exec,
		Path:    m.File,
		BuildID: id,
	}
	if mapping.IsKernel() {
		return &perf.Mmap{PID: mmap.KernelPID, Mapping: mapping}
	}
	mapping.Start = mmap.Addr(start)
	mapping.Size = min(mapping.Size, maxMappingSize)
	return &perf.Mmap{PID: pid, Mapping: mapping}
}

// ReadBatch replaces b's content with the next records, or returns io.EOF.
func (s *Source) ReadBatch(b *perf.Batch) error {
	b.Reset()
	for _, m := range s.mappings {
		b.Append(m)
	}
	s.mappings = nil
	for len(s.samples) > 0 && b.Len() < batchSize {
		s.appendSample(b, s.samples[0])
		s.samples = s.samples[1:]
	}
	if b.Len() == 0 {
		return io.EOF
	}
	return nil
}

func (s *Source) appendSample(b *perf.Batch, sample *profile.Sample) {
	weight := sample.Value[s.weightIndex]
	if weight <= 0 {
		return
	}
	count := int64(1)
	if s.countIndex >= 0 {
		if n := sample.Value[s.countIndex]; n > 0 && n <= weight {
			count = n
		}
	} else if s.period > 1 {
		count = max(weight/s.period, 1)
	}
	s.stack = s.stack[:0]
	for _, loc := range sample.Location {
		s.stack = append(s.stack, s.addrs[loc])
	}
	period := uint64(weight / count)
	b.Append(&perf.Sample{Event: s.event, PID: pid, Period: period, Repeat: uint64(count), Stack: s.stack})
}
