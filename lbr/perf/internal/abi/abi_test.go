package abi

import (
	"testing"

	"github.com/pgokit/pgokit/internal/byteorder"
)

func TestAttrRoundTrip(t *testing.T) {
	want := Attr{
		Type: 1, Config: 2, Period: 3, SampleType: SampleBranchStack, ReadFormat: ReadLost, Flags: AttrTask,
		BranchSampleType: 8,
	}
	var e Encoder
	e.Attr(&want)
	if got := ParseAttr(e, byteorder.LittleEndian); got != want {
		t.Errorf("ParseAttr = %+v, want %+v", got, want)
	}
	if got := AttrSize(e, byteorder.LittleEndian); got != WrittenAttrSize || len(e) != WrittenAttrSize {
		t.Errorf("the attribute states %d bytes and has %d, want %d", got, len(e), WrittenAttrSize)
	}
}

func TestFrequencyIsNoPeriod(t *testing.T) {
	var e Encoder
	e.Attr(&Attr{Period: 4000, Flags: AttrFreq})
	if got := ParseAttr(e, byteorder.LittleEndian).Period; got != 0 {
		t.Errorf("Period = %d, want 0", got)
	}
}

func TestGenericName(t *testing.T) {
	for want, a := range map[string]Attr{
		"cycles":              {Flags: AttrExcludeUser | AttrExcludeKernel},
		"instructions:u":      {Config: 1, Flags: AttrExcludeKernel},
		"cpu-clock:k":         {Type: 1, Flags: AttrExcludeUser},
		"branches":            {Config: 8<<32 | 4},
		"r20c4":               {Type: 4, Config: 0x20c4},
		"type0/config=0xa/":   {Config: 10},
		"type2/config=0x0/:u": {Type: 2, Flags: AttrExcludeKernel},
	} {
		if got := a.GenericName(); got != want {
			t.Errorf("GenericName of %+v = %q, want %q", a, got, want)
		}
	}
}

func TestIDOffsets(t *testing.T) {
	const bodySize, none = 100, -1
	for _, tt := range []struct {
		fields          SampleType
		sample, trailer int
	}{
		{fixedFields, 0, bodySize - 8},
		{fixedFields &^ SampleIdentifier, 32, bodySize - 24},
		{SampleIP | SampleID, 8, bodySize - 8},
		{fixedFields &^ (SampleIdentifier | SampleID), none, none},
	} {
		a := Attr{SampleType: tt.fields, Flags: AttrSampleIDAll}
		if got, ok := a.SampleIDOffset(); ok != (tt.sample != none) || ok && got != tt.sample {
			t.Errorf("fields %#x: SampleIDOffset = %d, %v; want %d", tt.fields, got, ok, tt.sample)
		}
		if got, ok := a.TrailerIDOffset(bodySize); ok != (tt.trailer != none) || ok && got != tt.trailer {
			t.Errorf("fields %#x: TrailerIDOffset = %d, %v; want %d", tt.fields, got, ok, tt.trailer)
		}
	}
}
