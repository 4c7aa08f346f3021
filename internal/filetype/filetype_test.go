package filetype

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func tarHeader(t *testing.T) string {
	t.Helper()
	var b bytes.Buffer
	if err := tar.NewWriter(&b).WriteHeader(&tar.Header{Name: "perf.data"}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestDetect(t *testing.T) {
	const sampleMagic = 0x5350524f463432 << 8 // "SPROF42", and a byte for the format
	heads := map[Kind][]string{
		Unknown: {
			"", "\x7fEL", "\x00\x01\x02", "main:100:1\n",
			// Text that has a magic number by chance.
			"MZserver 100 cycles:\n", "gcda_dump:10:1\n 1: 10 a*b:3\n", strings.Repeat(" ", 256) + "mustard",
			"MZ" + strings.Repeat(" ", HeadSize) + "\x00",
		},
		ELF:              {"\x7fELF\x02\x01"},
		PE:               {"MZ\x90\x00", "MZx\x00\x01\x00", "\x64\x86\x07\x00", "\x64\xaa\x07\x00"},
		MachO:            {"\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xfe\xed\xfa\xcf", "\xca\xfe\xba\xbe"},
		WebAssembly:      {"\x00asm\x01"},
		StaticLibrary:    {"!<arch>\n", "!<thin>\n"},
		Bitcode:          {"BC\xc0\xde"},
		Script:           {"#!/bin/sh\n"},
		PerfData:         {"PERFILE2", "2ELIFREP"},
		PerfDataV1:       {"PERFFILE"},
		RawProfile:       {"\x81rforpl\xff", "\x81Rforpl\xff", "\xfflprofr\x81", "\xfflprofR\x81"},
		IndexedProfile:   {"\xfflprofi\x81"},
		TextInstrProfile: {":ir\n", ":fe\n", "# IR level Instrumentation Flag\n"},
		BinarySampleProfile: {
			string(binary.AppendUvarint(nil, sampleMagic|0x04)), string(binary.AppendUvarint(nil, sampleMagic|0xff)),
		},
		GCOV:       {"adcg*704", "gcda\x00\x00\x00\x02"},
		Gzip:       {"\x1f\x8b\x08"},
		Zstd:       {"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18", "\x5f\x2a\x4d\x18"},
		XZ:         {"\xfd7zXZ\x00"},
		Bzip2:      {"BZh91AY&SY"},
		LZ4:        {"\x04\x22\x4d\x18"},
		Zip:        {"PK\x03\x04"},
		Tar:        {tarHeader(t)},
		MarkedText: {"\xef\xbb\xbfa", "\xff\xfea\x00", "\xfe\xff\x00a"},
	}
	for i := range kinds {
		want := Kind(i)
		if len(heads[want]) == 0 || want.String() == "" {
			t.Errorf("kind %d (%v) lacks a name or an example", i, want)
		}
		for _, head := range heads[want] {
			if got := Detect([]byte(head)); got != want {
				t.Errorf("Detect(%.20q) = %v, want %v", head, got, want)
			}
		}
	}
	if got, want := Kind(200).String(), "Kind(200)"; got != want {
		t.Errorf("String = %q, want %q", got, want)
	}
}

func TestGroups(t *testing.T) {
	for _, tt := range []struct {
		name string
		is   func(Kind) bool
		want []Kind
	}{
		{"IsText", Kind.IsText, []Kind{Script, TextInstrProfile, MarkedText}},
		{"IsPacked", Kind.IsPacked, []Kind{Gzip, Zstd, XZ, Bzip2, LZ4, Zip, Tar}},
		{"IsInstrProfile", Kind.IsInstrProfile, []Kind{RawProfile, IndexedProfile, TextInstrProfile}},
	} {
		for i := range kinds {
			if got := tt.is(Kind(i)); got != slices.Contains(tt.want, Kind(i)) {
				t.Errorf("%s(%v) = %v", tt.name, Kind(i), got)
			}
		}
	}
}
