// Package match decides which of a recording's mappings belong to which binaries.
//
// A recording says that a process had some file mapped at some addresses. It gives
// the file's path and, if we are lucky, its build id. We have binaries on disk. A
// file is taken for a binary on one of these grounds:
//
//	ground         the recorded file                          is confirmed if
//	ByBuildID      has the binary's build id                  the id is surely its own
//	ByName         has its base name, and an id is missing    its samples fit the code
//	ByCaller       was chosen by the caller's Match or Find   its samples fit the code
//	ByPlace        lies at the binary's link address          its branches prove it
//	ByLinkAddress  does not exist: there are no mappings      its branches prove it
//
// Little is certain when a mapping is read. It depends on the rest of the
// recording: on whether the sampled branches start at branch instructions of the
// binary, on whether another mapping has the binary's name or takes the file's path,
// and on the table of build ids, which a recording from a pipe has at its very
// end. And a recording may be too large, or too fleeting, to be read twice.
//
// So the work has two steps. While the recording is read, a [Matcher] gives each
// pair of a file and a binary that may belong together a [Candidate], and the
// samples of each candidate are counted apart. At the end, a [Judge] says of
// each candidate whether it holds, and only the counts of those that do are used.
//
// One file can have several candidates: one for each inode of its path (replaced.go),
// for its code in other memory (moved.go), for each place of a kernel (kernel.go), and
// for each layout of a module (module.go).
//
// # An example
//
// The binary is ./app, with build id 1111, linked at the fixed address 0x400000.
// The recording comes through a pipe:
//
//	mmap   pid 1   0x400000        /srv/server     no build id
//	mmap   pid 1   0x7f0000000000  /lib/libc.so.6  no build id
//	...    a million samples
//	ids    /srv/server is 1111, /lib/libc.so.6 is 2222
//
// Neither file has the name "app". But /srv/server lies at app's link address, so
// it becomes a candidate ByPlace. The ids are yet to come, so libc could be app
// under another name too; it becomes a candidate ByBuildID that awaits its id.
// Every sample is translated to app's addresses and counted under the candidate
// of its mapping. Then the ids arrive. That of /srv/server is app's, so its
// candidate is confirmed. That of libc is not, so its counts are thrown away, and
// its samples are reported as those of another binary.
//
// Had there been no ids, /srv/server would be confirmed only if at least three
// quarters of its sampled branches start at branch instructions of app. Had its id
// been 3333, it would be rejected.
//
// # The types
//
// A [Catalog] holds the binaries of a run, and asks the caller for more. A
// [Matcher] serves one recording, and is shared by its workers. Each worker has a
// [Cache] for each address space, whose [Window]s translate nearly every address
// without a lock.
package match
