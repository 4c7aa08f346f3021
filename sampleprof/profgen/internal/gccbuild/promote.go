package gccbuild

import (
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/sampleprof"
)

// This file is for GCC 11, which cannot promote an indirect call by its targets. It does so
// only if the profile has the target inlined at the call, and then inlines it again without
// asking whether it can.

// leeway is the factor by which chance can make two counts differ that should be equal.
const leeway = 2

// An indirectCall is a line of the profile that calls through a pointer.
type indirectCall struct {
	caller *sampleprof.Function
	at     sampleprof.Location
}

// isPromoted reports whether the binary has inlined at the call either a target, or a function
// that runs far more often than that target is called.
func (call indirectCall) isPromoted(target string, calls uint64) bool {
	for at, inlinee := range call.caller.Inlinees() {
		if at == call.at && (inlinee.Name() == target || inlinee.EntryEstimate()/leeway > calls) {
			return true
		}
	}
	return false
}

// inlineUsualTargets adds, at each hot indirect call, a copy of the function that it mostly
// calls, if that is safe to inline.
func (a *adder) inlineUsualTargets(b *builder) {
	isSimple := make(map[string]bool)
	for _, body := range b.bodies {
		name := a.name(body.root.fn)
		others, isKnown := isSimple[name]
		isSimple[name] = (others || !isKnown) && b.isSimple(body)
	}
	hot := a.profile.Summary().HotThreshold()
	for call, all := range a.indirectCalls {
		for name, n := range call.caller.Calls(call.at) {
			isUsual := n >= all-all/4
			if n < hot || !isUsual || !isSimple[name] || call.isPromoted(name, n) {
				continue
			}
			callee := a.profile.Function(name)
			addShare(call.caller.AddInlinee(call.at, name), callee, float64(n)/float64(max(callee.Head, n)))
		}
	}
}

// isSimple reports whether a body is short, and has no loop, no call and no intrinsic. That
// rules out setjmp, variable arguments, and code for other processors than its caller's.
func (b *builder) isSimple(body *body) bool {
	const maxSize = 256
	span := body.code.Spans[0]
	if len(body.code.Spans) > 1 || span.End-span.Start > maxSize || body.symbol.IsPart {
		return false
	}
	for inst := range b.table.Insts(span) {
		isJump := inst.Kind == elfload.Jump || inst.Kind == elfload.CondJump
		staysInside := span.Start <= inst.Target && inst.Target < span.End
		if inst.Kind != elfload.Plain && inst.Kind != elfload.Return && (!isJump || !staysInside) {
			return false
		}
		for _, frame := range b.table.Frames(inst.Addr) {
			if strings.HasSuffix(frame.File, "intrin.h") || strings.Contains(frame.File, "/arm_") {
				return false
			}
		}
	}
	return body.root.hottest()/leeway <= body.head
}

// hottest returns the largest count of a line, in the node or its inlinees.
func (n *node) hottest() (count uint64) {
	for _, l := range n.lines {
		count = max(count, l.count)
	}
	for _, inlinee := range n.inlinees {
		count = max(count, inlinee.hottest())
	}
	return count
}

// addShare adds a share, from 0 to 1, of the lines and inlinees of src to dst.
func addShare(dst, src *sampleprof.Function, share float64) {
	for loc, n := range src.Lines() {
		dst.AddSamples(loc, uint64(min(float64(n)*share, 1<<63)))
	}
	for loc, inlinee := range src.Inlinees() {
		addShare(dst.AddInlinee(loc, inlinee.Name()), inlinee, share)
	}
}
