package output

import (
	"fmt"
	"path/filepath"

	"github.com/pgokit/pgokit/sampleprof/profgen"
)

// Names names the outputs in a directory: each after its binary, with the build id or
// a number for the later ones of one name. A result that failed takes up no name.
func (f Format) Names(results []*profgen.Result) []string {
	return f.NamesWithFound(results, len(results))
}

// NamesWithFound is like Names, but only the first numNamed binaries have paths that the
// user chose. The others were found, perhaps as a copy or by a link, and are named
// after the file that was recorded.
func (f Format) NamesWithFound(results []*profgen.Result, numNamed int) []string {
	names := make([]string, len(results))
	taken := make(map[string]bool)
	for i, r := range results {
		base := filepath.Base(r.Binary.Name())
		// perf's build-id cache calls every binary "elf", and /proc calls it "exe".
		if i >= numNamed || base == "elf" || base == "exe" {
			base = r.RecordedName()
		}
		name := base + f.Suffix
		if taken[name] && r.Report.BuildID != "" {
			name = base + "." + r.Report.BuildID.String() + f.Suffix
		}
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s.%d%s", base, n, f.Suffix)
		}
		names[i] = name
		taken[name] = r.Err == nil
	}
	return names
}
