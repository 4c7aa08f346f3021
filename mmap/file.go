package mmap

import (
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"
)

// A BuildID holds the raw bytes of a GNU build id, not their hexadecimal form.
// One that is empty or all zero bytes stands for none.
type BuildID string

// recordedIDSize is the room that perf's records have for a build id.
const recordedIDSize = 20

// ParseBuildID returns the id that text spells in hexadecimal. Its error wraps
// [ErrMalformed].
func ParseBuildID(text string) (BuildID, error) {
	raw, err := hex.DecodeString(text)
	if err != nil {
		return "", fmt.Errorf("%w: build id %.80q is not pairs of hexadecimal digits", ErrMalformed, text)
	}
	return BuildID(raw), nil
}

// String returns the id in hexadecimal.
func (id BuildID) String() string { return hex.EncodeToString([]byte(id)) }

// IsZero reports whether the id stands for none.
func (id BuildID) IsZero() bool { return strings.TrimLeft(string(id), "\x00") == "" }

// Matches reports whether both ids are present and name the same build. Either
// may have been cut to 20 bytes, or padded to 20 with zeros, as perf does.
func (id BuildID) Matches(other BuildID) bool {
	short, long := id, other
	if len(short) > len(long) {
		short, long = long, short
	}
	if short.IsZero() || long[:len(short)] != short {
		return false
	}
	wasCut := len(short) == recordedIDSize
	wasPadded := len(long) == recordedIDSize && long[len(short):].IsZero()
	return len(short) == len(long) || wasCut || wasPadded
}

// A File is what tells a binary's mappings from all others. It is a plain,
// comparable value. The zero value matches nothing.
type File struct {
	_ struct{}
	// Path is the binary's path on this host; only its last element counts.
	// Mappings name a link's target, so resolve symbolic links first if there
	// may be no build id to go by.
	Path string
	// BuildID is the binary's build id, if it has one.
	BuildID BuildID
}

// A Match says how a mapping relates to a [File]. More values may be added.
type Match uint8

// The results of [File.Match].
const (
	NoMatch    Match = iota // another file, or no file
	ByBuildID               // the same build id, whatever the name
	ByName                  // the same base name, and an id is missing
	OtherBuild              // the same base name, but another id
)

// OK reports whether the mapping is the file's.
func (m Match) OK() bool { return m == ByBuildID || m == ByName }

// String describes the match in a few words.
func (m Match) String() string {
	switch m {
	case NoMatch:
		return "no match"
	case ByBuildID:
		return "by build id"
	case ByName:
		return "by name"
	case OtherBuild:
		return "other build"
	}
	return fmt.Sprintf("Match(%d)", uint8(m))
}

// Match says whether m maps the file. Build ids decide, and only where one is
// missing does the base name. The kernel's mapping has the name of any file
// whose name begins with "vmlinux", and a module's that of any file with the same
// [Mapping.ModuleName].
func (f File) Match(m Mapping) Match {
	switch {
	case f.BuildID.Matches(m.BuildID):
		return ByBuildID
	case !f.hasNameOf(m):
		return NoMatch
	case f.BuildID.IsZero() || m.BuildID.IsZero():
		return ByName
	}
	return OtherBuild
}

func (f File) hasNameOf(m Mapping) bool {
	// The path may be what /proc/PID/exe links to, and so marked as deleted.
	own := Mapping{Path: filepath.ToSlash(f.Path)}.BaseName()
	if m.IsKernel() && strings.HasPrefix(own, "vmlinux") {
		return true
	}
	if module, ok := (Mapping{Path: own}).ModuleName(); ok {
		recorded, _ := m.ModuleName()
		return recorded == module
	}
	return own != "" && own == m.BaseName() && !m.IsAnonymous()
}

// MarshalText returns the id in hexadecimal.
func (id BuildID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is [ParseBuildID].
func (id *BuildID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseBuildID(string(text))
	return err
}
