package perf

import (
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/lbr/perf/internal/script"
)

// This file makes sure that the branch entries of a text can be read. Otherwise
// its samples would pass for those of a recording without branches.

// adviceOnEntries ends the errors for entries that cannot be read.
const adviceOnEntries = "print them with perf script -F +brstack, which has addresses, or read perf.data itself"

// An entryCheck tells a layout that is not known from a few damaged lines, by
// parsing the first lines with entries. All others are left for [Batch.Sample].
type entryCheck struct {
	good, bad int
	firstBad  error
	flags     int // how many an entry has in this text
}

// checkedLines is the number of lines that an entryCheck looks at.
const checkedLines = 64

// add takes in the entries of a line.
func (e *entryCheck) add(entries []byte, line int64) error {
	if e.good+e.bad == checkedLines {
		return nil
	}
	if bad := script.AppendEntries(new(abi.Entries), entries); len(bad) == 0 {
		e.good++
		e.flags = script.FlagsOfEntry(entries)
	} else {
		e.bad++
		if e.firstBad == nil {
			e.firstBad = unreadableEntries(line, bad)
		}
	}
	if e.good+e.bad < checkedLines {
		return nil
	}
	return e.err()
}

// err returns an error if most of the lines so far could not be read.
func (e *entryCheck) err() error {
	if e.bad > e.good {
		return e.firstBad
	}
	return nil
}

func unreadableEntries(line int64, text []byte) error {
	return fault.OnLine(line, ErrUnsupported,
		"want branch entries such as 0x4005c8/0x4005dc/P/-/-/0, got %.100q; "+adviceOnEntries, script.TrimEnd(text))
}

// checkForeignEntries looks for entries of another kind, such as those of
// brstacksym, in a line whose columns have none. It reports whether the line is
// just the end of one that a warning broke into.
func (t *textReader) checkForeignEntries(c *script.Columns, line []byte) (broken bool, err error) {
	flags := script.CountFlags(line)
	if flags == 0 && !c.HasAddressPairs() {
		return false, nil
	}
	indented := line[0] <= ' '
	if flags == 1 && t.table.sawBranches && !indented && !c.HasHeader() {
		return true, nil
	}
	return false, unreadableEntries(t.line, script.FromForeignEntry(line))
}

// readInstruction takes in a line of brstackinsn, which follows the entries of
// its sample if the text has those at all.
func (t *textReader) readInstruction(text []byte) error {
	if !t.table.sawBranches {
		return fault.OnLine(t.line, ErrUnsupported,
			"the branch stacks are printed only as instructions, as by brstackinsn; "+adviceOnEntries)
	}
	t.skip(text)
	return nil
}
