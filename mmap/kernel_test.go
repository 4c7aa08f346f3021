package mmap_test

import (
	"errors"
	"math"
	"testing"

	"github.com/pgokit/pgokit/mmap"
)

func TestPlaceKernel(t *testing.T) {
	const (
		text, stext, initText = 0xffffffff81000000, 0xffffffff81000198, 0xffffffff82800000
		moved                 = 0x1ca00000
		name                  = "[kernel.kallsyms]"
	)
	image := imageOf(code(0x200000, text, 0xe00000), data(0x1000000, 0, 0x30000), code(0x1200000, initText, 0x1000))
	symbols := func(name string) (uint64, bool) {
		vaddr, ok := map[string]uint64{"_text": text, "_stext": stext}[name]
		return vaddr, ok
	}
	type events = []mmap.Mapping
	module := func(start mmap.Addr) mmap.Mapping { return mapping(start, 0x5000, 0, rx, "/ext4.ko") }
	for _, tt := range []struct {
		name   string
		events events
		slide  mmap.Addr
	}{
		{"_text", events{mapping(text+moved, 0x2000000, text+moved, rx, name+"_text")}, moved},
		{"_stext", events{mapping(text+moved, 0x2000000, stext+moved, rx, name+"_stext")}, moved},
		{"no symbol named", events{mapping(text+moved, 0x2000000, text+moved, 0, name)}, moved},
		{"no offset", events{mapping(text+moved, 0x2000000, 0, rx, name+"_text")}, moved},
		{
			"no offset, and cut", events{mapping(text+moved, 0x2000000, 0, rx, name),
				mapping(text+moved, 8, 0, rx, "bpf")}, moved,
		},
		{"simpleperf", events{mapping(stext+moved, math.MaxUint64, 0, rx, name)}, moved},
		{"quipper", events{mapping(0x198, 0x2000000, 0, rx, name+"_stext")}, 1<<64 - text},
		{"quipper, to address 0", events{mapping(0, 0x2000000, 0, rx, name+"_stext")}, 1<<64 - stext},
		{"old perf", events{mapping(0, math.MaxUint64, stext+moved, rx, name+"_stext"), module(0xbf000000)}, moved},
		{"hidden addresses", events{mapping(0, math.MaxUint64, 0, rx, name+"_text"), module(0), module(0x1000)}, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			m, _ := spaceOf(tt.events...).Find(stext + tt.slide)
			w := must(image.PlaceKernel(m, symbols))
			checkBothWays(t, w, stext+tt.slide, stext)
			checkBothWays(t, w, initText+0xfff+tt.slide, initText+0xfff)
			if w.First < min(text+tt.slide, stext+tt.slide) || w.Last != initText+0xfff+tt.slide {
				t.Errorf("the window %#x-%#x reaches beyond the code", w.First, w.Last)
			}
		})
	}

	for m, want := range map[mmap.Mapping]error{
		mapping(text, 0x1000, text, rx, name+"_other"):       mmap.ErrNoSymbol,
		mapping(text, 0x1000, text+0x1000, rx, name+"_text"): mmap.ErrNotMapped,
		module(text): mmap.ErrNotMapped,
	} {
		if _, err := image.PlaceKernel(m, symbols); !errors.Is(err, want) {
			t.Errorf("PlaceKernel(%v): got %v, want %v", m, err, want)
		}
	}
}
