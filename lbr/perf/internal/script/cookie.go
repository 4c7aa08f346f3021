package script

import "bytes"

// Since 6.19, perf script --no-merge-callchains prints a deferred call stack
// apart from its samples, each of which ends in a cookie:
//
//	app  100  12.345678:  cycles:
//		ffffffff8360012f entry_SYSCALL_64 ([kernel.kallsyms])
//		       b00000006 (cookie) ([unknown])
//
//	app  100  12.345690: DEFERRED CALLCHAIN [cookie: b00000006]
//		          4005dc main (/bin/app)
//
// Without that option it leaves only the cookies whose stacks never came.
const (
	deferredMark = "DEFERRED CALLCHAIN"
	cookieMark   = " (cookie)"
)

// ParseCookie parses [Columns.Deferred].
func ParseCookie(text []byte) (uint64, bool) {
	text, ok := bytes.CutPrefix(text, []byte(" [cookie: "))
	digits, _, closed := bytes.Cut(text, []byte("]"))
	cookie, isHex := parseHex(digits)
	return cookie, ok && closed && isHex
}

// LooksLikeCookie reports whether a frame has the shape of the kernel's cookies,
// which have a count in their upper half and a CPU's number in the lower. It is
// all there is to tell them by where text has no sym column.
func LooksLikeCookie(frame uint64) bool {
	const maxCPUs = 8192
	return frame>>32 != 0 && uint32(frame) < maxCPUs
}
