package main

import (
	"os"
	"path/filepath"
	"slices"
)

// many reports whether the output is a directory of profiles.
func (f *flags) many() bool { return len(f.binaries) > 1 || f.binaryDir != "" }

// conflict says what is wrong with the flags as a whole, or returns "".
func (f *flags) conflict() string {
	inputs := slices.Concat(f.recordings, f.unsymbolized, f.profiles)
	stdin := slices.Index(inputs, "-")
	recorded := len(f.recordings) > 0
	converts := !f.list && !f.disassemble
	kept := slices.Concat(f.recordings, f.unsymbolized, f.binaries, []string{f.load.DebugFile, f.load.DWP})
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{!f.list && len(f.binaries) == 0 && f.binaryDir == "", "--binary is required"},
		{!f.disassemble && len(inputs) == 0, "an input is required: --perfdata, --perfscript, --unsymbolized-profile or --llvm-sample-profile"},
		{converts && f.output == "", "--output is required"},
		{len(inputs) != max(len(f.recordings), len(f.unsymbolized), len(f.profiles)), "recordings, --unsymbolized-profile and --llvm-sample-profile cannot be used together"},
		{stdin >= 0 && (f.showMmaps || slices.Contains(inputs[stdin+1:], "-")), "standard input can be read only once, and not for --show-mmap-events"},
		{!recorded && (f.list || f.skipSymbolization || f.showMmaps || f.report != "" || f.many()), "--list, --skip-symbolization, --show-mmap-events, --report and several binaries need --perfdata or --perfscript"},
		{!recorded && (len(f.count.PIDs) > 0 || f.count.Event != "" || f.count.MinUsed > 0), "--pid, --event and --min-used need --perfdata or --perfscript"},
		{f.many() && (f.disassemble || f.output == "-" || f.count.Kernel || f.load.DebugFile != "" || f.load.DWP != ""), "--show-disassembly-only, --output=-, --kernel, --debug-binary and --dwp need a single --binary"},
		{f.list && (len(f.count.PIDs) > 0 || f.count.Event != "" || f.count.MinUsed > 0), "--list shows all that a recording holds, and takes no --pid, --event or --min-used"},
		{converts && overwrites(f.output, append(kept, f.report)), "--output names an input, or the report"},
		{overwrites(f.report, slices.Concat(kept, f.profiles)), "--report names an input"},
		{!converts && f.report != "", "--report needs a run that makes a profile"},
		{f.output == "-" && (f.report == "-" || f.showMmaps || f.showDensity), "--output=- leaves no room for other output"},
		{f.format.pprof && (f.skipSymbolization || len(f.profiles) > 0), "--format=pprof goes with neither --skip-symbolization nor --llvm-sample-profile"},
	} {
		if rule.broken {
			return rule.message
		}
	}
	return ""
}

// overwrites reports whether writing a file would replace one of some others.
func overwrites(path string, others []string) bool {
	info, err := os.Stat(path)
	if path == "" || path == "-" || err == nil && !info.Mode().IsRegular() {
		return false
	}
	return slices.ContainsFunc(others, func(other string) bool {
		otherInfo, otherErr := os.Stat(other)
		return filepath.Clean(other) == filepath.Clean(path) || err == nil && otherErr == nil && os.SameFile(info, otherInfo)
	})
}
