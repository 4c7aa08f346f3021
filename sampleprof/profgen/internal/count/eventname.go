package count

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An eventName is the name of an event, taken apart. perf spells one event in many ways:
//
//	cycles:pu   cycles/period=9973/pu   cpu_core/cycles/pu   cpu_core/cycles:pu/
type eventName struct {
	pmu       string // such as "cpu_core", or "" if the name has none
	what      string // such as "cycles" or "event=0xc4,umask=0x20"
	modifiers string
	// sampling has the terms that say how it is sampled, such as "period=9973".
	sampling []string
}

// modifierLetters are those that perf allows after an event.
const modifierLetters = "ukhIGHpPSDWebRX"

// samplingTerms say how an event is sampled, and not what it counts.
var samplingTerms = []string{
	"period", "freq", "time", "call-graph", "stack-size", "max-stack", "branch_type", "inherit", "no-inherit",
	"overwrite", "no-overwrite", "percore", "aux-output", "aux-sample-size", "cpu",
}

// synonyms gives the usual name of the generic events that perf or Arm's PMUs have others for.
var synonyms = map[string]string{
	"cpu-cycles":          "cycles",
	"cpu_cycles":          "cycles",
	"branch-instructions": "branches",
	"faults":              "page-faults",
}

func parseEventName(text string) eventName {
	text = strings.TrimSpace(text)
	var name eventName
	first := strings.IndexByte(text, '/')
	last := strings.LastIndexByte(text, '/')
	if first == last {
		name.what, name.modifiers = cutModifiers(text)
	} else {
		terms, inner := cutModifiers(text[first+1 : last])
		name.pmu = text[:first]
		name.what, name.sampling = splitTerms(terms)
		name.modifiers = inner + strings.TrimPrefix(text[last+1:], ":")
	}
	if name.what == "" { // What stands before the terms is then the event itself.
		name.what = name.pmu
		name.pmu = ""
	}
	name.what = strings.ToLower(name.what)
	name.what = cmp.Or(synonyms[name.what], name.what)
	if digits, ok := strings.CutPrefix(name.what, "r"); ok { // a raw code, such as r20c4
		if code, err := strconv.ParseUint(strings.TrimPrefix(digits, "0x"), 16, 64); err == nil {
			name.what = fmt.Sprintf("config=%#x", code)
		}
	}
	return name
}

// cutModifiers splits "cycles:pu", and leaves a tracepoint such as "sched:sched_switch" whole.
func cutModifiers(text string) (rest, modifiers string) {
	rest, hasColon := strings.CutSuffix(strings.TrimRight(text, modifierLetters), ":")
	if !hasColon {
		return text, ""
	}
	return rest, text[len(rest)+len(":"):]
}

func splitTerms(terms string) (what string, sampling []string) {
	var others []string
	for term := range strings.SplitSeq(terms, ",") {
		if key, _, _ := strings.Cut(term, "="); slices.Contains(samplingTerms, key) {
			sampling = append(sampling, term)
		} else {
			others = append(others, term)
		}
	}
	return strings.Join(others, ","), sampling
}

// fits reports whether n has all that a user has spelled out in wanted.
func (n eventName) fits(wanted eventName) bool {
	if n.what != wanted.what || wanted.pmu != "" && wanted.pmu != n.pmu {
		return false
	}
	if slices.ContainsFunc(wanted.sampling, func(term string) bool { return !slices.Contains(n.sampling, term) }) {
		return false
	}
	return strings.Trim(wanted.modifiers, n.modifiers) == ""
}

// sharesPrivilege reports whether both events count in user code, in the kernel or in a hypervisor.
func (n eventName) sharesPrivilege(other eventName) bool {
	return strings.ContainsAny(n.privileges(), other.privileges())
}

func (n eventName) privileges() string {
	const all = "ukh"
	var named string
	for _, letter := range all {
		if strings.ContainsRune(n.modifiers, letter) {
			named += string(letter)
		}
	}
	return cmp.Or(named, all)
}
