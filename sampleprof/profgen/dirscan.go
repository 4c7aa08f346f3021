package profgen

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/mmap"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/fileid"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// scanWorkers is how many files are looked at together. They mostly wait for
// storage, so the number of cores does not matter. Each holds one descriptor.
const scanWorkers = 8

// dataExtensions are those of most files in a system or a build tree. Such a file is
// not read unless it is executable, which spares most reads.
var dataExtensions = strings.Fields(`
	.a .bc .c .cc .class .cmake .conf .cpp .crt .css .d .dwo .go .gz .h .hpp .html .inc .jar .java .js .json
	.ko .md .mo .o .php .pl .pm .png .py .pyc .pyi .rb .rlib .rmeta .rs .rst .s .svg .toml .ts .txt .vim
	.xml .xz .yaml .yml .zst`)

func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 }

func namesModule(path string) bool {
	_, isModule := mmap.Mapping{Path: filepath.ToSlash(path)}.ModuleName()
	return isModule
}

// modulePathOf returns the path whose last element says that a file is a kernel module, or "".
func modulePathOf(path string) string {
	for _, name := range namesOf(strings.TrimSuffix(path, ".debug")) {
		if namesModule(name) {
			return filepath.ToSlash(name)
		}
	}
	return ""
}

// A dirEntry is a path under a [Dir] that may lead to a binary.
type dirEntry struct {
	path   string
	isLink bool
	file   *dirFile // nil if it is no regular file, or a tiny one
	err    error
}

// A dirFile is a file, however many paths lead to it.
type dirFile struct {
	info fs.FileInfo
	once sync.Once

	isBinary bool
	id       mmap.BuildID
	// module is a kernel module's file name by its own account, and release its kernel's.
	module, release string
	// refusal is why a file that was read as a module is none.
	refusal error
	err     error
}

// A dirScan finds out which files are binaries, and reads each only once.
type dirScan struct {
	// moduleOptions is set if it looks for kernel modules, and not for programs.
	moduleOptions *elfload.Options

	mu    sync.Mutex
	files map[fileStamp][]*dirFile
}

// A fileStamp narrows down the files that os.SameFile has to compare.
type fileStamp struct {
	size, modified int64
	inode          uint64 // 0 where the system tells none
}

// scanDir returns the paths of the files under root, in the order of the walk. It reads those of programs.
func scanDir(root string) ([]*dirEntry, error) {
	var entries []*dirEntry
	var walkErr error
	err := new(dirScan).lookAtAll(func(yield func(*dirEntry) bool) {
		// With the separator, a root that is a symbolic link is followed.
		walkErr = filepath.WalkDir(root+string(filepath.Separator), func(path string, d fs.DirEntry, err error) error {
			if err != nil {
				return unlessOutOfReach(err)
			}
			if !d.Type().IsRegular() && d.Type() != fs.ModeSymlink {
				return nil
			}
			e := &dirEntry{path: path, isLink: d.Type() == fs.ModeSymlink}
			entries = append(entries, e)
			if !yield(e) {
				return fs.SkipAll
			}
			return nil
		})
	})
	return entries, cmp.Or(err, walkErr)
}

// scanModules reads the entries' files as kernel modules.
func scanModules(entries []*dirEntry, opts *elfload.Options) error {
	scan := &dirScan{moduleOptions: opts}
	return scan.lookAtAll(slices.Values(entries))
}

// lookAtAll gives each entry its file, and returns the error of the first that fails.
func (s *dirScan) lookAtAll(entries iter.Seq[*dirEntry]) error {
	const queueLength = 256
	s.files = make(map[fileStamp][]*dirFile)
	queue := make(chan *dirEntry, queueLength)
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range scanWorkers {
		workers.Go(func() {
			for e := range queue {
				e.file, e.err = s.look(e.path)
				if e.err != nil {
					failed.Store(true)
				}
			}
		})
	}
	var queued []*dirEntry
	for e := range entries {
		if failed.Load() {
			break
		}
		queued = append(queued, e)
		queue <- e
	}
	close(queue)
	workers.Wait()
	for _, e := range queued {
		if e.err != nil {
			return e.err
		}
	}
	return nil
}

