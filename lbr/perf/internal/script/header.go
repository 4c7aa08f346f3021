package script

import "strings"

// ParseArchLine parses this line of perf script --header:
//
//	# arch : x86_64
func ParseArchLine(line string) (arch string, ok bool) { return strings.CutPrefix(line, "# arch : ") }

// A DeclaredEvent is what the header says of an event.
type DeclaredEvent struct {
	Name string
	// BranchSampleType is like "USER|ANY_CALL" or, in old versions, a decimal
	// number. It is "" for an event without branch stacks.
	BranchSampleType string
	// Precise is set if its samples have exact addresses.
	Precise bool
	// HidesKernel is set if it samples the kernel, but leaves that out of call stacks.
	HidesKernel bool
}

// ParseEventLine parses a line of perf script --header that declares an event:
//
//	# event : name = cycles:u, , size = 128, branch_sample_type = USER|ANY_CALL
func ParseEventLine(line string) (e DeclaredEvent, ok bool) {
	line, ok = strings.CutPrefix(line, "# event : name = ")
	if !ok {
		return e, false
	}
	value := func(field string) string {
		_, after, _ := strings.Cut(line, " "+field+" = ")
		text, _, _ := strings.Cut(after, ",")
		return text
	}
	isSet := func(field string) bool { return value(field) != "" && value(field) != "0" }
	e.Name, _, _ = strings.Cut(line, ", ")
	e.BranchSampleType = value("branch_sample_type")
	e.Precise = isSet("precise_ip")
	e.HidesKernel = isSet("exclude_callchain_kernel") && !isSet("exclude_kernel")
	return e, true
}
