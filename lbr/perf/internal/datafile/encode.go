package datafile

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

// A Description is what a recording that is being written says besides its records.
type Description struct {
	Events  []Event
	Arch    string
	FileIDs []FileID // only in file mode; each has passed [AddFileID]
}

// An Event is an event of a recording that is being written.
type Event struct {
	Name string
	Attr abi.Attr
}

// EventID returns the one id of the event at an index of a [Description].
func EventID(i int) uint64 { return uint64(i) + 1 }

const writtenEntrySize = abi.WrittenAttrSize + sectionSize

// attrsOffset returns where a file's attributes begin: after the header and one
// id for each event.
func (d *Description) attrsOffset() uint64 {
	return fileHeaderSize + abi.WordSize*uint64(len(d.Events))
}

// recordsOffset returns where a file's records begin: after the attributes.
func (d *Description) recordsOffset() uint64 {
	return d.attrsOffset() + writtenEntrySize*uint64(len(d.Events))
}

// FileHeader returns all that comes before the records of a file. Its size does
// not depend on the arguments, so it can be written again once they are known.
func (d *Description) FileHeader(recordsSize uint64, features []Feature) []byte {
	var bitmap [4]uint64
	for _, feature := range features {
		bitmap[feature/64] |= 1 << (feature % 64)
	}
	e := abi.Encoder(magicLittleEndian)
	e.Words(fileHeaderSize, writtenEntrySize)
	e.Words(d.attrsOffset(), d.recordsOffset()-d.attrsOffset())
	e.Words(d.recordsOffset(), recordsSize)
	e.Words(0, 0) // names of tracepoints
	e.Words(bitmap[:]...)
	for i := range d.Events {
		e.Words(EventID(i))
	}
	for i := range d.Events {
		e.Attr(&d.Events[i].Attr)
		e.Words(fileHeaderSize+abi.WordSize*uint64(i), abi.WordSize) // the section of its id
	}
	return e
}

// FileTrailer returns all that follows the records of a file, which is an index
// and then the features, and which features those are.
func (d *Description) FileTrailer(recordsSize uint64) ([]byte, []Feature) {
	var bodies [FeatureEventDesc + 1]abi.Encoder
	for _, id := range d.FileIDs {
		_ = AddFileID(&bodies[FeatureBuildID], id) // it has passed before
	}
	if d.Arch != "" {
		addString(&bodies[FeatureArch], d.Arch)
	}
	d.addEventNames(&bodies[FeatureEventDesc])

	var present []Feature
	for feature, body := range bodies {
		if len(body) > 0 {
			present = append(present, Feature(feature))
		}
	}
	var index abi.Encoder
	offset := d.recordsOffset() + recordsSize + sectionSize*uint64(len(present))
	for _, feature := range present {
		size := uint64(len(bodies[feature]))
		index.Words(offset, size)
		offset += size
	}
	return append(index, slices.Concat(bodies[:]...)...), present
}

func (d *Description) addEventNames(e *abi.Encoder) {
	e.Uint32(uint32(len(d.Events)))
	e.Uint32(abi.WrittenAttrSize)
	for i, event := range d.Events {
		e.Attr(&event.Attr)
		e.Uint32(1) // the number of ids
		addString(e, cmp.Or(event.Name, "cycles"))
		e.Words(EventID(i))
	}
}

// PipeHeader returns all that comes before the records in pipe mode. It fails if
// a name is too long for a record.
func (d *Description) PipeHeader() ([]byte, error) {
	e := abi.Encoder(magicLittleEndian)
	e.Words(pipeHeaderSize)
	var err error
	for i := range d.Events {
		start := e.Begin(RecordAttr, 0)
		e.Attr(&d.Events[i].Attr)
		e.Words(EventID(i))
		err = cmp.Or(err, e.End(start))
	}
	if d.Arch != "" {
		start := e.Begin(RecordFeature, 0)
		e.Words(uint64(FeatureArch))
		addString(&e, d.Arch)
		e.Uint32(0) // to a whole word
		err = cmp.Or(err, e.End(start))
	}
	for i, event := range d.Events {
		if event.Name != "" {
			start := e.Begin(RecordEventUpdate, 0)
			e.Words(EventUpdateName, EventID(i))
			e.Name(event.Name)
			err = cmp.Or(err, e.End(start))
		}
	}
	return e, err
}

// AddFileID adds a [RecordBuildID], or nothing if the path is too long for one.
// The id must fit in [abi.BuildIDSize] bytes.
func AddFileID(e *abi.Encoder, id FileID) error {
	const hostMachine = 1<<32 - 1
	start := e.Begin(RecordBuildID, id.Misc|abi.MiscBuildIDSize)
	e.Uint32(hostMachine)
	e.Padded(string(id.BuildID), abi.BuildIDSize)
	e.Uint32(uint32(len(id.BuildID)))
	e.Name(id.Path)
	e.Uint32(0) // to a whole word
	return e.End(start)
}

// addString adds what [ReadString] reads.
func addString(e *abi.Encoder, s string) {
	e.Uint32(uint32(abi.NameSize(s)))
	e.Name(s)
}
