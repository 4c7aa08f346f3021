package mmap

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/limit"
	"github.com/pgokit/pgokit/internal/textio"
)

// ReadOptions adjusts [ReadMaps]. Nil or the zero value means the defaults.
type ReadOptions struct {
	_ [0]func()
	// MaxLineLength is the most bytes that a line may have. 0 means 16 MiB.
	MaxLineLength int
}

// ReadMaps returns the space that the text of /proc/PID/maps or smaps lists.
// The text may have a byte order mark, any line ending, blank lines and lines
// that begin with "#". It has no build ids, and no mark at its end: a copy that
// was cut after a line's inode field reads as a shorter list. Empty text, which
// a kernel thread or a zombie has, is an empty space.
//
// A path keeps its inner spaces and any " (deleted)", and the kernel's "\012"
// becomes a newline again. Anonymous executable memory that exactly fills a hole
// between two pieces of one image is text that was moved onto huge pages, and
// becomes part of that image.
//
// Bad text gives a [*FormatError]. With any error the space is empty.
func ReadMaps(r io.Reader, opts *ReadOptions) (Space, error) {
	opts = cmp.Or(opts, new(ReadOptions))
	mappings, err := scanMaps(textio.NewScanner(r, limit.Or(opts.MaxLineLength, limit.LineLength)))
	if err != nil {
		return Space{}, err
	}
	adoptMovedText(mappings)
	var space Space
	for _, m := range mappings {
		space.Map(m)
	}
	return space, nil
}

// ReadMapsFile is [ReadMaps] for a file, such as "/proc/self/maps".
func ReadMapsFile(path string, opts *ReadOptions) (Space, error) {
	f, err := os.Open(path)
	if err != nil {
		return Space{}, err
	}
	defer f.Close()
	space, err := ReadMaps(f, opts)
	if _, ok := errors.AsType[*FormatError](err); ok { // the others name the file
		err = fmt.Errorf("%s: %w", path, err)
	}
	return space, err
}

func scanMaps(lines *textio.Scanner) ([]Mapping, error) {
	var mappings []Mapping
	for lines.Scan() {
		line := strings.Trim(lines.Text(), blanks)
		if line == "" || line[0] == '#' {
			continue
		}
		if len(mappings) > 0 && isSmapsDetail(line) {
			continue
		}
		m, err := parseMapping(line)
		if err == nil {
			mappings = append(mappings, m)
			continue
		}
		if lines.Err() != nil { // a failed read cut the line
			break
		}
		cause := ErrMalformed
		if err.atEnd && !lines.Terminated() {
			cause = ErrTruncated
		}
		return nil, &FormatError{Line: lines.Line(), Err: fmt.Errorf("%w: %v", cause, err.text)}
	}
	err := lines.Err()
	if errors.Is(err, textio.ErrLongLine) {
		cause := fmt.Errorf("%w: %s; raise ReadOptions.MaxLineLength", ErrLimit, err.Error())
		return nil, &FormatError{Line: lines.Line() + 1, Err: cause}
	}
	return mappings, err
}

const blanks = " \t"

func cutField(line string) (field, rest string) {
	end := strings.IndexAny(line, blanks)
	if end < 0 {
		return line, ""
	}
	return line[:end], strings.TrimLeft(line[end:], blanks)
}

// isSmapsDetail reports whether line is like "Rss:  4 kB".
func isSmapsDetail(line string) bool {
	key, _, ok := strings.Cut(line, ":")
	return ok && 'A' <= line[0] && line[0] <= 'Z' && !strings.ContainsAny(key, "-"+blanks)
}

// mapsColumns are the fields of a line before its path.
var mapsColumns = [...]struct {
	want  string
	parse func(m *Mapping, field string) bool
}{
	{"an address range such as 400000-452000, as in /proc/PID/maps", parseRange},
	{"permissions such as r-xp", parsePerm},
	{"a hexadecimal file offset", func(m *Mapping, field string) bool {
		offset, err := strconv.ParseUint(field, 16, 64)
		m.Offset = Offset(offset)
		return err == nil
	}},
	{"a device such as 08:01", func(_ *Mapping, field string) bool {
		_, _, ok := parseHexPair(field, ":")
		return ok
	}},
	{"an inode number", func(_ *Mapping, field string) bool {
		_, err := strconv.ParseUint(field, 10, 64)
		return err == nil
	}},
}

// A badField describes the field that a line was refused for.
type badField struct {
	text  string
	atEnd bool // nothing follows it
}

func parseMapping(line string) (Mapping, *badField) {
	var m Mapping
	for _, column := range mapsColumns {
		field, rest := cutField(line)
		ok := column.parse(&m, field)
		if !ok {
			return Mapping{}, &badField{fmt.Sprintf("found %.40q, want %s", field, column.want), rest == ""}
		}
		line = rest
	}
	m.Path = strings.ReplaceAll(line, `\012`, "\n")
	return m, nil
}

func parseHexPair(field, separator string) (a, b uint64, ok bool) {
	left, right, _ := strings.Cut(field, separator)
	a, errA := strconv.ParseUint(left, 16, 64)
	b, errB := strconv.ParseUint(right, 16, 64)
	return a, b, errA == nil && errB == nil
}

func parseRange(m *Mapping, field string) bool {
	start, end, ok := parseHexPair(field, "-")
	m.Start, m.Size = Addr(start), end-start
	return ok && start <= end
}

func parsePerm(m *Mapping, field string) bool {
	if len(field) != len("rwxp") {
		return false
	}
	for i := range len(permLetters) {
		if field[i] == permLetters[i] {
			m.Perm |= 1 << i
		} else if field[i] != '-' {
			return false
		}
	}
	return field[3] == 'p' || field[3] == 's'
}

// adoptMovedText gives each run of anonymous executable mappings to the image
// that it interrupts. A listing, unlike events, does not show what was there before.
func adoptMovedText(mappings []Mapping) {
	file := -1 // the file mapping that only such a run has followed
	for i, m := range mappings {
		if i > 0 && mappings[i-1].End() != m.Start {
			file = -1
		}
		if m.IsAnonymous() {
			if m.Perm&Exec == 0 {
				file = -1
			}
			continue
		}
		if file >= 0 && m.sameImage(&mappings[file]) {
			for j := file + 1; j < i; j++ {
				mappings[j] = mappings[j].asPartOf(&mappings[file])
			}
		}
		file = i
	}
}
