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
	some := names[0]
	if len(names) > 1 {
		some += fmt.Sprintf(" and %d more", len(names)-1)
	}
	return fmt.Sprintf("GCC %d cannot tell apart the functions that it knows as %s, so their samples are added up",
		r, some)
}
