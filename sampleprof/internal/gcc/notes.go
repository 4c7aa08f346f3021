package gcc

import "fmt"

// NoteOnNumbering says that the release will not find the discriminators of some other source.
func (r Release) NoteOnNumbering(source string) string {
	return fmt.Sprintf("GCC %d numbers the blocks of a line otherwise than %s, so it will miss the counts of "+
		"some lines that have several; for the best profile, record a binary that it built", r, source)
}

// NoteOnJoined says that each of some names, of which there must be one, has the samples of
// several functions.
func (r Release) NoteOnJoined(names []string) string {
	return fmt.Sprintf("GCC %d cannot tell apart the functions that it knows as %s, so their samples are added up",
		r, some(names))
}

// NoteOnAmbiguous says that the samples without a source file were left out for some names.
func (r Release) NoteOnAmbiguous(names []string) string {
	return fmt.Sprintf("several source files define %s, so the samples that name no file are left out; "+
		"GCC %d would take them in place of each function's own", some(names), r)
}

func some(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
