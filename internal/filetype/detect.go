package filetype

import (
	"bytes"
	"compress/gzip" // not the faster one, which package lbr must not depend on
	"io"
	"slices"

	"github.com/pgokit/pgokit/internal/textio"
)

const (
	// HeadSize is how many bytes tell any kind that is not text.
	HeadSize = 512

	// TextHeadSize is the most bytes that are looked at. Text may begin with many
	// comments, or with a very long name.
	TextHeadSize = 64 << 10
)

// Detect returns the kind of a file that begins with head.
func Detect(head []byte) Kind {
	start := head[:min(len(head), HeadSize)]
	for kind, s := range signatures {
		if s.matches(start) {
			return Kind(kind)
		}
	}
	return detectText(head[:min(len(head), TextHeadSize)])
}

// Identify is like [Detect], but looks behind a byte order mark, and tells a pprof
// profile from other gzip data. It never returns [MarkedText].
func Identify(head []byte) Kind {
	kind := Detect(head)
	if kind == MarkedText {
		return detectText(readHead(textio.UTF8(bytes.NewReader(head)), TextHeadSize))
	}
	if kind == Gzip {
		z, err := gzip.NewReader(bytes.NewReader(head))
		if err == nil && Detect(readHead(z, HeadSize)) == Pprof {
			return Pprof
		}
	}
	return kind
}

// readHead returns up to n bytes of r. An error only ends them, since r may decode
// a stream of which it has just the start.
func readHead(r io.Reader, n int) []byte {
	head, _ := io.ReadAll(io.LimitReader(r, int64(n)))
	return head
}

// LooksBinary reports whether the first [HeadSize] bytes hold a control
// character that text in UTF-8 never has.
func LooksBinary(head []byte) bool {
	return slices.ContainsFunc(head[:min(len(head), HeadSize)], func(c byte) bool { return c < '\a' })
}

// A Recorder is a reader that keeps the start of its input. A parser reads through
// it, and asks what the input was only if it could not parse it. So no valid file is
// ever taken for something else.
type Recorder struct {
	r    io.Reader
	head []byte
}

// NewRecorder returns a recorder that reads r.
func NewRecorder(r io.Reader) *Recorder { return &Recorder{r: r} }

func (r *Recorder) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	r.head = append(r.head, p[:min(n, TextHeadSize-len(r.head))]...)
	return n, err
}

// Foreign identifies the input, of which it may read more. It reports whether the
// kind is known, and is none of the parser's own.
func (r *Recorder) Foreign(own ...Kind) (Kind, bool) {
	r.head = append(r.head, readHead(r.r, TextHeadSize-len(r.head))...)
	kind := Identify(r.head)
	return kind, kind != Unknown && !slices.Contains(own, kind)
}
