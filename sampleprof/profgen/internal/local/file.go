package local

import (
	"errors"
	"io/fs"
	"os"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A file is an open binary.
type file struct {
	*elfload.File
	content content
	// id is its build id, or stands in for one.
	id mmap.BuildID
	// counted is the last period in which it had samples, or 0.
	counted int
}

// newFile reads the headers of an open file, which must be the one that info describes.
func newFile(opened *os.File, name string, info fs.FileInfo) (*file, error) {
	f := &file{content: content{opened, info}}
	var err error
	f.File, err = elfload.NewFile(f.content, info.Size(), &elfload.Options{Name: name})
	if err != nil {
		return nil, err
	}
	f.id, err = match.CodeID(f.File)
	return f, err
}

func (f *file) close() error { return errors.Join(f.Close(), f.content.opened.Close()) }

// A content reads a file only while it is as it was. An open file can be overwritten.
type content struct {
	opened *os.File
	was    fs.FileInfo
}

var errRewritten = errors.New("the file has been rewritten since it was mapped")

func (c content) isIntact() bool {
	now, err := c.opened.Stat()
	return err == nil && os.SameFile(now, c.was) && now.Size() == c.was.Size() && now.ModTime().Equal(c.was.ModTime())
}

func (c content) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.opened.ReadAt(p, offset)
	if !c.isIntact() {
		return 0, errRewritten
	}
	return n, err
}
