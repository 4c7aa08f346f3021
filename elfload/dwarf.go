package elfload

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/dwarf"
	"github.com/pgokit/pgokit/elfload/internal/gopcln"
	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/object"
	"github.com/pgokit/pgokit/elfload/internal/section"
)

// dwarfData returns the binary's DWARF, from wherever it is.
func (f *File) dwarfData() (*dwarf.Data, error) {
	return f.dwarf.Get(func() (*dwarf.Data, error) {
		in, err := f.debugInput()
		if err == nil && !in.hasDWARF() {
			err = &notFoundError{refused: []error{fmt.Errorf("%s has no DWARF", in.name)}}
		}
		if isNotFound(err) {
			return nil, f.explainNoDWARF(err)
		}
		if err != nil {
			return nil, err
		}
		sections, err := dwarfSections(in, "", (*object.Section).Data)
		if err != nil {
			return nil, err
		}
		return dwarf.New(sections, dwarf.Config{
			IsCode:     f.isCode,
			AddrSize:   uint8(f.binary.Arch.PointerSize),
			MaxDepth:   f.opts.maxDepth(),
			Split:      func(s dwarf.Skeleton) (*dwarf.Split, error) { return f.findSplit(in, s) },
			Supplement: func() (dwarf.Sections, error) { return f.findSupplement(in) },
		}), nil
	})
}

