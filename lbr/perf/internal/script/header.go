package script

import "strings"

// ParseArchLine parses this line of perf script --header:
//
//	# arch : x86_64
func ParseArchLine(line string) (arch string, ok bool) { return strings.CutPrefix(line, "# arch : ") }

// ParseEventLine parses a line of perf script --header that declares an event
// with branch stacks:
//
//	# event : name = cycles:u, , size = 128, branch_sample_type = USER|ANY_CALL
//
// Old versions print the branch_sample_type as a decimal number.
func ParseEventLine(line string) (name, branchSampleType string, ok bool) {
	line, isEvent := strings.CutPrefix(line, "# event : name = ")
	_, after, hasBranches := strings.Cut(line, " branch_sample_type = ")
	name, _, _ = strings.Cut(line, ", ")
	branchSampleType, _, _ = strings.Cut(after, ",")
	return name, branchSampleType, isEvent && hasBranches
}
