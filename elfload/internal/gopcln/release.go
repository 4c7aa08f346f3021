package gopcln

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/elfload/internal/object"
)

// The minor versions of Go whose tables are read. Before the oldest, a table had
// no start lines. Before raising the newest, compare moduledata, _func and
// inlinedCall in its package runtime with what this package expects.
const (
	oldestMinor = 20
	newestMinor = 27
)

// A release is the version of Go that built a binary.
type release struct {
	name  string // as `go version` shows it, or "" if the binary does not say
	minor int    // 0 if the name does not say
	devel bool   // built from the sources between two releases
}

var versionPattern = regexp.MustCompile(`\bgo(\d{1,4})(?:\.(\d{1,4}))?`)

// isNewer reports whether the release may have changed the table in unknown ways.
func (r release) isNewer() bool { return r.minor > newestMinor || r.devel && r.minor == 0 }

func (r release) isOlder() bool { return r.minor != 0 && r.minor < oldestMinor }

// IsGo reports whether Go's linker had a part in f.
func IsGo(f *object.File) bool {
	for _, name := range []string{".go.buildinfo", ".go.module", ".gopclntab", ".note.go.buildid"} {
		if f.Section(name) != nil {
			return true
		}
	}
	return false
}

// readRelease reads the start of the build information. Package debug/buildinfo
// would parse the whole file again, and hides which of its errors are failed reads.
func readRelease(f *object.File) (release, error) {
	const (
		magic         = "\xff Go buildinf:"
		headerSize    = 32
		flagsField    = len(magic) + 1
		inlineStrings = 2 // a flag, since Go 1.18
		maxNameLength = 127
	)
	data, err := f.Section(".go.buildinfo").Data()
	if data.Size() <= headerSize {
		return release{}, err
	}
	c := data.At(0)
	header := c.AppendBytes(nil, headerSize)
	if c.Err() != nil || !strings.HasPrefix(string(header), magic) || header[flagsField]&inlineStrings == 0 {
		return release{}, c.Err()
	}
	length := min(uint64(c.U8()), maxNameLength, c.Left())
	return parseRelease(string(c.AppendBytes(nil, length))), c.Err()
}

// parseRelease takes names such as "go1.27.1", "go1.27rc1", "go1.28-devel_1a2b3c"
// and "devel go1.24-1a2b3c".
func parseRelease(name string) release {
	r := release{name: name, devel: strings.Contains(name, "devel")}
	match := versionPattern.FindStringSubmatch(name)
	switch {
	case match == nil:
	case match[1] != "1":
		r.minor = newestMinor + 1
	default:
		r.minor, _ = strconv.Atoi(match[2]) // It is a few digits, or none.
	}
	return r
}
