package profraw

import (
	"cmp"
	"fmt"
	"slices"
)

// counts are the bytes of an image that one function changes as it runs.
type counts struct {
	timestamp, counters, uniform, bitmap []byte
}

// wholeSections returns the counts of a profile that has no records.
func (img *image) wholeSections() counts {
	return counts{
		counters: img.parts[CountersSection].data,
		uniform:  img.parts[UniformCountersSection].data,
		bitmap:   img.parts[BitmapSection].data,
	}
}

// locate sets c to the counts that r points to, or says what is wrong with r.
func (img *image) locate(r *record, c *counts) (problem string) {
	all, problem := img.follow(r.counters, CountersSection, uint64(r.numCounters)*uint64(img.counterSize()))
	if len(all) <= img.timestampSize() {
		return cmp.Or(problem, "has no counters")
	}
	*c = counts{timestamp: all[:img.timestampSize()], counters: all[img.timestampSize():]}
	if r.bitmapSize > 0 {
		c.bitmap, problem = img.follow(r.bitmap, BitmapSection, uint64(r.bitmapSize))
	}
	if problem == "" && !r.uniform.null && len(img.parts[UniformCountersSection].data) > 0 {
		numCounters := len(c.counters) / img.counterSize()
		c.uniform, problem = img.follow(r.uniform, UniformCountersSection, 8*uint64(numCounters))
	}
	return problem
}

func (img *image) follow(l link, s Section, size uint64) (b []byte, problem string) {
	data := img.parts[s].data
	if l.offset > uint64(len(data)) || size > uint64(len(data))-l.offset {
		return nil, overrun(s, l.offset, size, uint64(len(data)))
	}
	return data[l.offset:][:size], ""
}

// overrun describes a record that points past the end of a section.
func overrun(s Section, offset, size, end uint64) (problem string) {
	return fmt.Sprintf("has %d bytes at offset %d of the %v, which end at %d", size, int64(offset), s, end)
}

// load decodes c into fn.
func (d *Decoder) load(fn *Function, f format, c *counts) {
	if len(c.timestamp) > 0 {
		fn.Timestamp = f.order.Uint64(c.timestamp)
	}
	if f.flags&ByteCoverage == 0 {
		fn.Counters = d.counters.Take(len(c.counters) / 8)
		f.order.Uint64s(fn.Counters, c.counters)
	} else {
		fn.Counters = d.counters.Take(len(c.counters))
		for i, b := range c.counters {
			if b == 0 { // the program clears the byte of a block that runs
				fn.Counters[i] = 1
			}
		}
	}
	if len(c.uniform) > 0 {
		fn.UniformCounters = d.counters.Take(len(c.uniform) / 8)
		f.order.Uint64s(fn.UniformCounters, c.uniform)
	}
	if len(c.bitmap) > 0 {
		fn.Bitmap = d.bitmaps.Take(len(c.bitmap))
		copy(fn.Bitmap, c.bitmap)
	}
}

// store encodes fn into c, which has just the room for it.
func (f format) store(fn *Function, c counts) {
	if len(c.timestamp) > 0 {
		f.order.AppendUint64s(c.timestamp[:0], fn.Timestamp)
	}
	if f.flags&ByteCoverage == 0 {
		f.order.AppendUint64s(c.counters[:0], fn.Counters...)
	} else {
		for i, n := range fn.Counters {
			if n > 0 {
				c.counters[i] = 0
			} else if c.counters[i] == 0 {
				c.counters[i] = 0xff
			}
		}
	}
	f.order.AppendUint64s(c.uniform[:0], fn.UniformCounters...)
	copy(c.bitmap, fn.Bitmap)
}

// storeAll puts p's counts into new copies of the image's sections. Its records
// must be those of p's functions.
func (img *image) storeAll(p *Profile) {
	for s := CountersSection; s <= UniformCountersSection; s++ {
		img.parts[s].data = slices.Clone(img.parts[s].data)
	}
	if p.Uncorrelated != nil {
		img.store(p.Uncorrelated, img.wholeSections())
	}
	var r record
	var c counts
	for i := range p.Functions {
		img.record(i, &r)
		img.locate(&r, &c)
		img.store(&p.Functions[i], c)
	}
}

func sameCounts(a, b Function) bool {
	return a.Timestamp == b.Timestamp && slices.Equal(a.Counters, b.Counters) &&
		slices.Equal(a.UniformCounters, b.UniformCounters) && slices.Equal(a.Bitmap, b.Bitmap)
}
