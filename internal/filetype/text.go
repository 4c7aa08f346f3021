package filetype

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/pgokit/pgokit/internal/textio"
)

// Pieces of the patterns.
const (
	comments = `(?:[ \t]*(?:#.*)?\n)*` // and blank lines
	anyLines = `(?:.*\n)*?`
	end      = `[ \t]*\n`
	hex      = `(?:0x)?[[:xdigit:]]+`

	sampleHeader = `[^\s#].*:\d+:\d+` + end
	instrFlag    = `:(?i:ir|fe|csir|(?:not_)?entry_first|` +
		`instrument_loop_entries|single_byte_coverage|temporal_prof_traces)`
	// A name is followed by a hash, the number of counters and a counter.
	instrFunction = `[^\s\d\[#].*\n(?:# Func Hash:|(?:` + comments + hex + end + `){3})`
	boltPlace     = `[0-5] (?:\\ |\S)+ ` + hex
	boltAddress   = `(?:\w+:)?` + hex

	// An address is told from a process id by its letters or its length.
	mapLine = `(?:0x[[:xdigit:]]+|[[:xdigit:]]{8,}|\d+[a-f][[:xdigit:]]*) ` + hex + ` \S.*\n`
)

// textPatterns has what each kind of text begins with. Every line ends in LF.
var textPatterns = [numKinds]string{
	Script:            `#!`,
	LFSPointer:        `version https://git-lfs\.github\.com/spec/`,
	TextSampleProfile: comments + sampleHeader + comments + `(?: +\d+(?:\.\d+)?:| +!|` + sampleHeader + `|$)`,
	Unsymbolized:      comments + `(?:\[.*\]\s+)?[ \t]*(?:0\s+)?\d+\s+` + hex + `->?` + hex + `:\d+` + end,
	TextCGData:        comments + `:(?:outlined_hash_tree|stable_function_map)` + end,
	// A front-end profile has no flag, and begins with a function.
	TextInstrProfile: comments + `(?:` + instrFlag + end + `|` + instrFunction + `)`,
	BoltProfile:      `(?:boltedcollection|no_lbr)\s|` + boltPlace + ` ` + boltPlace + ` \d+ \d+` + end,
	BoltAggregated:   `(?:E \S+\n)?[BFfTR] ` + boltAddress + ` ` + boltAddress + `(?: ` + boltAddress + `)+` + end,
	BoltYAML:         `---\s+header:\s+profile-version:`,
	YAML:             `---(?: !\S+)?\n[-\w]`,
	Propeller:        comments + `(?:v1\n` + comments + `[mf] \S|(?:@.*\n)?![^!\s].*\n` + comments + `!![\d!])`,
	Callgrind:        `(?:(?:version|creator|pid|cmd|part|thread|desc|positions|event):.*\n|#.*\n|\n)*events: \w`,
	GoCoverageText:   `mode: (?:set|count|atomic)` + end,
	GoPreprofile:     `GO PREPROFILE V\d`,
	LCOV:             `(?:TN:.*\n)?SF:.*\n[A-Z]+:`,
	GcovReport:       ` +-: +0:Source:`,
	LLVMAssembly:     `; ModuleID = '`,
	JSON:             `\s*(?:\{\s*["}]|\[\s*[{"])`,
	Markup:           `\s*<(?i:!DOCTYPE\s|html|svg|\?xml\s)`,
	PerfReport:       comments + `(?:# (?:Overhead |Children |Total Lost Samples:)| Percent\s*\|\s+Source code)`,
	PerfStat:         comments + ` Performance counter stats for `,
	// A mapping, a branch entry, or a process and a time.
	PerfScript: anyLines + `.*(?:PERF_RECORD_MMAP2? -?\d|0x[[:xdigit:]]+/0x[[:xdigit:]]+/[-MP]N?/|` +
		`\d +(?:\[\d+\] +)?\d+\.\d{6,9}: )`,
	PerfMap:      mapLine + `(?:` + mapLine + `|$)`,
	FoldedStacks: `(?:[^\s#].* \d+\n)*?[^\s#].*;.* \d+\n`,
}

// compiledPatterns spares the work to programs that never need it.
var compiledPatterns = sync.OnceValue(func() (compiled [numKinds]*regexp.Regexp) {
	for kind, pattern := range textPatterns {
		if pattern != "" {
			compiled[kind] = regexp.MustCompile(`^(?:` + pattern + `)`)
		}
	}
	return compiled
})

// detectText returns the kind of the UTF-8 text that begins with head.
func detectText(head []byte) Kind {
	text := readHead(textio.LineFeeds(bytes.NewReader(head)), len(head))
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	for kind, pattern := range compiledPatterns() {
		if pattern != nil && pattern.Match(text) {
			return Kind(kind)
		}
	}
	return Unknown
}

// ForeignText identifies text for the reader of perf script, which skips the lines
// that it does not know and so cannot try a file first. It reports whether head
// begins text of another kind, and has no line that perf script would print.
func ForeignText(head []byte) (Kind, bool) {
	head = head[:min(len(head), TextHeadSize)]
	// This is asked of every good recording too, and the patterns are slow.
	const quickSize = 4 << 10
	kind := Identify(head[:min(len(head), quickSize)])
	// A comment may look like the first line of a script.
	if !kind.IsText() || kind == Script || kind == PerfScript {
		return kind, false
	}
	text := readHead(textio.UTF8(bytes.NewReader(head)), TextHeadSize)
	return kind, !compiledPatterns()[PerfScript].Match(text) && !bareAddress().Match(text)
}

// bareAddress matches what perf script prints with few fields: an address at the very
// start, or a frame of a call stack.
var bareAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[[:xdigit:]]{6,}\r?\n|\n\t *[[:xdigit:]]{4,}\s`)
})
