package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
)

// conditions says, in Markdown, how and on what the figures were taken.
func (b *bench) conditions() string {
	var text strings.Builder
	unit := "lines"
	if b.probes {
		unit = "pseudo probes"
	}
	fmt.Fprintf(&text, "Profiles by %s, from %s of %v for each way",
		unit, plural(b.recordings, "recording"), b.training)
	if b.runs > 0 {
		fmt.Fprintf(&text, "; %s of each build", plural(b.runs, "timed run"))
	}

	processor := procField("/proc/cpuinfo", "model name")
	if processor == "" {
		processor = runtime.GOARCH
	}
	clang, _, _ := strings.Cut(b.clangVersion, " (")
	fmt.Fprintf(&text, ".\n%s, %s; %s.\n", processor, plural(runtime.NumCPU(), "core"), clang)

	if b.lacksBranchStacks {
		text.WriteString("`perf record -b` was left out, since this machine has no branch stacks.\n")
	}
	return text.String()
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// procField returns the first value for a key in a file of "key: value" lines. The
// result is empty if the file or the key does not exist.
func procField(path, key string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		if strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
