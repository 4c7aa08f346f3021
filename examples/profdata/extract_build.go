package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profraw"
)

// frontEnd is the word of --instrumentation for what has no flag.
const frontEnd = "front-end"

// An instrumentationWord is a word of --instrumentation, and the flags that it stands for.
type instrumentationWord struct {
	word  string
	flags profraw.Flags
}

var instrumentationWords = []instrumentationWord{
	{frontEnd, 0},
	{"ir", profraw.IR},
	{"single-byte", profraw.ByteCoverage},
	{"context-sensitive", profraw.ContextSensitive},
	{"entry-first", profraw.EntryFirst},
	{"loop-entries", profraw.LoopEntries},
	{"entry-only", profraw.EntryOnly | profraw.ByteCoverage},
	{"temporal", profraw.Temporal},
	{"debug-info", profraw.DebugCorrelate},
}

// spell returns the words that stand for some of the flags.
func spell(flags profraw.Flags) []string {
	var words []string
	for _, w := range instrumentationWords {
		if w.flags != 0 && flags&w.flags == w.flags {
			words = append(words, w.word)
		}
	}
	return words
}

func allWords() string { return frontEnd + ", " + strings.Join(spell(^profraw.Flags(0)), ", ") }

func parseInstrumentation(list string) (profraw.Flags, error) {
	var flags profraw.Flags
	words := strings.Split(list, ",")
	for _, word := range words {
		i := slices.IndexFunc(instrumentationWords, func(w instrumentationWord) bool { return w.word == word })
		if i < 0 {
			return 0, fmt.Errorf("expected a list of %s", allWords())
		}
		flags |= instrumentationWords[i].flags
	}
	isFrontEnd := slices.Contains(words, frontEnd)
	switch {
	case isFrontEnd == (flags&profraw.IR != 0):
		return 0, errors.New("expected either front-end or ir in the list")
	case isFrontEnd && flags&^profraw.ByteCoverage != 0:
		return 0, errors.New("only single-byte goes with front-end")
	}
	return flags, nil
}

// buildFlags are what the command line says of how an image was built.
type buildFlags struct {
	llvm  int            // 0 if not given
	flags *profraw.Flags // nil if not given
}

func (b *buildFlags) declare(f *cli.FlagSet) {
	f.Func("llvm", "the major `release` of LLVM that built the image, if that does not tell", b.setLLVM)
	f.Sets("llvm", "Sections.Version")
	f.Func("instrumentation", "how the image was instrumented, if it does not tell: "+
		"a `list`, such as ir,entry-first, of "+allWords(), b.setInstrumentation)
	f.Sets("instrumentation", "Sections.Flags")
}

func (b *buildFlags) setInstrumentation(list string) error {
	flags, err := parseInstrumentation(list)
	b.flags = &flags
	return err
}

func (b *buildFlags) setLLVM(value string) error {
	b.llvm, _ = strconv.Atoi(value) // what is no number is no release
	if profraw.VersionOfLLVM(b.llvm) == 0 {
		return errors.New("expected a release from 13 to 23")
	}
	return nil
}

// apply sets the version and the flags of fw, from the image and the command line.
func (b *buildFlags) apply(fw *firmware) error {
	known := fw.build
	fw.Version = cmp.Or(known.Version, profraw.VersionOfLLVM(b.llvm))
	fw.Flags = known.Flags
	switch {
	case b.llvm != 0 && profraw.VersionOfLLVM(b.llvm) != fw.Version:
		return fmt.Errorf("--llvm=%d means raw version %d, but the image has version %d",
			b.llvm, profraw.VersionOfLLVM(b.llvm), fw.Version)
	case b.flags != nil && !known.Allows(*b.flags):
		return fmt.Errorf("--instrumentation contradicts the image, which has %s", describe(known))
	case b.flags != nil:
		fw.Flags = *b.flags
	case known.Unknown != 0:
		return errUntold(known, fw.Version == 0)
	}
	if fw.Version == 0 {
		return errors.New("the image does not tell which LLVM instrumented it: its section .comment names no clang " +
			"that fits, or several; give --llvm=RELEASE")
	}
	return fw.Flags.Check()
}

// describe says what is known of an image's instrumentation, in the words of --instrumentation.
func describe(known profraw.Build) string {
	words := spell(known.Flags)
	if (known.Flags|known.Unknown)&profraw.IR == 0 {
		words = slices.Insert(words, 0, frontEnd)
	}
	var parts []string
	if len(words) > 0 {
		parts = append(parts, strings.Join(words, ","))
	}
	possible := slices.DeleteFunc(spell(known.Flags|known.Unknown), func(word string) bool {
		return slices.Contains(words, word)
	})
	if len(possible) > 0 {
		parts = append(parts, "perhaps any of "+strings.Join(possible, ", "))
	}
	return strings.Join(parts, ", and ")
}

// errUntold is the error for an image that does not tell all its flags.
func errUntold(known profraw.Build, needsRelease bool) error {
	example := "--instrumentation=" + strings.Join(spell(known.Flags|profraw.IR), ",")
	if known.Flags&profraw.IR == 0 {
		// Either kind would be accepted, so suggest neither more than the other.
		words := slices.Insert(spell(known.Flags), 0, frontEnd)
		example += " for -fprofile-generate or --instrumentation=" + strings.Join(words, ",") +
			" for -fprofile-instr-generate"
	}
	if needsRelease {
		example += ", with a release such as --llvm=22"
	}
	return fmt.Errorf("the image lacks the symbol __llvm_profile_raw_version, which --gc-sections, LTO and strip "+
		"remove, and so does not tell all of how it was instrumented (it has %s); "+
		"link with -Wl,--undefined=__llvm_profile_raw_version and do not strip the image, "+
		"or say how it was built, as in %s", describe(known), example)
}
