// Package correlate finds the functions of a counters-only raw profile in the binary
// that wrote it.
//
// A program built with clang's -mllvm -profile-correlate=binary or =debug-info writes
// nothing but counters. Which function they belong to is left in sections that are not
// loaded, or in the debug information, so the program can ship without any names.
// [Binaries] holds the unstripped files, and picks the right one by its build id:
//
//	binaries, err := correlate.Open(ctx, []string{"app.debug", "/srv/symbols"}, nil)
//	...
//	file, err := profraw.ReadFile("default.profraw", nil)
//	...
//	for i, p := range file.Profiles {
//		records, err := binaries.Records(p)
//		...
//		file.Profiles[i], unclaimed, err = p.Correlate(records)
//		...
//	}
//
// To merge such profiles, just set Binaries in the ReadOptions of package
// [github.com/pgokit/pgokit/profraw/profdata].
//
// The kind of correlation is found from the binary. ELF and Mach-O files may have
// either, and PE files the binary kind.
package correlate
