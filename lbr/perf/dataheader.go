package perf

import (
	"io"
	"slices"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/datafile"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// start reads the header from in. If the input can seek, file is all of it.
func (d *dataReader) start(in *chunk.Input, file *io.SectionReader) error {
	h, err := datafile.ReadHeader(in)
	if err != nil {
		return err
	}
	d.order = h.Order
	s := &stream{d: d, plain: in, end: datafile.UntilEOF}
	d.streams = append(d.streams, s)
	if h.Pipe {
		d.info.Format = Pipe
		d.expectLateIDs()
		return nil
	}

	d.info.Format = Data
	if slices.Contains(h.Features, datafile.FeatureDirFormat) && !d.threaded {
		return fault.At(0, ErrUnsupported,
			"this is one file of a recording by perf record --threads: give the path of its directory")
	}
	if err := h.ReadEvents(in, file, d.addAttr); err != nil {
		return err
	}
	if recorderWasKilled := h.Data.Size == 0; recorderWasKilled {
		d.info.Truncated = true
		return nil
	}
	s.end = int64(h.Data.End())
	if file != nil {
		return d.readFeatures(h, datafile.FileSections(file))
	}
	d.expectLateIDs()
	d.compressionUnread = slices.Contains(h.Features, datafile.FeatureCompressed)
	d.atEnd = func() error { return d.readLateFeatures(h, in) }
	return nil
}

func (d *dataReader) expectLateIDs() {
	d.info.LateIDs = true
	d.ids.waiting = make(map[string][]string)
}

func (d *dataReader) readFeatures(h *datafile.Header, from datafile.Sections) error {
	whole, err := h.ReadFeatures(from, d.addFeature)
	if err == nil && !whole {
		d.info.Truncated = true
	}
	return err
}

// readLateFeatures reads the features of a file that cannot seek, after its records.
func (d *dataReader) readLateFeatures(h *datafile.Header, in *chunk.Input) error {
	if err := d.readFeatures(h, datafile.StreamSections(in)); err != nil {
		return err
	}
	in.Skip(datafile.UntilEOF) // compressed input has its checksum at the end
	if in.Cut() {
		d.info.Truncated = true
	}
	return in.Err()
}

// addAttr takes in an event, given its attribute and the words that are its ids.
func (d *dataReader) addAttr(data, ids []byte, offset int64) error {
	if len(d.attrs.list) == maxEvents {
		return fault.At(offset, ErrLimit, "more than %d events", maxEvents)
	}
	a := newAttr(abi.ParseAttr(data, d.order))
	if field, bit, ok := a.UnknownBit(); ok {
		return fault.At(offset, ErrUnsupported, "the event %s has the unknown bit %d in its %s, "+
			"so its samples cannot be read; record without the option that sets it", a.event.Name, bit, field)
	}
	if a.event.HasBranches && a.event.BranchFilter&^branchLayoutOptions == 0 {
		a.event.BranchFilter |= d.opts.BranchFilter // perf inject does not state one
	}
	if a.Trailer().Has(abi.SampleTime) {
		d.timed = true
	}
	if a.Flags&abi.AttrDeferCallchain != 0 {
		d.defers = true
	}
	if a.SampleType.Has(abi.SampleRead) {
		d.groups.needed = true
	}
	d.attrs.add(a, ids)
	return nil
}

func (d *dataReader) addFeature(feature datafile.Feature, data []byte, offset int64) error {
	if len(data) == 0 {
		return nil
	}
	c := abi.NewCursor(data, d.order)
	var err error
	switch feature {
	case datafile.FeatureBuildID:
		return datafile.ReadFileIDs(data, offset, d.order, d.addFileID)
	case datafile.FeatureArch:
		d.info.Arch = datafile.ReadString(&c)
	case datafile.FeatureEventDesc:
		datafile.ReadEventNames(&c, d.nameEvent)
	case datafile.FeatureDirFormat:
		err = datafile.CheckDirFormat(&c, offset)
	case datafile.FeatureCompressed:
		err = datafile.CheckCompression(&c, offset)
	}
	if c.Short() {
		return fault.At(offset, ErrMalformed, "feature %d has %d bytes, too few for its fields", feature, len(data))
	}
	return err
}

// nameEvent names the event that has the entry's first id, or else the one in
// its place, if there is an entry for each.
func (d *dataReader) nameEvent(entry datafile.EventName) {
	var a *attr
	if len(entry.IDs) > 0 {
		a = d.attrs.byID[d.order.Uint64(entry.IDs)]
	}
	if a == nil && entry.Count == uint32(len(d.attrs.list)) {
		a = d.attrs.list[entry.Index]
	}
	if a != nil {
		a.rename(entry.Name)
	}
}
