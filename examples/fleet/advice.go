package main

import (
	"regexp"
	"strings"
)

// ownAdvice puts what a user of this command can do in place of the library's options.
var ownAdvice = strings.NewReplacer(
	"(Options.DebugFile)", "(as BINARY.debug beside it, or in a --debug-file-directory)",
	"with Options.DWP", "as BINARY.dwp beside it",
	"ProfileOptions.IgnoreProbes", "--use-dwarf-correlation",
)

var libraryOption = regexp.MustCompile(`Options\.[A-Z]`)

// advise rewords a cause, so that it asks for nothing that this command lacks.
func advise(cause string) string {
	cause = ownAdvice.Replace(cause)
	if libraryOption.MatchString(cause) {
		cause += "; fleet has no flag for that option, but profgen has"
	}
	return cause
}
