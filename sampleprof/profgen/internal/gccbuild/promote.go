package gccbuild

import (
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

// A callSite is what the bodies tell of an indirectCall.
type callSite struct {
	calls uint64 // of all targets
	// isAmbiguous says that the line has several indirect calls, which GCC would all promote to
	// the same function, whatever their signatures.
	isAmbiguous bool
}

// inlineUsualTargets adds, at each hot indirect call, a copy of the function that it mostly
// calls, if that is safe to inline.
func (a *adder) inlineUsualTargets(b *builder) {
	// A name with bodies in several files gets the file "".
	files := make(map[string]string)
	bodies := make(map[string]*body)
	for _, body := range b.bodies {
		name := a.name(body.root.fn)
		file := body.root.fn.place().file
		if other, ok := files[name]; ok && other != file {
			file = ""
		}
		files[name] = file
		bodies[name] = body
	}
	hot := a.profile.Summary().HotThreshold()
	for call, site := range a.indirectCalls {
		isTopLevel := a.profile.Function(call.caller.Name()) == call.caller
		if !isTopLevel || site.isAmbiguous {
			continue
		}
		for name, n := range call.caller.Calls(call.at) {
			isUsual := n >= site.calls-site.calls/4
			isInSameFile := files[name] != "" && files[name] == files[call.caller.Name()]
			if n < hot || !isUsual || !isInSameFile || call.isPromoted(name, n) || !b.isSafeToInline(bodies[name]) {
				continue
			}
			callee := a.profile.Function(name)
			addShare(call.caller.AddInlinee(call.at, name), callee, float64(n)/float64(max(callee.Head, n)))
		}
	}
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
