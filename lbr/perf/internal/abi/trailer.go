package abi

// With AttrSampleIDAll, a record that is no sample ends in a trailer, the
// kernel's sample_id. It has those of these fields that the SampleType names:
//
//	pid/tid time id stream_id cpu identifier    one word each
//
// It is found from the end of the record, as the fields before it may have grown.
const trailerFields = SampleTID | SampleTime | SampleID | SampleStreamID | SampleCPU | SampleIdentifier

// Trailer returns the fields that end the event's side-band records.
func (a *Attr) Trailer() SampleType {
	if a.Flags&AttrSampleIDAll == 0 {
		return 0
	}
	return a.SampleType & trailerFields
}

// TrailerIDOffset returns where a side-band record with a body of bodySize bytes
// has its event's id, if it does. For a short body the offset is negative.
func (a *Attr) TrailerIDOffset(bodySize int) (offset int, ok bool) {
	trailer := a.Trailer()
	if trailer.Has(SampleIdentifier) {
		return bodySize - WordSize, true
	}
	return bodySize - sizeOf(trailer&(SampleID|SampleStreamID|SampleCPU)), trailer.Has(SampleID)
}

// CutTrailer returns the body of a side-band record without its trailer, and the
// trailer's time or else 0. It reports false if the body is too short.
func (a *Attr) CutTrailer(body []byte) (fields []byte, time uint64, ok bool) {
	trailer := a.Trailer()
	end := len(body) - sizeOf(trailer)
	if end < 0 {
		return nil, 0, false
	}
	if trailer.Has(SampleTime) {
		time = a.Order.Uint64(body[end+sizeOf(trailer&SampleTID):])
	}
	return body[:end], time, true
}
