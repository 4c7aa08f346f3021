package elfload

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/elfload/internal/lazy"
	"github.com/pgokit/pgokit/elfload/internal/object"
)

// CheckDebugInfo returns nil if functions and frames can be looked up: if the
// binary or its debug file has DWARF, or it is a Go binary. Otherwise the error
// wraps [ErrNoDebugInfo] and says where debug files were looked for, unless a
// file could not be read. It decodes no DWARF, so a missing .dwo file shows
// only once its unit is asked about.
func (f *File) CheckDebugInfo() error {
	err := f.checkDebugInfo()
	if lazy.IsTransient(err) {
		f.watchedErr.Load().fill(err)
	}
	return err
}

func (f *File) checkDebugInfo() error {
	if table, err := f.goFuncs(); table != nil || err != nil {
		return err
	}
	_, err := f.dwarfData()
	return err
}

func (in *input) hasDWARF() bool { return in.Section(".debug_info") != nil }

// hasWholeDWARF reports whether in has DWARF, with all the sections that it refers to.
// The only error is a failed read.
func (in *input) hasWholeDWARF() (bool, error) {
	sections, err := dwarfSections(in, "", (*object.Section).Data)
	isWhole := false
	if err == nil {
		isWhole, err = sections.IsWhole()
	}
	if lazy.IsTransient(err) {
		return false, err
	}
	return isWhole, nil
}

// debugInput returns the file that has the DWARF: perhaps the binary itself.
// A given or resolved file may have only symbols.
//
// The binary's own DWARF cannot be stale, so a debug file is looked for only if
// that is missing, or is what stripping has left of it.
func (f *File) debugInput() (*input, error) {
	return f.debugFile.Get(func() (*input, error) {
		if f.opts.DebugFile != "" {
			return f.openChecked(Source{Name: f.opts.DebugFile}, f.checkSameBuild)
		}
		isWhole, err := f.binary.hasWholeDWARF()
		if err != nil {
			return nil, err
		}
		if isWhole {
			return f.binary, nil
		}
		in, err := f.findDebugFile()
		if err != nil && !lazy.IsTransient(err) && f.binary.hasDWARF() {
			return f.binary, nil
		}
		return in, err
	})
}

func (f *File) findDebugFile() (*input, error) {
	link, crc, err := f.binary.DebugLink()
	if err != nil {
		return nil, err
	}
	req := Request{Kind: RequestDebugFile, Path: link, BuildID: f.binary.BuildID}
	if link == "" && f.isModule() {
		link = f.unpackedName() // Distributions keep the unstripped module at the same path below /usr/lib/debug.
	}
	var byID []string
	paths := func(s *search) []string {
		byID = s.pathsByID(req.BuildID)
		// A debug link may have the binary's own name, for a file in another directory.
		return slices.DeleteFunc(slices.Concat(byID, s.pathsByLink(link)), s.isBinary)
	}
	return f.find(req, paths, func(in *input) error {
		if f.opts.Resolver != nil {
			return f.checkSameBuild(in)
		}
		hasIDs := len(req.BuildID) > 0 && len(in.BuildID) > 0
		// A file with nothing but debug sections can be told only by its path or checksum.
		if hasIDs || textSpan(in) != (Span{}) {
			if err := f.checkSameBuild(in); err != nil {
				return err
			}
		}
		if err := f.checkAddsDWARF(in); err != nil {
			return err
		}
		if hasIDs || slices.Contains(byID, in.name) {
			return nil
		}
		return f.checkCRC(in, crc)
	})
}

// checkAddsDWARF refuses a debug file that is no better than the binary.
func (f *File) checkAddsDWARF(debug *input) error {
	if !debug.hasDWARF() {
		return fmt.Errorf("%s has no DWARF", debug.name)
	}
	if !f.binary.hasDWARF() {
		return nil
	}
	isWhole, err := debug.hasWholeDWARF()
	if err == nil && !isWhole {
		return fmt.Errorf("%s has only a part of its DWARF", debug.name)
	}
	return err
}

// checkSameBuild compares build ids, or without them the place of the code.
func (f *File) checkSameBuild(debug *input) error {
	ours, theirs := f.binary.BuildID, debug.BuildID
	switch {
	case debug.Arch.Machine != f.Machine():
		return otherBuild(debug, f.binary, "machine %v", debug.Arch.Machine, f.Machine())
	case len(ours) > 0 && len(theirs) > 0:
		if !bytes.Equal(ours, theirs) {
			return otherBuild(debug, f.binary, "build id %x", theirs, ours)
		}
	case len(f.binary.Sections) > 0:
		if ours, theirs := textSpan(f.binary), textSpan(debug); ours != theirs {
			return otherBuild(debug, f.binary, ".text at %#x", theirs, ours)
		}
	}
	return nil
}

func textSpan(in *input) Span {
	for _, s := range in.Sections {
		if s.Name == ".text" {
			return Span{s.Addr, s.Addr + s.Size}
		}
	}
	return Span{}
}

func (f *File) checkCRC(debug *input, want uint32) error {
	crc, err := debug.CRC()
	if err == nil && crc != want {
		return otherBuild(debug, f.binary, "debug link checksum %08x", crc, want)
	}
	return err
}

// otherBuild returns the error for a property in which two files differ.
func otherBuild[T any](debug, binary *input, property string, theirs, ours T) error {
	return fmt.Errorf("%s: %w: it has %s, but %s has %s",
		debug.name, ErrWrongDebugFile, fmt.Sprintf(property, theirs), binary.name, fmt.Sprintf(property, ours))
}

// optionalDebugInput is like debugInput, but returns the binary if none is found.
func (f *File) optionalDebugInput() (*input, error) {
	in, err := f.debugInput()
	if isNotFound(err) {
		return f.binary, nil
	}
	return in, err
}