// unlessOutOfReach drops an error that says what is at a path: nothing, or something
// that may not be read. Any other could hide a binary.
func unlessOutOfReach(err error) error {
	for _, lasting := range []error{
		fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG,
		syscall.EINVAL, syscall.ESRCH,
	} {
		if errors.Is(err, lasting) {
			return nil
		}
	}
	return err
}

// look returns the file that a path leads to, or nil.
func (s *dirScan) look(path string) (*dirFile, error) {
	const leastSize = 64 + 56 // the ELF header, and that of one segment
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, unlessOutOfReach(err)
	}
	if s.moduleOptions != nil {
		f := s.fileOf(info)
		f.once.Do(func() { f.err = unlessOutOfReach(f.readModule(path, s.moduleOptions)) })
		return f, f.err
	}
	if info.Size() < leastSize || !isExecutable(info) && slices.Contains(dataExtensions, filepath.Ext(path)) {
		return nil, nil
	}
	f := s.fileOf(info)
	f.once.Do(func() { f.err = unlessOutOfReach(f.readProgram(path)) })
	return f, f.err
}

func (s *dirScan) fileOf(info fs.FileInfo) *dirFile {
	stamp := fileStamp{size: info.Size(), modified: info.ModTime().UnixNano(), inode: fileid.Inode(info).Number}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files[stamp] {
		if os.SameFile(f.info, info) {
			return f
		}
	}
	f := &dirFile{info: info}
	s.files[stamp] = append(s.files[stamp], f)
	return f
}

// readProgram reads a file's first bytes, and its headers only if those are a linked binary's.
func (f *dirFile) readProgram(path string) error {
	const typeField = elf.EI_NIDENT
	// The flag spares four system calls, in which package os would set and clear it.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var head [typeField + 2]byte
	if _, err := file.ReadAt(head[:], 0); err != nil {
		// The files of /sys fail in all kinds of ways, and have no such mode or name.
		looksLikeBinary := isExecutable(f.info) || strings.Contains(filepath.Base(path), ".so")
		if errors.Is(err, io.EOF) || !looksLikeBinary {
			return nil
		}
		return err
	}
	kind := elf.Type(binary.LittleEndian.Uint16(head[typeField:]))
	isLinked := string(head[:len(elf.ELFMAG)]) == elf.ELFMAG && (kind == elf.ET_EXEC || kind == elf.ET_DYN)
	if !isLinked {
		return nil
	}
	bin, err := elfload.NewFile(file, f.info.Size(), &elfload.Options{Name: path})
	if _, isNoBinary := errors.AsType[*elfload.FormatError](err); isNoBinary {
		return nil // It is damaged, a debug file, or for another machine.
	}
	if err != nil {
		return err
	}
	f.isBinary = true
	f.id = mmap.BuildID(bin.BuildID())
	return bin.Close()
}

// readModule reads the headers of a file that is named like a kernel module.
func (f *dirFile) readModule(path string, opts *elfload.Options) error {
	bin, err := elfload.Open(path, opts)
	if _, isNoBinary := errors.AsType[*elfload.FormatError](err); isNoBinary {
		f.refusal = err
		return nil
	}
	if err != nil {
		return err
	}
	if module, ok := bin.Module(); ok {
		f.isBinary = true
		f.id = mmap.BuildID(bin.BuildID())
		f.module = match.ModulePath(bin)
		f.release = module.Release
	}
	return bin.Close()
}

// linksLast orders the paths of files before symbolic links.
func linksLast(a, b *dirEntry) int {
	rank := func(e *dirEntry) int {
		if e.isLink {
			return 1
		}
		return 0
	}
	return cmp.Compare(rank(a), rank(b))
}
