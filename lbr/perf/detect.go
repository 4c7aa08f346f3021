package perf

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/textio"
)

// sniffSize is how much of the input decides what it is.
const sniffSize = 512

// start finds out what src holds, and sets up the reader of that format.
func (r *Reader) start(src io.Reader) error {
	in, file := r.newInput(src)
	const maxLayers = 2 // each may take a large window
	for range maxLayers + 1 {
		in.need(sniffSize)
		var err error
		switch {
		case isData(in.rest):
			return r.newDataReader().start(in, file)
		case isGzip(in.rest):
			src, err = decompressGzip(in, &r.opts)
		case isZstd(in.rest):
			src, err = decompressZstd(in, &r.opts)
		default:
			return r.startText(in)
		}
		if err != nil {
			return err
		}
		in, file = &input{src: src, pool: &r.pool}, nil
	}
	return errorAt(0, ErrLimit, "the input is compressed more than %d times over", maxLayers)
}

// newInput returns src as an input, and also as a file if it can seek.
func (r *Reader) newInput(src io.Reader) (*input, *io.SectionReader) {
	file := asFile(src)
	if file != nil {
		src = file
		r.info.Size += file.Size()
	}
	return &input{src: countingReader{src, &r.info.Bytes}, pool: &r.pool}, file
}

// startDirectory opens a recording that is a directory. Its file "data" has the
// header, and each thread of perf wrote bare records to a file "data.N".
func (r *Reader) startDirectory(dir string) error {
	f, err := r.openFile(filepath.Join(dir, "data"))
	if errors.Is(err, fs.ErrNotExist) {
		return errorAt(0, ErrUnsupported, "this is a directory, and not one that perf record wrote")
	} else if err != nil {
		return err
	}
	in, file := r.newInput(f)
	if in.need(sniffSize); !isData(in.rest) {
		return cmp.Or(in.failure(), errorAt(0, ErrUnsupported, "this is a directory, and its file \"data\" is not perf.data"))
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	d := r.newDataReader()
	var threads []*stream
	for _, entry := range entries {
		number, ok := strings.CutPrefix(entry.Name(), "data.")
		if _, err := strconv.ParseUint(number, 10, 32); !ok || err != nil {
			continue
		}
		f, err := r.openFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		in, _ := r.newInput(f)
		threads = append(threads, &stream{d: d, plain: in, end: untilEOF})
	}
	d.threaded, d.queue.expectDisorder = len(threads) > 0, true
	err = d.start(in, file)
	d.streams = append(d.streams, threads...)
	return err
}

func (r *Reader) startText(in *input) error {
	head := in.rest[:min(len(in.rest), sniffSize)]
	switch kind := foreignKind(head); {
	case len(head) < sniffSize && in.failure() != nil:
		return in.failure()
	case len(head) == 0 && in.cut:
		return errorAt(0, ErrTruncated, "the compressed input ends before it yields any data")
	case len(head) == 0:
		return errorAt(0, ErrTruncated, "the input is empty")
	case strings.HasPrefix(magicLittleEndian, string(head)):
		return headerCut(in)
	case kind != "":
		return errorAt(0, ErrUnsupported, "want perf.data or the text of perf script, got %s", kind)
	}
	if head[0] >= 0xef { // a byte order mark
		in = &input{src: textio.UTF8(in), pool: &r.pool}
		in.need(sniffSize)
	}
	if bytes.IndexByte(in.rest, '\n') < 0 && bytes.IndexByte(in.rest, '\r') >= 0 {
		in = &input{src: textio.LineFeeds(in), pool: &r.pool}
	}
	r.info.Format, r.format = Text, newTextReader(in, &r.opts, &r.info)
	return nil
}

// foreignKind says what a file that begins with head is, or "" if it is text.
func foreignKind(head []byte) string {
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		return "" // UTF-16
	}
	const unpack = " data: unpack it first"
	for _, known := range []struct {
		offset      int
		magic, kind string
	}{
		{0, "PERFFILE", "perf.data of the first version, which only old kernels wrote"},
		{0, "\x7fELF", "an ELF file: were the binary and the recording swapped?"},
		{0, "MZ\x90\x00", "a PE/COFF file"},
		{0, "\xcf\xfa\xed\xfe", "a Mach-O file"},
		{0, "\x81rforpl\xff", "a raw instrumentation profile"},
		{0, "\xfflprofi\x81", "an indexed instrumentation profile"},
		{0, "\xfd7zXZ\x00", "xz" + unpack},
		{4, "1AY&SY", "bzip2" + unpack},
		{0, "\x04\x22\x4d\x18", "lz4" + unpack},
		{0, "PK\x03\x04", "zip" + unpack},
		{257, "ustar", "tar" + unpack},
	} {
		if len(head) > known.offset && bytes.HasPrefix(head[known.offset:], []byte(known.magic)) {
			return known.kind
		}
	}
	for _, c := range head {
		if c < '\a' {
			return "binary data that begins with " + strconv.Quote(string(head[:min(len(head), 8)]))
		}
	}
	return ""
}

// asFile returns the rest of r for reading at any offset, or nil if it cannot seek.
func asFile(r io.Reader) *io.SectionReader {
	seeker, ok := r.(io.ReadSeeker)
	if !ok || !mayBeRegular(seeker) {
		return nil
	}
	start, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := seeker.Seek(0, io.SeekEnd)
	if _, backErr := seeker.Seek(start, io.SeekStart); err != nil || backErr != nil || end <= start {
		return nil
	}
	at, ok := r.(io.ReaderAt)
	if !ok {
		at = seekingReader{seeker}
	}
	return io.NewSectionReader(at, start, end-start)
}

// mayBeRegular reports false for a pipe, terminal or device, on which some
// systems let a seek succeed and do nothing.
func mayBeRegular(stream io.Seeker) bool {
	file, ok := stream.(interface{ Stat() (fs.FileInfo, error) })
	if !ok {
		return true
	}
	stat, err := file.Stat()
	return err == nil && stat.Mode().IsRegular()
}

type seekingReader struct{ r io.ReadSeeker }

func (s seekingReader) ReadAt(p []byte, offset int64) (int, error) {
	if _, err := s.r.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return io.ReadFull(s.r, p)
}

type countingReader struct {
	r     io.Reader
	count *int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	*c.count += int64(n)
	return n, err
}