// explainNoDWARF returns the error for a search that found no DWARF.
func (f *File) explainNoDWARF(notFound error) error {
	if gsym := f.Name() + ".gsym"; f.opts.Resolver == nil && exists(gsym) {
		notFound = fmt.Errorf("%w; %s is GSYM, which lacks the start lines that a profile needs", notFound, gsym)
	}
	refusal := gopcln.Refusal(f.binary.File)
	switch {
	case lazy.IsTransient(refusal):
		return refusal
	case refusal != nil:
		return fmt.Errorf("%w, and there is %w in DWARF: %s (%w)",
			refusal, ErrNoDebugInfo, f.DebugInfoAdvice(), notFound)
	}
	return fmt.Errorf("%s: %w: %s (%w)", f.binary.name, ErrNoDebugInfo, f.DebugInfoAdvice(), notFound)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// A loader returns the content of a section, which may be nil.
type loader func(*object.Section) (*section.Section, error)

// detached is the loader whose results no longer need the file.
func detached(s *object.Section) (*section.Section, error) {
	data, err := s.Data()
	if err != nil {
		return nil, err
	}
	return data.Detach()
}

// dwarfSections returns the sections whose names end in suffix.
func dwarfSections(in *input, suffix string, load loader) (s dwarf.Sections, err error) {
	for _, want := range []struct {
		name string
		data **section.Section
	}{
		{"info" + suffix, &s.Info}, {"abbrev" + suffix, &s.Abbrev}, {"str" + suffix, &s.Str},
		{"str_offsets" + suffix, &s.StrOffsets}, {"line_str" + suffix, &s.LineStr}, {"line" + suffix, &s.Line},
		{"addr" + suffix, &s.Addr}, {"ranges" + suffix, &s.Ranges}, {"rnglists" + suffix, &s.RngLists},
		{"aranges" + suffix, &s.Aranges}, {"cu_index", &s.CUIndex},
	} {
		*want.data, err = load(in.Section(".debug_" + want.name))
		if err != nil {
			return s, err
		}
	}
	if s.Info != nil && s.Abbrev == nil {
		return s, in.Errorf(ErrMalformed, "it has DWARF without .debug_abbrev%s", suffix)
	}
	return s, nil
}

// packages returns the packages of split units. If there is none, the error is a
// *notFoundError, unless one was given.
func (f *File) packages() ([]*input, error) {
	return f.dwp.Get(func() ([]*input, error) {
		if f.opts.DWP != "" {
			in, err := f.openChecked(Source{Name: f.opts.DWP}, checkIsPackage)
			return []*input{in}, err
		}
		debug, err := f.debugInput()
		if err != nil {
			return nil, err
		}
		return f.findPackages(debug)
	})
}

func checkIsPackage(in *input) error {
	if in.Section(".debug_info.dwo") == nil {
		return in.Errorf(ErrUnsupported, "not a package of split DWARF; make one with llvm-dwp -e BINARY -o BINARY.dwp")
	}
	return nil
}

// findPackages returns all that are beside the binary and its debug file. A package
// has no build id, so only a search for a unit shows that one is stale.
func (f *File) findPackages(debug *input) (found []*input, _ error) {
	req := Request{Kind: RequestDWP, Path: f.Name() + ".dwp", BuildID: f.binary.BuildID}
	untried := func(s *search) (paths []string) {
		for _, name := range s.ownPaths(debug) {
			if !slices.ContainsFunc(found, func(in *input) bool { return in.name == name+".dwp" }) {
				paths = append(paths, name+".dwp")
			}
		}
		return paths
	}
	for len(found) == 0 || f.opts.Resolver == nil {
		in, err := f.find(req, untried, checkIsPackage)
		if isNotFound(err) && len(found) > 0 {
			break
		}
		if err != nil {
			for _, in := range found {
				err = errors.Join(err, in.close())
			}
			return nil, err
		}
		found = append(found, in)
	}
	return found, nil
}

// findSplit finds a split unit: in a package, or else in its own file.
func (f *File) findSplit(debug *input, skeleton dwarf.Skeleton) (split *dwarf.Split, err error) {
	packages, dwpErr := f.packages()
	if dwpErr != nil && !isNotFound(dwpErr) {
		return nil, dwpErr
	}
	for _, in := range packages {
		split, dwpErr = splitIn(in, skeleton.ID, (*object.Section).Data)
		if !isFault(dwpErr, ErrWrongDebugFile) {
			return split, dwpErr
		}
	}
	req := Request{Kind: RequestDWO, Path: skeleton.Path(), BuildID: f.binary.BuildID, UnitID: skeleton.ID}
	paths := func(s *search) []string { return s.pathsOfMoved(debug, req.Path, skeleton.Name) }
	dwo, err := f.find(req, paths, func(in *input) (err error) {
		// There may be more of these files than a process can keep open.
		split, err = splitIn(in, skeleton.ID, detached)
		return err
	})
	if isNotFound(err) {
		return nil, fmt.Errorf(
			"%s: %w: its split DWARF file %s is missing; put it beside the binary, or give a .dwp file "+
				"with Options.DWP (%w; %w)",
			f.binary.name, ErrNoDebugInfo, req.Path, err, dwpErr)
	}
	if err != nil {
		return nil, err
	}
	return split, dwo.close()
}

// splitIn returns the unit with that id in a .dwo or .dwp file.
func splitIn(in *input, id uint64, load loader) (*dwarf.Split, error) {
	sections, err := dwarfSections(in, ".dwo", load)
	if err != nil {
		return nil, err
	}
	// GCC gives each type unit a section of this name too.
	for _, s := range in.Sections {
		if s.Name != ".debug_info.dwo" || !s.HasData() {
			continue
		}
		if s != in.Section(s.Name) {
			sections.Info, err = load(s)
			if err != nil {
				return nil, err
			}
		}
		if split, err := dwarf.FindSplit(sections, id, uint8(in.Arch.PointerSize)); split != nil || err != nil {
			return split, err
		}
	}
	return nil, fmt.Errorf("%s: %w: it has no unit %016x", in.name, ErrWrongDebugFile, id)
}

// findSupplement finds the file to which dwz moved a part of debug's DWARF.
func (f *File) findSupplement(debug *input) (dwarf.Sections, error) {
	link, id, err := debug.SupplementLink()
	if err != nil {
		return dwarf.Sections{}, err
	}
	if link == "" {
		return dwarf.Sections{}, debug.Errorf(ErrMalformed,
			"its DWARF refers to a supplementary file, but it names none")
	}
	paths := func(s *search) []string { return append(s.pathsOfMoved(debug, link), s.pathsByID(id)...) }
	req := Request{Kind: RequestSupplement, Path: link, BuildID: id}
	in, err := f.find(req, paths, func(in *input) error {
		_, own, err := in.SupplementLink()
		if err == nil && !bytes.Equal(own, id) {
			return fmt.Errorf("%s: %w: it has id %x, but %s refers to %x",
				in.name, ErrWrongDebugFile, own, debug.name, id)
		}
		return err
	})
	if isNotFound(err) {
		err = fmt.Errorf("%s: %w: its supplementary file %s is missing; put it beside the debug file (%w)",
			debug.name, ErrNoDebugInfo, link, err)
	}
	if err != nil {
		return dwarf.Sections{}, err
	}
	sections, err := dwarfSections(in, "", (*object.Section).Data)
	if err != nil {
		return dwarf.Sections{}, errors.Join(err, in.close())
	}
	return sections, nil
}
