package elfload

import (
	"container/list"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// defaultDescriptors leaves most of even a low limit of open files to the rest of a program.
const defaultDescriptors = 32

// A DescriptorPool lets any number of [File] values share a few file descriptors.
// Give one as [Options.Descriptors] to all of them.
//
// A file that has not been read for a while is closed, and opened again by its path
// when it is next needed. If it has been replaced, changed or removed meanwhile, that
// read fails. If the process runs out of descriptors, the pool gives up half of its own.
//
// A DescriptorPool is safe for concurrent use, and must not be copied. The zero
// value is ready for use. It needs no closing: it is empty once its Files are closed.
type DescriptorPool struct {
	_ [0]func()

	// Max is the most files that are open at once. Less than 1 means 32. It must
	// not change once the pool is in use.
	Max int

	mu      sync.Mutex
	changed sync.Cond // a descriptor has become idle, or has been closed
	open    int
	lowered int       // takes the place of Max once the process has run out
	idle    list.List // of *pooledFile, the longest unused first
}

// A pooledFile is a file that has a descriptor only some of the time.
type pooledFile struct {
	pool *DescriptorPool
	path string // absolute, as the working directory may change
	id   fileIdentity

	// The pool's mutex guards the rest.
	file    *os.File
	readers int
	idle    *list.Element
	closed  bool
}

// A fileIdentity tells a file from one that has taken its place.
type fileIdentity struct {
	info fs.FileInfo
	// head is a checksum of the first page, which has the build id. A new file may
	// get the inode of a removed one, and reproducible builds all have one time.
	head uint32
}

func identify(file *os.File) (fileIdentity, error) {
	const headSize = 4 << 10
	info, err := file.Stat()
	if err != nil {
		return fileIdentity{}, err
	}
	head := make([]byte, min(headSize, info.Size()))
	if _, err := file.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return fileIdentity{}, err
	}
	return fileIdentity{info, crc32.ChecksumIEEE(head)}, nil
}

func (id fileIdentity) equal(other fileIdentity) bool {
	a, b := id.info, other.info
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && id.head == other.head
}

// add opens a file for the first time.
func (p *DescriptorPool) add(path string) (*pooledFile, error) {
	f := &pooledFile{pool: p, path: path}
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		f.path = joinAsIs(dir, path)
	}
	if _, err := f.acquire(path); err != nil {
		return nil, err
	}
	f.release()
	return f, nil
}

func (f *pooledFile) ReadAt(data []byte, offset int64) (int, error) {
	file, err := f.acquire(f.path)
	if err != nil {
		return 0, fmt.Errorf("cannot open it again: %w", err)
	}
	defer f.release()
	return file.ReadAt(data, offset)
}

// acquire returns a descriptor that stays open until release. It waits while all of
// the pool's are being read. No reader holds two, so that wait ends.
func (f *pooledFile) acquire(path string) (*os.File, error) {
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed.L = &p.mu
	for f.file == nil && !f.closed {
		if p.open >= p.limit() {
			p.makeRoom()
			continue
		}
		err := f.open(path)
		ranOut := errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
		if ranOut && p.open > 0 {
			p.lowered = max(p.open/2, 1)
		} else if err != nil {
			return nil, err
		}
	}
	if f.closed {
		return nil, fs.ErrClosed
	}
	f.leaveIdle()
	f.readers++
	return f.file, nil
}

func (p *DescriptorPool) limit() int {
	switch {
	case p.lowered > 0:
		return p.lowered
	case p.Max > 0:
		return p.Max
	}
	return defaultDescriptors
}

// makeRoom closes the longest unused descriptor, or else waits for a change.
func (p *DescriptorPool) makeRoom() {
	oldest := p.idle.Front()
	if oldest == nil {
		p.changed.Wait()
		return
	}
	f, _ := oldest.Value.(*pooledFile)
	_ = f.closeDescriptor() // Nothing was written, so nothing can be lost.
}

var errReplaced = errors.New("it has been replaced or changed since it was first opened")

func (f *pooledFile) open(path string) error {
	// The flag keeps a named pipe that has taken the file's place from blocking.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	id, err := identify(file)
	isFirst := f.id.info == nil
	if err == nil && !isFirst && !f.id.equal(id) {
		err = errReplaced
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if isFirst {
		f.id = id
	}
	f.file = file
	f.pool.open++
	return nil
}

func (f *pooledFile) release() {
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	f.readers--
	switch {
	case f.readers > 0:
	case f.closed:
		_ = f.closeDescriptor() // Close has returned, so there is nobody to tell.
	default:
		f.idle = p.idle.PushBack(f)
		p.changed.Broadcast()
	}
}

// Close leaves the descriptor to the last read that is under way, if there is one.
func (f *pooledFile) Close() error {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	f.closed = true
	if f.file == nil || f.readers > 0 {
		return nil
	}
	return f.closeDescriptor()
}

func (f *pooledFile) closeDescriptor() error {
	f.leaveIdle()
	err := f.file.Close()
	f.file = nil
	f.pool.open--
	f.pool.changed.Broadcast()
	return err
}

func (f *pooledFile) leaveIdle() {
	if f.idle != nil {
		f.pool.idle.Remove(f.idle)
		f.idle = nil
	}
}
