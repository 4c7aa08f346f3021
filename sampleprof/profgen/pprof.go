package profgen

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/mmap"
)

// maxPprofSize limits a pprof profile by default. Unlike the other recordings
// it is read whole, and takes many times its size in memory.
const maxPprofSize = 128 << 20

var gzipMagic = []byte{0x1f, 0x8b}

// isPprof reports whether head begins a pprof profile. The format has no magic
// number, so this looks for a row of its fields that cannot be text.
func isPprof(head []byte) bool {
	if bytes.HasPrefix(head, gzipMagic) {
		z, err := gzip.NewReader(bytes.NewReader(head))
		if err != nil {
			return false
		}
		head, _ = io.ReadAll(io.LimitReader(z, 512)) // the head ends early
	}
	head = head[:min(len(head), 512)]
	if !slices.ContainsFunc(head, func(b byte) bool { return b < '\t' }) {
		return false
	}
	const varint, counted = 0, 2 // protobuf's wire types
	fields := 0
	for ; len(head) > binary.MaxVarintLen64; fields++ {
		field, wire := head[0]>>3, head[0]&7
		value, n := binary.Uvarint(head[1:])
		isMessage := field >= 1 && field <= 6 || field == 11
		if n <= 0 || field == 0 || field > 15 || isMessage && wire != counted || wire != varint && wire != counted {
			return false
		}
		if head = head[1+n:]; wire == counted {
			head = head[min(value, uint64(len(head))):]
		}
	}
	return fields >= 2
}

// A pprofSource delivers a pprof profile as the samples of one process.
type pprofSource struct {
	event   *perf.Event
	weight  int // the index of the value that weighs a sample
	count   int // the index of the value that counts it, or -1
	maps    []perf.Record
	addrs   map[*profile.Location]uint64 // of those that lie in a mapping
	samples []*profile.Sample
	stack   []uint64
}

const (
	pprofPID  = 0
	pprofRoom = 1 << 40 // the most bytes of a mapping
)

func readPprof(in io.Reader, opts *CountOptions) (Source, error) {
	prof, err := parsePprof(in, cmp.Or(max(opts.Read.MaxDecompressedSize, 0), maxPprofSize))
	if err != nil {
		return nil, err
	}
	s := &pprofSource{samples: prof.Sample, weight: len(prof.SampleType) - 1, count: -1, addrs: make(map[*profile.Location]uint64)}
	if s.weight < 0 {
		return nil, fmt.Errorf("%w: the pprof profile has no sample type", perf.ErrMalformed)
	}
	if len(prof.Location) > 0 && !slices.ContainsFunc(prof.Location, func(loc *profile.Location) bool { return loc.Address != 0 }) {
		return nil, fmt.Errorf("%w: the pprof profile has names but no addresses; export it with addresses and mappings", perf.ErrUnsupported)
	}
	named := func(name string) int {
		return slices.IndexFunc(prof.SampleType, func(t *profile.ValueType) bool { return t.Type == name && name != "" })
	}
	for _, name := range []string{prof.DefaultSampleType, opts.Event} {
		if i := named(name); i >= 0 {
			s.weight = i
		}
	}
	s.count = named("samples")
	s.event = &perf.Event{Name: prof.SampleType[s.weight].Type, HasStacks: true}
	s.place(prof)
	return s, nil
}

func parsePprof(in io.Reader, limit int64) (*profile.Profile, error) {
	head, in, err := peek(in, 16)
	if err == nil && bytes.HasPrefix(head, gzipMagic) {
		in, err = gzip.NewReader(in)
	}
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(in, max(limit, limit+1)))
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%w: the pprof profile has over %d bytes", perf.ErrLimit, limit)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%w: the pprof profile ends inside its gzip stream", perf.ErrTruncated)
	}
	var prof *profile.Profile
	if err == nil {
		prof, err = profile.ParseUncompressed(data)
	}
	if err == nil {
		err = prof.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: reading it as a pprof profile: %w", perf.ErrMalformed, err)
	}
	return prof, nil
}

// place gives each mapping addresses of its own, since a profile of many
// processes has mappings that overlap, and moves the locations with them.
func (s *pprofSource) place(prof *profile.Profile) {
	placed := make(map[*profile.Mapping]mmap.Mapping, len(prof.Mapping))
	for i, m := range prof.Mapping {
		record := placeMapping(m, uint64(i+1)*pprofRoom)
		placed[m], s.maps = record.Mapping, append(s.maps, record)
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
	id, _ := mmap.ParseBuildID(m.BuildID) // Go's own kind of id is not hexadecimal
	record := &perf.Mmap{PID: pprofPID, Mapping: mmap.Mapping{
		Start: mmap.Addr(m.Start), Size: sat.Sub(m.Limit, m.Start), Offset: mmap.Offset(m.Offset),
		Perm: mmap.Read | mmap.Exec, Path: m.File, BuildID: id,
	}}
	if record.Mapping.IsKernel() {
		record.PID = mmap.KernelPID
	} else {
		record.Mapping.Start, record.Mapping.Size = mmap.Addr(start), min(record.Mapping.Size, pprofRoom)
	}
	return record
}

func (s *pprofSource) ReadBatch(b *perf.Batch) error {
	b.Reset()
	for _, m := range s.maps {
		b.Append(m)
	}
	s.maps = nil
	for ; len(s.samples) > 0 && b.Len() < 1024; s.samples = s.samples[1:] {
		sample := s.samples[0]
		weight, count := sample.Value[s.weight], int64(1)
		if s.count >= 0 && sample.Value[s.count] > 0 && sample.Value[s.count] <= weight {
			count = sample.Value[s.count]
		}
		if weight <= 0 {
			continue
		}
		s.stack = s.stack[:0]
		for _, loc := range sample.Location {
			s.stack = append(s.stack, s.addrs[loc])
		}
		b.Append(&perf.Sample{Event: s.event, PID: pprofPID, Period: uint64(weight / count), Repeat: uint64(count), Stack: s.stack})
	}
	if b.Len() == 0 {
		return io.EOF
	}
	return nil
}
