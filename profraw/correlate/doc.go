// Package correlate finds the functions of a counters-only raw profile in the binary that
// wrote it.
//
// A program built with clang's -mllvm -profile-correlate=binary or =debug-info writes
// nothing but its counters. The records that say which function each counter belongs to
// stay in sections that are not loaded, or in the debug information. So the program can
// ship without any names. A [Binaries] holds the unstripped files, and picks the one whose
// build id the profile names:
//
//	binaries, err := correlate.Open(ctx, []string{"app.debug", "/srv/symbols"}, nil)
//	if err != nil {
//		return err
//	}
//	opts := &profdata.ReadOptions{Binaries: binaries}
//	profile, err := profdata.ReadFile("default.profraw", opts)
//	if err != nil {
//		return err
//	}
//	return profile.WriteFile("app.profdata", nil)
//
// That uses package [github.com/pgokit/pgokit/profraw/profdata], which also merges
// such profiles. To get an ordinary raw profile instead, pass the result of
// [Binaries.Records] to [github.com/pgokit/pgokit/profraw.Profile.Correlate].
//
// The package tells from the binary which of the two flags built it. ELF and Mach-O files
// may have been built with either, and PE files only with =binary.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example completes a raw profile, and ExampleOpen reads one for the
//     compiler.
package correlate
