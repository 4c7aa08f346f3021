package dwarf

// IsWhole reports whether the sections have all that their entries refer to, which
// they may not after some were stripped. The first few units stand for the rest.
func (s *Sections) IsWhole() (bool, error) {
	if s.Info == nil || s.Abbrev == nil || s.Line == nil {
		return false, nil
	}
	const mostBytes = 64 << 10 // of abbreviations
	c := s.Abbrev.Scan().At(0)
	var a abbrev
	for c.Left() > 0 && c.Offset() < mostBytes {
		// The format matters only for skipping entries.
		if !a.read(&c, format{}) {
			continue
		}
		for _, spec := range a.attrs {
			if !s.canResolve(spec) {
				return false, nil
			}
		}
	}
	return c.Err() == nil, c.Err()
}

// canResolve reports whether the sections that an attribute's value lies in are there.
func (s *Sections) canResolve(spec attrSpec) bool {
	switch {
	case spec.attr == atRanges:
		return s.Ranges != nil || s.RngLists != nil
	case spec.form == formStrp:
		return s.Str != nil
	case spec.form == formLineStrp:
		return s.LineStr != nil
	case spec.form == formStrx, formStrx1 <= spec.form && spec.form <= formStrx4:
		// Whoever writes these forms has the names of files in a section of their own.
		return s.Str != nil && s.StrOffsets != nil && s.LineStr != nil
	case spec.form != formAddr && value{form: spec.form}.isAddress():
		return s.Addr != nil
	}
	return true
}
