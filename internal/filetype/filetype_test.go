package filetype

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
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

// examples has the starts of files of each kind.
func examples(t *testing.T) map[Kind][]string {
	t.Helper()
	const sampleMagic = 0x5350524f463432 << 8 // "SPROF42", and a byte for the format
	padding := strings.Repeat("\x00", 24)
	longName := strings.Repeat("N4rule", 1000)
	return map[Kind][]string{
		Unknown: {
			"", "\x7fEL", "\x00\x01\x02", "hello, world\n", "# a comment\n", "12\n", "[]\n", padding + padding,
			// Text that has a magic number by chance.
			"MZserver 100 cycles:\n", "gcda_dump a*b\n", strings.Repeat(" ", 256) + "mustard", "gmon 12 cycles:\n",
			"MZ" + strings.Repeat(" ", HeadSize) + "\x00", "CTXP\n", "JiTD\n", "SIMPLEPERF\n", "go 1.26 trace\n", "gcno\n",
		},
		ELF:           {"\x7fELF\x02\x01"},
		PE:            {"MZ\x90\x00", "MZx\x00\x01\x00", "\x64\x86\x07\x00", "\x64\xaa\x07\x00"},
		PDB:           {"Microsoft C/C++ MSF 7.00\r\n\x1aDS\x00"},
		JavaClass:     {"\xca\xfe\xba\xbe\x00\x00\x00\x3d"},
		MachO:         {"\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xfe\xed\xfa\xcf", "\xca\xfe\xba\xbe\x00\x00\x00\x02"},
		WebAssembly:   {"\x00asm\x01"},
		StaticLibrary: {"!<arch>\n", "!<thin>\n"},
		Bitcode:       {"BC\xc0\xde", "\xde\xc0\x17\x0b"},

		PerfData:         {"PERFILE2", "2ELIFREP"},
		PerfDataV1:       {"PERFFILE"},
		Jitdump:          {"DTiJ\x01\x00\x00\x00"},
		SimpleperfReport: {"SIMPLEPERF\x01\x00"},
		JFR:              {"FLR\x00\x00\x02"},
		GoTrace:          {"go 1.26 trace\x00\x00\x00"},
		GoCoverageData:   {"\x00cvm\x01", "\x00cwm\x01"},
		Gmon:             {"gmon\x01\x00\x00\x00"},
		Gperftools:       {padding[:8] + "\x03" + padding[:15] + "\x10\x27"},

		StoredCounts:   {"\x89PGOCNT\n\x01\x00\x00\x00"},
		RawProfile:     {"\x81rforpl\xff", "\x81Rforpl\xff", "\xfflprofr\x81", "\xfflprofR\x81"},
		IndexedProfile: {"\xfflprofi\x81"},
		BinarySampleProfile: {
			string(binary.AppendUvarint(nil, sampleMagic|0x04)), string(binary.AppendUvarint(nil, sampleMagic|0xff)),
		},
		MemProf:           {"\x81rforpm\xff\x05\x00"},
		ContextualProfile: {"CTXP\x01\x08\x00\x00"},
		CGData:            {"\xffcgdata\x81\x04\x00"},
		SanitizerCoverage: {"\x64\xff\xff\xff\xff\xff\xbf\xc0"},
		AutoFDO:           {"adcg*704\x00\x00\x00\x00\x00\x00\x00\xaa", "adcg\x02\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xaa"},
		GCDA:              {"adcg*22B\xa0\x8f\x9f\xc4\xea\xb0Z\x9a\x00\x00\x00\xa1", "gcda\x00\x00\x00\x02"},
		GCNO:              {"oncg*22B\xa0\x8f\x9f\xc4\x00"},

		Gzip:       {"\x1f\x8b\x08"},
		Zstd:       {"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18", "\x5f\x2a\x4d\x18"},
		XZ:         {"\xfd7zXZ\x00"},
		Bzip2:      {"BZh91AY&SY"},
		LZ4:        {"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"},
		Zip:        {"PK\x03\x04", "PK\x05\x06"},
		MarkedText: {"\xef\xbb\xbfa", "\xff\xfea\x00", "\xfe\xff\x00a"},

		Perfetto: {strings.Repeat("\x0a\x06\x32\x02\x10\x06\x50\x01", 4)},
		Pprof:    {pprofStart},
		Tar:      {tarHeader(t)},
		XRay:     {"\x03\x00\x00\x00\xab\xaa\xaa\xaa\x00\xca\x9a\x3b" + padding},
		ETL:      {"\x00\x00\x01\x00" + strings.Repeat("\x00", 68) + "\x02\x00\x02\xc0"},

		Script:     {"#!/bin/sh\n"},
		LFSPointer: {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"},
		TextSampleProfile: {
			"main:100:1", "# note\n\nmain:100:1\r\n 1: 100\r\n", "[main:1 @ f]:9:1\n !CFGChecksum: 2\n",
			longName + ":1:1\n 2.1: 7\n", "a b;c 3:1:1\ng:0:0\n", "gcda_dump:10:1\n 1: 10 a*b:3\n",
		},
		Unsymbolized: {"1\n5ff-62f:4\n0\n", "0\n1\n62f->5b0:4\n", "[main:1 @ foo]\n  1\n  5ff-62f:4\n", "[]\n  1\n  5-6:4\n"},
		TextCGData:   {"# Outlined stable hash tree\n:outlined_hash_tree\n---\n"},
		TextInstrProfile: {
			":ir\n", ":fe\n", "# IR level Instrumentation Flag\n:ir\n", ":csir\n",
			longName + "\n# Func Hash:\n1\n", "main\n0x10\n1\n5\n", "a.c;f\n10\n1\n5\n",
		},
		BoltProfile:    {"no_lbr cycles:\n", "boltedcollection\n", "1 f/1 b 1 g 0 0 17\n"},
		BoltAggregated: {"B 401130 401110 5 0\n", "E cycles\nF 401110 401120 5\n"},
		BoltYAML:       {"---\nheader:\n  profile-version: 1\n"},
		YAML:           {"--- !Passed\nPass: inline\n", "---\nHeapProfileRecords:\n"},
		Propeller:      {"v1\nf main\nc 0 2\n", "!main\n!!0 2\n"},
		Callgrind:      {"# callgrind format\nversion: 1\npid: 6\n\npositions: line\nevents: Ir\n", "cmd: ./a\nevents: Ir\n"},
		GoCoverageText: {"mode: set\nm/m.go:2.13,2.14 0 1\n"},
		GoPreprofile:   {"GO PREPROFILE V1\nmain.main\n"},
		LCOV:           {"SF:/a.c\nFN:2,f\n", "TN:\nSF:/a.c\nDA:2,1\n"},
		GcovReport:     {"        -:    0:Source:a.c\n"},
		LLVMAssembly:   {"; ModuleID = 'a.c'\n"},
		JSON:           {`{"nodes":[]}`, "[\n  {\n"},
		Markup:         {"<!DOCTYPE html>\n", "\n<html>", `<?xml version="1.0"?>`},
		PerfReport:     {"#\n#\n# Total Lost Samples: 0\n", "# Overhead  Command\n", " Percent |\tSource code & Disassembly"},
		PerfStat:       {"\n Performance counter stats for 'true':\n"},
		PerfScript: {
			"PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 00:00 0 0]: r-xp /a\n",
			"  4005dc 0x4005dc/0x4005b0/P/-/-/0\n", "# header\napp  77 [001] 12.000345:  1 cycles:\n",
		},
		PerfMap:      {"18c4000 300 Builtin:A\n18c4340 304 Builtin:B\n", "0x00007f10 0x40 Interpreter\n"},
		FoldedStacks: {"app;main;f 12\n", "app 3\napp;main 12\n"},
	}
}

// pprofStart is two sample types and two strings.
const pprofStart = "\x0a\x04\x08\x01\x10\x02\x0a\x04\x08\x03\x10\x04\x32\x00\x32\x0bnanoseconds"

func TestDetect(t *testing.T) {
	heads := examples(t)
	for want := range numKinds {
		if len(heads[want]) == 0 || want.String() == "" || !strings.HasPrefix(want.Describe(), want.String()) {
			t.Errorf("kind %d (%v) lacks a name or an example", want, want)
		}
		for _, head := range heads[want] {
			if got := Detect([]byte(head)); got != want {
				t.Errorf("Detect(%.40q) = %v, want %v", head, got, want)
			}
		}
	}
	if got, want := Kind(200).Describe(), "Kind(200)"; got != want {
		t.Errorf("Describe = %q, want %q", got, want)
	}
}

func TestIdentifyLooksInside(t *testing.T) {
	gzipped := func(content string) string {
		var b bytes.Buffer
		z := gzip.NewWriter(&b)
		_, _ = io.WriteString(z, content) // a bytes.Buffer never fails
		_ = z.Close()
		return b.String()
	}
	for head, want := range map[string]Kind{
		gzipped(pprofStart):         Pprof,
		gzipped("PERFILE2h\x00"):    Gzip,
		"\ufeffmain:1:1\r\n 1: 1":   TextSampleProfile,
		"\xff\xfe:\x00i\x00r\x00":   TextInstrProfile,
		"\ufeffwords of any sort\n": Unknown,
	} {
		if got := Identify([]byte(head)); got != want {
			t.Errorf("Identify(%.40q) = %v, want %v", head, got, want)
		}
	}
}

func TestRecorder(t *testing.T) {
	text := strings.Repeat("# a comment\n", 500) + "main:1:1\n 1: 1\n"
	r := NewRecorder(strings.NewReader(text))
	if _, err := io.CopyN(io.Discard, r, 100); err != nil {
		t.Fatal(err)
	}
	if kind, isForeign := r.Foreign(Unsymbolized); kind != TextSampleProfile || !isForeign {
		t.Errorf("Foreign(Unsymbolized) = %v, %v; want a foreign sample profile", kind, isForeign)
	}
	if _, isForeign := r.Foreign(TextSampleProfile); isForeign {
		t.Error("Foreign takes the parser's own kind for a foreign one")
	}
}

// A reader of text refuses the other kinds without trying, so they must not be text.
func TestTextIsKnownByPatternsAlone(t *testing.T) {
	for kind := Unknown + 1; kind < numKinds; kind++ {
		if hasPattern := textPatterns[kind] != ""; hasPattern != (kind.IsText() && kind != MarkedText) {
			t.Errorf("%v: IsText = %v, but it has a pattern: %v", kind, kind.IsText(), hasPattern)
		}
	}
}

func FuzzIdentify(f *testing.F) {
	f.Add([]byte(pprofStart))
	f.Add([]byte("main:1:1\n 1: 1\n"))
	f.Fuzz(func(t *testing.T, head []byte) {
		if kind := Identify(head); kind >= numKinds || kind == MarkedText {
			t.Errorf("Identify(%q) = %v", head, kind)
		}
	})
}

func TestForeignText(t *testing.T) {
	for head, want := range map[string]bool{
		"app;main 3\n":            true,
		"main:1:1\n 1: 1\n":       true,
		"18c4000 300 Builtin:A\n": true,

		"#!perf script\n401130\n":                                                          false,
		"1234567 401130 main\n1234567 401134 main\n":                                       false,
		"          401130\n          401134\n":                                             false,
		"app 77 cycles: \n\t401130\n\t401134\n":                                            false,
		"PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0]: r-xp /a\n401130\n401134\n401138\n": false,
	} {
		if kind, got := ForeignText([]byte(head)); got != want {
			t.Errorf("ForeignText(%q) = %v, %v; want %v", head, kind, got, want)
		}
	}
}
