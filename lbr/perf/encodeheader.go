package perf

import (
	"cmp"
	"slices"
	"strings"
)

// writtenAttrSize is the size of perf_event_attr since Linux 4.1.
const writtenAttrSize = 112

// dataOffset returns where the records of a file begin: after the header, one
// id for each event, and their attributes.
func dataOffset(events int) uint64 {
	return fileHeaderSize + uint64(events)*(8+writtenAttrSize+sectionSize)
}

func (e *encoder) attr(event *Event) {
	fields := uint64(sampleIdentifier | sampleIP | sampleTID | sampleTime | samplePeriod)
	if event.HasStacks {
		fields |= sampleCallchain
	}
	var filter BranchFilter
	if event.HasBranches {
		fields |= sampleBranchStack
		filter = cmp.Or(event.BranchFilter&^(branchHardwareIndex|branchCounters), BranchAny)
	}
	// An event that is not a generic one passes for cycles, under its own name.
	var kind, config uint32
	name, _, _ := strings.Cut(event.Name, ":")
	for k, names := range genericEvents {
		if i := slices.Index(names, name); i >= 0 {
			kind, config = uint32(k), uint32(i)
		}
	}
	const period, readFormat = 1, 0
	const flags = attrMmap | attrComm | attrTask | attrSampleIDAll | attrMmap2 | attrCommExec
	end := len(*e) + writtenAttrSize
	e.words(pair(kind, uint32(writtenAttrSize)), uint64(config), period, fields, readFormat, flags, 0, 0, 0, uint64(filter))
	e.padded("", end-len(*e))
}

// fileHeader adds all that comes before the records of a file.
func (e *encoder) fileHeader(events []Event, dataSize uint64, features []uint64) {
	var bitmap uint64
	for _, feature := range features {
		bitmap |= 1 << feature
	}
	const entrySize = writtenAttrSize + sectionSize
	n := uint64(len(events))
	*e = append(*e, magicLittleEndian...)
	e.words(fileHeaderSize, entrySize, fileHeaderSize+8*n, n*entrySize, dataOffset(len(events)), dataSize, 0, 0, bitmap, 0, 0, 0)
	for i := range events {
		e.words(eventID(i))
	}
	for i := range events {
		e.attr(&events[i])
		e.words(fileHeaderSize+8*uint64(i), 8)
	}
}

// pipeHeader adds all that comes before the records in pipe mode.
func (e *encoder) pipeHeader(events []Event, arch string) error {
	*e = append(*e, magicLittleEndian...)
	e.words(pipeHeaderSize)
	var err error
	for i := range events {
		start := e.begin(recordAttr, 0)
		e.attr(&events[i])
		e.words(eventID(i))
		err = cmp.Or(err, e.end(start))
	}
	if arch != "" {
		start := e.begin(recordFeature, 0)
		e.words(featureArch)
		e.sizedString(arch)
		e.u32(0) // to a whole word
		err = cmp.Or(err, e.end(start))
	}
	for i := range events {
		if name := events[i].Name; name != "" {
			start := e.begin(recordEventUpdate, 0)
			e.words(eventUpdateName, eventID(i))
			e.name(name)
			err = cmp.Or(err, e.end(start))
		}
	}
	return err
}

// features adds all that follows the records of a file, which end at offset: an
// index, then the features. It returns which those are.
func (e *encoder) features(offset uint64, events []Event, arch string, fileIDs []FileID) []uint64 {
	var bodies [featureEventDesc + 1]encoder
	for i := range fileIDs {
		_ = bodies[featureBuildID].buildID(&fileIDs[i]) // Write has tried it
	}
	if arch != "" {
		bodies[featureArch].sizedString(arch)
	}
	bodies[featureEventDesc].eventNames(events)

	var present []uint64
	for feature, body := range bodies {
		if len(body) > 0 {
			present = append(present, uint64(feature))
		}
	}
	offset += sectionSize * uint64(len(present))
	for _, feature := range present {
		size := uint64(len(bodies[feature]))
		e.words(offset, size)
		offset += size
	}
	*e = append(*e, slices.Concat(bodies[:]...)...)
	return present
}

func (e *encoder) eventNames(events []Event) {
	e.u32(uint32(len(events)))
	e.u32(writtenAttrSize)
	for i := range events {
		e.attr(&events[i])
		e.u32(1) // the number of ids
		e.sizedString(cmp.Or(events[i].Name, "cycles"))
		e.words(eventID(i))
	}
}
