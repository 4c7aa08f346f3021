package elfload

import (
	"bytes"

	"github.com/pgokit/pgokit/elfload/internal/gopcln"
)

// The remedies for missing debug information.
const (
	adviceC    = "build it with -g"
	adviceRust = "build it with debug = true and strip = false under [profile.release] in Cargo.toml, " +
		"as cargo otherwise strips debug information (without cargo: rustc -C debuginfo=2)"
	adviceMixed = "; its C or C++ code needs -g too"
	adviceGo    = "build it without -s or -w in -ldflags"
	adviceCgo   = adviceGo + ", and with -g in CGO_CFLAGS, as its C code needs DWARF"
	// Stripping may have taken only the debug information, which leaves no trace.
	adviceKeep     = "; if it was stripped after linking, give its debug file (Options.DebugFile)"
	adviceStripped = "it was stripped, so give its debug file (Options.DebugFile), or do not strip it and "
	adviceModule   = "build the kernel with CONFIG_DEBUG_INFO or CONFIG_AUTOFDO_CLANG, and give the module from its " +
		"build tree or debug package, as an installed one is often stripped"
)

// DebugInfoAdvice says how to get debug information for code of the binary that
// has none, in the terms of the toolchain that built it: cargo, Go or a C compiler.
// It is a clause for the end of a message, which begins like "build it with -g".
// Its wording may change.
//
// It also fits a binary of which only a part, such as Rust's standard library, has
// debug information. It may read much of the binary, so call it only for a message.
func (f *File) DebugInfoAdvice() string {
	if f.isModule() {
		return adviceModule
	}
	debug, err := f.debugInput()
	lacksDWARF := err != nil || !debug.hasDWARF()
	if lacksDWARF && f.binary.Section(".symtab") == nil {
		return adviceStripped + f.buildAdvice()
	}
	return f.buildAdvice() + adviceKeep
}

// buildAdvice tells the toolchain by what survives stripping.
func (f *File) buildAdvice() string {
	if gopcln.IsGo(f.binary.File) {
		if table, _ := f.goFuncs(); table != nil {
			return adviceCgo
		}
		return adviceGo
	}
	// Some tools strip the compilers' names. The messages of Rust's panics name its library's files.
	isRust := f.sectionHas(".comment", "rustc version") || f.sectionHas(".rodata", "library/core/src/")
	switch {
	case !isRust:
		return adviceC
	case f.sectionHas(".comment", "clang version") || f.sectionHas(".dynstr", "libstdc++.so"):
		return adviceRust + adviceMixed
	}
	return adviceRust
}

// sectionHas reports whether a section of the binary holds text. One that cannot
// be read does not, which at worst makes the advice less apt.
func (f *File) sectionHas(name, text string) bool {
	const chunkSize = 64 << 10
	data, _ := f.binary.Section(name).Data()
	c := data.Scan().At(0)
	var window []byte
	for c.Left() > 0 {
		tail := window[max(0, len(window)-len(text)):]
		window = append(window[:0], tail...)
		window = c.AppendBytes(window, min(c.Left(), chunkSize))
		if bytes.Contains(window, []byte(text)) {
			return true
		}
	}
	return false
}
