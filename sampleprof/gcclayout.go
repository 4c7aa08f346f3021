package sampleprof

// This file has the layout of GCC's AutoFDO files. A word has 4 bytes and a counter 8,
// both little-endian and not aligned. What only version 3 has is in brackets.
//
//	header       the magic number, the version, 0
//	[summary]    tag; counters: total, largest count, largest head, lines, functions, rows;
//	             each row: a word of share, counters of least count and lines
//	names        tag, length, [number of files, files], number of names; each: name, [file index]
//	functions    tag, length, number; each: counter of head, [counter of first sample's time], body
//	modules      tag, 0, 0
//	working set  tag, length, rows; GCC stops reading before it
//
//	body         name index, number of lines, number of inlinees, lines; each inlinee: location, body
//	line         location, number of calls, counter; each call: type, counters of name index and calls
//	location     the line offset in the upper half of a word, and the discriminator in the lower
//	string       its length with a final NUL, and its bytes. Version 1 counts words, and pads.
//
// GCC ignores the lengths, which are in words.
const (
	gccMagic = 0x67636461 // "gcda"

	gccTagSummary    = 0xa8000000
	gccTagNames      = 0xaa000000
	gccTagFunctions  = 0xac000000
	gccTagModules    = 0xae000000
	gccTagWorkingSet = 0xaf000000

	gccWordSize    = 4
	gccCounterSize = 8

	gccWorkingSetSize = 128 * (gccWordSize + gccCounterSize)

	gccNoFile   = 0xffffffff
	gccCallType = 7 // the histogram of an indirect call's targets

	gccLineShift        = 16
	gccMaxDiscriminator = 1<<gccLineShift - 1
)
