package perf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/filetype"
	"github.com/pgokit/pgokit/internal/textio"
	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/datafile"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
)

// wantRecording begins the error for input of another kind.
const wantRecording = "want perf.data or the text of perf script"

// start finds out what src holds, and sets up the reader of that format.
func (r *Reader) start(src io.Reader) error {
	in, file, err := r.newInput(src)
	if err != nil {
		return err
	}
	const maxLayers = 2 // of compression; each may take a large window
	for range maxLayers + 1 {
		switch kind := detect(in); kind {
		case filetype.PerfData:
			return r.newDataReader().start(in, file)
		case filetype.Gzip:
			src, err = chunk.Gunzip(in, r.opts.MaxDecompressedSize)
		case filetype.Zstd:
			src, err = chunk.Unzstd(in, r.opts.MaxDecompressedSize)
		default:
			return r.startText(in, kind)
		}
		if err != nil {
			return err
		}
		in = chunk.NewInput(src, r.pool)
		file = nil
	}
	return fault.At(0, ErrLimit, "the input is compressed more than %d times over", maxLayers)
}

func detect(in *chunk.Input) filetype.Kind {
	in.Need(filetype.HeadSize)
	head := in.Bytes()
	return filetype.Detect(head[:min(len(head), filetype.HeadSize)])
}

// newInput returns src as an input, and also as a file if it can seek.
func (r *Reader) newInput(src io.Reader) (*chunk.Input, *io.SectionReader, error) {
	file, err := asFile(src)
	if err != nil {
		return nil, nil, err
	}
	if file != nil {
		src = file
		r.info.Size += file.Size()
	}
	return chunk.NewInput(countingReader{src, &r.info.Bytes}, r.pool), file, nil
}

// A countingReader adds up the bytes that are read.
type countingReader struct {
	r     io.Reader
	count *int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	*c.count += int64(n)
	return n, err
}

// startDirectory opens a recording that is a directory. Its file "data" has the
// header, and each thread of perf wrote bare records to a file "data.N".
func (r *Reader) startDirectory(dir string) error {
	in, file, err := r.openInput(filepath.Join(dir, "data"))
	if errors.Is(err, fs.ErrNotExist) {
		return fault.At(0, ErrUnsupported, "this is a directory, and not one that perf record wrote")
	}
	if err != nil {
		return err
	}
	if kind := detect(in); kind != filetype.PerfData {
		notData := fault.At(0, ErrUnsupported, `this is a directory, and its file "data" is not perf.data`)
		return cmp.Or(in.Err(), notData)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	d := r.newDataReader()
	var threads []*stream
	for _, entry := range entries {
		if !isThreadFile(entry.Name()) {
			continue
		}
		records, _, err := r.openInput(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		threads = append(threads, &stream{d: d, plain: records, end: datafile.UntilEOF})
	}
	d.threaded = len(threads) > 0
	d.queue.expectDisorder = true
	err = d.start(in, file)
	d.streams = append(d.streams, threads...)
	return err
}

func isThreadFile(name string) bool {
	number, ok := strings.CutPrefix(name, "data.")
	_, err := strconv.ParseUint(number, 10, 32)
	return ok && err == nil
}

func (r *Reader) openInput(path string) (*chunk.Input, *io.SectionReader, error) {
	f, err := r.openFile(path)
	if err != nil {
		return nil, nil, err
	}
	return r.newInput(f)
}

// startText sets up the reader of text, unless in is plainly something else.
func (r *Reader) startText(in *chunk.Input, kind filetype.Kind) error {
	// Text that is plainly perf's may come slowly, and is not waited for.
	if kind.IsText() && kind != filetype.PerfScript {
		in.Need(filetype.TextHeadSize)
	}
	head := in.Bytes()
	switch foreign := describeForeign(kind, head); {
	case len(head) < filetype.HeadSize && in.Err() != nil:
		return in.Err()
	case len(head) == 0 && in.Cut():
		return fault.At(0, ErrTruncated, "the input ends before it yields any data")
	case len(head) == 0:
		return fault.At(0, ErrTruncated, "the input is empty")
	case datafile.IsMagicPrefix(head):
		return datafile.HeaderCut(in)
	case datafile.IsUnknownMagic(head):
		return fault.At(0, ErrUnsupported, "this is perf.data of an unknown version, with the magic number %q",
			head[:datafile.MagicSize])
	case foreign != "":
		return fault.At(0, ErrUnsupported, wantRecording+", got %s", foreign)
	}
	// Text can have gigabytes, and each conversion is another pass over them. So
	// only text that needs one gets it: to the parser, the CR of CRLF is a space.
	if kind == filetype.MarkedText {
		in = chunk.NewInput(textio.UTF8(in), r.pool)
		in.Need(filetype.HeadSize)
	}
	linesEndInCR := bytes.IndexByte(in.Bytes(), '\n') < 0 && bytes.IndexByte(in.Bytes(), '\r') >= 0
	if linesEndInCR {
		in = chunk.NewInput(textio.LineFeeds(in), r.pool)
	}
	r.info.Format = Text
	r.format = newTextReader(in, &r.opts, &r.info, r.joiner)
	return nil
}

// describeForeign says what a file that begins with head is, and what to do
// about it. It returns "" if the file may be the text of perf script.
func describeForeign(kind filetype.Kind, head []byte) string {
	if text, isForeign := filetype.ForeignText(head); isForeign {
		const quoted = 60
		line, _, _ := bytes.Cut(head, []byte("\n"))
		return fmt.Sprintf("%s; it has no sample from perf, and line 1 is %.*q", text.Describe(), quoted, line)
	}
	switch {
	case kind == filetype.MarkedText && !bytes.HasPrefix(head, []byte("\ufeff")): // UTF-16 looks binary
		return ""
	case kind == filetype.ELF:
		return kind.String() + ": were the binary and the recording swapped?"
	case kind == filetype.PerfDataV1:
		return kind.String() + ", which only old kernels wrote"
	case kind != filetype.Unknown && !kind.IsText():
		return kind.Describe()
	case filetype.LooksBinary(head):
		const quoted = 8
		return fmt.Sprintf("binary data that begins with %q", head[:min(len(head), quoted)])
	}
	return ""
}
