package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pgokit/pgokit/profraw"
)

const dataSection = "__llvm_prf_data"

// likelyCauses ends the error for a dump whose counters cannot be.
const likelyCauses = "check --address, that the target ran this image, and that its start-up code " +
	"copies __llvm_prf_cnts to memory as it does .data"

// check refuses the profile of a dump that no run of fw could have left, and warns
// of an unlikely one.
func (d *dump) check(fw *firmware, p *profraw.Profile, opts *profraw.ReadOptions) error {
	for _, c := range d.constants {
		if err := c.check(fw, len(p.Functions)); err != nil {
			return err
		}
	}
	singleBytes := p.Flags&profraw.ByteCoverage != 0
	if singleBytes {
		if err := checkSingleBytes(fw, opts); err != nil {
			return err
		}
	}
	// The timestamps of a counters-only profile lie among its counters.
	hasTimestamps := p.Uncorrelated != nil && p.Flags&profraw.Temporal != 0
	if name, found := findCounter(p, func(n uint64) bool {
		return n > profraw.MaxCounter && (n != math.MaxUint64 || !hasTimestamps)
	}); found {
		return fmt.Errorf("%s has a counter over 2^56, which no run reaches; %s", name, likelyCauses)
	}

	_, someRan := findCounter(p, func(n uint64) bool { return n > 0 })
	_, someDidNot := findCounter(p, func(n uint64) bool { return n == 0 })
	switch {
	case !someRan:
		d.warnings = append(d.warnings, "nothing ran: every counter is as it began; "+
			"check --address, and dump the memory after the run and before a reset")
	case singleBytes && !someDidNot:
		d.warnings = append(d.warnings, "every single-byte counter is 0, which means that all the code ran, "+
			"or that the memory was only cleared; "+likelyCauses)
	}
	return nil
}

// findCounter names the first function that has a matching counter.
func findCounter(p *profraw.Profile, matches func(uint64) bool) (name string, found bool) {
	for i := range p.Functions {
		if slices.ContainsFunc(p.Functions[i].Counters, matches) {
			return fmt.Sprintf("function %q", p.Functions[i].Name), true
		}
	}
	return "it", p.Uncorrelated != nil && slices.ContainsFunc(p.Uncorrelated.Counters, matches)
}

// checkSingleBytes refuses a counter that is neither 0xff, as it began, nor 0.
func checkSingleBytes(fw *firmware, opts *profraw.ReadOptions) error {
	const ran, didNotRun = 0, 0xff
	// Padding and timestamps may hold anything, and only the records tell them from
	// counters. So make a profile in which just the spoiled bytes "ran".
	marked := *fw.Sections
	marked.Counters.Bytes = slices.Clone(fw.Counters.Bytes)
	for i, b := range marked.Counters.Bytes {
		marked.Counters.Bytes[i] = ran
		if b == ran || b == didNotRun {
			marked.Counters.Bytes[i] = didNotRun
		}
	}
	file, err := profraw.FromSections(&marked, opts)
	if err != nil {
		return err
	}
	p := file.Profiles[0]
	if p.Uncorrelated != nil && p.Flags&profraw.Temporal != 0 {
		return nil // it has no records
	}
	if name, found := findCounter(p, func(n uint64) bool { return n > 0 }); found {
		return fmt.Errorf("%s has a single-byte counter that is neither 0 nor 0xff; %s", name, likelyCauses)
	}
	return nil
}

// check compares what the dump has of a section with the image.
func (c constant) check(fw *firmware, numRecords int) error {
	content, err := c.section.Data()
	if err != nil {
		return fmt.Errorf("reading section %s of %s: %w", c.section.Name, fw.path, err)
	}
	// A record begins with two hashes. Its pointers may be set as the program starts or runs.
	const hashesSize = 16
	recordSize := len(content) / cmp.Or(numRecords, 1)
	for i, b := range c.found {
		at := c.offset + i
		if b != content[at] && (c.section.Name != dataSection || at%recordSize < hashesSize) {
			return fmt.Errorf("at %#x it differs from section %s of the image, which never changes: "+
				"--address is wrong, or the target ran another build; if the target never loads that section, %s",
				c.section.Addr+uint64(at), c.section.Name, fw.whatToDump())
		}
	}
	return nil
}
