package perf

import "bytes"

// inlinedMark ends the line of a function that was inlined at its address.
const inlinedMark = " (inlined)"

// A stackForm says how sure it is that lines of addresses are one call stack.
// With no tab before them they may each be a sample, as -F ip prints those, and
// are taken as such unless what follows shows otherwise.
type stackForm uint8

const (
	certain  stackForm = iota
	untabbed           // a stack if a blank line or a line of branch entries follows
	ipColumn           // aligned like samples: a stack if branch entries follow
)

// A textStack collects the frames of a sample in text.
type textStack struct {
	frames []uint64
	files  []string // empty, or one for each frame

	inlined bool // the last frame is marked as inlined
	form    stackForm

	names map[string]string // interns the files
}

func (s *textStack) len() int { return len(s.frames) }

func (s *textStack) reset() {
	*s = textStack{frames: s.frames[:0], files: s.files[:0], names: s.names}
}

// add adds a frame, given the text after its address.
func (s *textStack) add(addr uint64, rest []byte) {
	// perf repeats an address for each function that was inlined there.
	if last := len(s.frames) - 1; s.inlined && last >= 0 && s.frames[last] == addr {
		s.frames, s.files = s.frames[:last], s.files[:min(last, len(s.files))]
	}
	rest, s.inlined = bytes.CutSuffix(trimEnd(rest), []byte(inlinedMark))
	if file := frameFile(rest); file != nil || len(s.files) > 0 {
		for len(s.files) < len(s.frames) {
			s.files = append(s.files, "")
		}
		s.files = append(s.files, s.intern(file))
	}
	s.frames = append(s.frames, addr)
}

func (s *textStack) intern(file []byte) string {
	if last := len(s.files) - 1; last >= 0 && s.files[last] == string(file) {
		return s.files[last]
	}
	name, ok := s.names[string(file)]
	if !ok {
		const maxNames = 1 << 14
		if s.names == nil || len(s.names) == maxNames {
			s.names = make(map[string]string)
		}
		name = string(file)
		s.names[name] = name
	}
	return name
}

// cutFrame parses the address that the text of a frame begins with. The lines
// of brstackinsn have a tab after their addresses, and are no frames.
func cutFrame(text []byte) (addr uint64, rest []byte, ok bool) {
	addr, digits := leadingHex(text)
	rest = text[digits:]
	if digits == 0 || len(rest) > 0 && rest[0] != ' ' && len(trimEnd(rest)) > 0 {
		return 0, nil, false
	}
	_, entryDigits, after := cutAddress(skipSpace(rest))
	return addr, rest, entryDigits == 0 || len(after) == 0 || after[0] != '/'
}

// frameFile returns the file in a frame's " symbol (file)", or nil. Both parts
// are optional, and both may hold spaces and parentheses.
func frameFile(text []byte) []byte {
	text, ok := bytes.CutSuffix(text, []byte(")"))
	if !ok {
		return nil
	}
	open := bytes.Index(text, []byte(" (/"))
	if open < 0 {
		// A name such as [vdso] or app. A symbol's parameters follow no space.
		open = bytes.LastIndexByte(bytes.TrimSuffix(text, []byte(" (deleted)")), '(') - 1
		if open < 0 || text[open] != ' ' {
			return nil
		}
	}
	file := text[open+len(" ("):]
	// The dsoff column adds an offset.
	if plus := bytes.LastIndexByte(file, '+'); plus > 0 {
		if _, digits, after := cutAddress(file[plus+1:]); digits > 0 && len(after) == 0 {
			return file[:plus]
		}
	}
	return file
}
