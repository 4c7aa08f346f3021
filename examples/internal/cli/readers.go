package cli

import "strings"

// commandsFor pairs the library's words for the reader of a kind of file with the
// commands that take such a file, and likewise for a spoiled one.
var commandsFor = strings.NewReplacer(
	"ReadOptions.SkipOverwritten", "'profdata merge --failure-mode=warn'",
	"which package elfload reads", "which profgen takes as --binary, and profdata as --binary-file",
	"which package profgen reads as a recording", "which profgen takes as --perfdata or --perfscript",
	"which packages lbr and profgen read", "which profgen takes as --unsymbolized-profile",
	"which package profdata reads", "which profdata show, merge and overlap take without --sample",
	"which package sampleprof reads",
	"which profdata show, merge and overlap take with --sample, and profgen as --llvm-sample-profile",
)

// NameCommands returns err, with commands in place of the package that it
// recommends for a file of the wrong kind, and of the option that only a merge has.
func NameCommands(err error) error {
	if err == nil {
		return nil
	}
	return rewordedError{err}
}

type rewordedError struct{ cause error }

func (e rewordedError) Error() string { return commandsFor.Replace(e.cause.Error()) }
func (e rewordedError) Unwrap() error { return e.cause }
