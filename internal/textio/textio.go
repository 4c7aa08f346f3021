// Package textio reads text as editors and shells really save it: with a byte
// order mark, as UTF-16, with any line ending, or with none at the end.
package textio

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 returns r's text without its byte order mark, converted to UTF-8 if the
// mark says UTF-16. Input with no mark, text or not, passes unchanged. It reads
// a few kilobytes at a time, so r should be buffered.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// LineFeeds returns r's text with LF in place of each CRLF and each lone CR.
func LineFeeds(r io.Reader) io.Reader {
	return &lineFeedReader{r: r}
}

type lineFeedReader struct {
	r       io.Reader
	afterCR bool // the last byte read was a CR
}

func (l *lineFeedReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	// The text can only shrink, so it is rewritten in place.
	out := p[:0]
	for rest := p[:n]; len(rest) > 0; {
		if l.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, l.afterCR = bytes.Cut(rest, []byte("\r"))
		out = append(out, line...)
		if l.afterCR {
			out = append(out, '\n')
		}
	}
	return len(out), err
}
