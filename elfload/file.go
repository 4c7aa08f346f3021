package elfload

import (
	"cmp"
	"debug/elf"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/pgokit/pgokit/elfload/internal/dwarf"
	"github.com/pgokit/pgokit/elfload/internal/gopcln"
	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/object"
	"github.com/pgokit/pgokit/elfload/internal/source"
)

// A File is an open executable, shared object or kernel module, with its debug
// files. It reads each piece when it is first asked for.
//
// A failed read, or an error of the [Resolver], is not remembered: the next
// question that needs the piece tries again. A fault of a file's format is
// remembered, and so is a search that found no file.
//
// A File is safe for concurrent use. What its methods return stays valid after
// [File.Close]. The zero File is not usable: call [Open] or [NewFile].
type File struct {
	opts     Options
	realName string // the target of a symbolic link, or ""
	inputs   inputs
	binary   *input
	code     []*codeSection // by address

	firstErr   errorSlot                 // for Err
	watchedErr atomic.Pointer[errorSlot] // for the latest calls of Watch

	codeKey   lazy.Value[string]
	debugFile lazy.Value[*input]
	dwp       lazy.Value[[]*input]
	symbols   lazy.Value[*symbolTable]
	starts    lazy.Value[[]object.Mark]
	goTable   lazy.Value[*gopcln.Table]
	dwarf     lazy.Value[*dwarf.Data]
	funcs     lazy.Map[*source.Func, *Func]
	probes    lazy.Value[*probeTable]
	branches  branchFacts

	deadEnds    lazy.Map[callee, bool]
	endings     lazy.Map[Span, ending]
	exits       lazy.Map[Span, jumpExits]
	jumpTargets lazy.Map[Span, []uint64] // of the direct jumps, sorted
}

// Open opens the binary at path. It reads the headers, and those of the files
// that opts name.
func Open(path string, opts *Options) (*File, error) {
	f, err := newFile(Source{Name: path}, cmp.Or(opts, new(Options)))
	if err != nil {
		return nil, err
	}
	// The file is open, so it can do without the name of a link's target.
	f.realName, err = linkTarget(path)
	if err != nil {
		f.realName, _ = os.Readlink(path) // /proc/PID/exe still names a file that has been deleted.
	}
	return f, nil
}

// NewFile is like [Open] for a binary that is the size bytes in r. The reader
// must serve concurrent calls until the File is closed, which does not close it.
func NewFile(r io.ReaderAt, size int64, opts *Options) (*File, error) {
	opts = cmp.Or(opts, new(Options))
	withoutClose := struct{ io.ReaderAt }{r}
	return newFile(Source{Name: opts.Name, Reader: withoutClose, Size: size}, opts)
}

func newFile(src Source, opts *Options) (*File, error) {
	f := &File{opts: *opts}
	f.opts.Name = src.Name
	f.opts.DebugDirs = slices.Clone(opts.DebugDirs)
	f.inputs.opts = &f.opts
	f.watchedErr.Store(new(errorSlot))
	if err := f.open(src); err != nil {
		_ = f.Close() // The first error is the one to report.
		return nil, err
	}
	return f, nil
}

func (f *File) open(src Source) (err error) {
	f.binary, err = f.inputs.open(src)
	if err != nil {
		return err
	}
	switch kind := f.Type(); {
	case kind == elf.ET_EXEC, kind == elf.ET_DYN, f.isModule():
	case kind == elf.ET_REL:
		return f.binary.Errorf(ErrUnsupported,
			"a relocatable object (ET_REL), and no kernel module, as it lacks %s; "+
				"give the executable, shared object or .ko file that it is linked into", object.ModuleSection)
	default:
		return f.binary.Errorf(ErrUnsupported,
			"a file of type %v; give an executable or a shared object", f.Type())
	}
	f.code, err = findCode(f.binary.File)
	if err != nil {
		return err
	}
	// A file that the caller names is checked at once.
	if f.opts.DebugFile != "" {
		if _, err := f.debugInput(); err != nil {
			return err
		}
	}
	if f.opts.DWP != "" {
		_, err = f.packages()
	}
	return err
}

// Close closes the files that f opened. Afterwards a method that has to read
// one fails with [io/fs.ErrClosed]. Closing again does nothing.
func (f *File) Close() error { return f.inputs.close() }

// Name returns the path given to [Open], or [Options.Name] for [NewFile].
func (f *File) Name() string { return f.opts.Name }

// RealName is like [File.Name], but if [Open] was given a symbolic link it
// returns the link's target, which is what a process's mappings name.
func (f *File) RealName() string { return cmp.Or(f.realName, f.Name()) }

// Machine returns [elf.EM_X86_64] or [elf.EM_AARCH64].
func (f *File) Machine() elf.Machine { return f.binary.Arch.Machine }

// Type returns [elf.ET_EXEC], or [elf.ET_DYN] for a shared object or a
// position-independent executable, or [elf.ET_REL] for a kernel module.
func (f *File) Type() elf.Type { return f.binary.Type }

// Progs returns a copy of the program headers. A kernel module has none, and gets
// those on which all of its [Module.Layouts] agree, or else an empty one.
func (f *File) Progs() []elf.ProgHeader { return slices.Clone(f.binary.Progs) }

// BuildID returns a copy of the GNU build id, or nil if there is none.
func (f *File) BuildID() []byte { return slices.Clone(f.binary.BuildID) }

// FilesRead returns the name of each file that has been read so far: the
// binary, if it has a name, and then the others, sorted. A debug file that
// turned out to be of another build is among them.
func (f *File) FilesRead() []string {
	names := f.inputs.names()
	slices.SortFunc(names, func(a, b string) int {
		switch f.Name() {
		case a:
			return -1
		case b:
			return 1
		}
		return cmp.Compare(a, b)
	})
	return names
}
