// Package script is the syntax of the text that perf script prints. It parses
// one line at a time, as bytes, and allocates nothing for the lines of a sample:
//
//	app  100  12.345678:  cycles:         [Columns]
//		          4005dc main (/bin/app)  a frame, for a [Stack]
//	 0x4005c8/0x4005dc/P/-/-/0 ...         branch entries, for [AppendEntries]
//	PERF_RECORD_EXIT(100:100):(1:1)        a side-band record, for [CutRecordName]
//	# arch : x86_64                        a line of the header
//
// Which lines belong to one sample is for package perf to decide.
package script
