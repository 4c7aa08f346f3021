package script

import "bytes"

// inlinedMark ends the line of a function that was inlined at its address.
const inlinedMark = " (inlined)"

// A Stack collects the frames of one sample after another. The zero Stack is empty.
type Stack struct {
	Frames []uint64
	Files  []string // empty, or one for each frame

	inlined bool              // the last frame is marked as inlined
	cookie  bool              // the last frame is marked as a cookie
	names   map[string]string // interns the files
}

// Len returns the number of frames.
func (s *Stack) Len() int { return len(s.Frames) }

// Reset empties s and keeps its memory.
func (s *Stack) Reset() {
	s.Frames = s.Frames[:0]
	s.Files = s.Files[:0]
	s.inlined = false
	s.cookie = false
}

// EndsInCookie reports whether the last frame is marked as a cookie, which stands
// for the frames of a deferred call stack.
func (s *Stack) EndsInCookie() bool { return s.cookie }

// Add adds a frame, given the text after its address.
func (s *Stack) Add(addr uint64, rest []byte) {
	// perf repeats an address for each function that was inlined there.
	if last := len(s.Frames) - 1; s.inlined && last >= 0 && s.Frames[last] == addr {
		s.Frames = s.Frames[:last]
		s.Files = s.Files[:min(last, len(s.Files))]
	}
	rest, s.cookie = bytes.CutPrefix(rest, []byte(cookieMark))
	rest, s.inlined = bytes.CutSuffix(TrimEnd(rest), []byte(inlinedMark))
	if file := frameFile(rest); file != nil || len(s.Files) > 0 {
		for len(s.Files) < len(s.Frames) {
			s.Files = append(s.Files, "")
		}
		s.Files = append(s.Files, s.intern(file))
	}
	s.Frames = append(s.Frames, addr)
}

// AddSourceLine takes in the source line of the last frame, which has the mark
// of an inlined function in place of the frame's own line.
func (s *Stack) AddSourceLine(line []byte) {
	if bytes.HasSuffix(TrimEnd(line), []byte(inlinedMark)) {
		s.inlined = true
	}
}

func (s *Stack) intern(file []byte) string {
	if last := len(s.Files) - 1; last >= 0 && s.Files[last] == string(file) {
		return s.Files[last]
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

// CutFrame parses the address that the text of a frame begins with.
func CutFrame(text []byte) (addr uint64, rest []byte, ok bool) {
	addr, digits := leadingHex(text)
	rest = text[digits:]
	// The lines of brstackinsn have a tab after their addresses, and are no frames.
	addressEnds := startsWith(rest, ' ') || len(TrimEnd(rest)) == 0
	if digits == 0 || !addressEnds {
		return 0, nil, false
	}
	// An address before branch entries is a sample's ip.
	if beginsEntry(SkipSpace(rest)) {
		return 0, nil, false
	}
	return addr, rest, true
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
		// The file is a name such as [vdso] or app. No space comes before the
		// parameters of a symbol.
		open = bytes.LastIndexByte(bytes.TrimSuffix(text, []byte(" (deleted)")), '(') - 1
		if open < 0 || text[open] != ' ' {
			return nil
		}
	}
	file := text[open+len(" ("):]
	// The dsoff column adds an offset.
	if plus := bytes.LastIndexByte(file, '+'); plus > 0 {
		if _, after, ok := cutAddress(file[plus+1:]); ok && len(after) == 0 {
			return file[:plus]
		}
	}
	return file
}
