package sampleprof

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// The text format has no quoting. This file holds its words, the pieces of its
// grammar, and the names that these leave no room for.
const (
	checksumKey   = "!CFGChecksum:"
	attributesKey = "!Attributes:"
	flatKey       = "!Flat"
	vtablesKey    = "vtables "
)

// isUnknownKey reports whether key names metadata that is not defined. A known key
// that was cut short, or that lost its colon, is damage instead.
func isUnknownKey(key string) bool {
	key, _, _ = strings.Cut(key, " ")
	isDamaged := func(known string) bool { return strings.HasPrefix(known, key) }
	return !slices.ContainsFunc([]string{checksumKey, attributesKey, flatKey}, isDamaged)
}

// parseCount parses a decimal number without a sign.
func parseCount(s []byte) (uint64, bool) {
	var n uint64
	for _, c := range s {
		digit := c - '0' // any other character wraps around to more than 9
		high, tens := bits.Mul64(n, 10)
		n = tens + uint64(digit)
		overflowed := high != 0 || n < tens
		if digit > 9 || overflowed {
			return 0, false
		}
	}
	return n, len(s) > 0
}

// looksLikeCount reports whether s begins as a number does, even a negative one.
func looksLikeCount[T string | []byte](s T) bool {
	return startsWithDigit(s) || len(s) > 0 && s[0] == '-' && startsWithDigit(s[1:])
}

func parseUint32(s []byte) (uint32, bool) {
	n, ok := parseCount(s)
	return uint32(n), ok && n <= math.MaxUint32
}

// parseLocation parses "LINE" or "LINE.DISCRIMINATOR".
func parseLocation(s []byte) (loc Location, ok bool) {
	line, discriminator, dotted := bytes.Cut(s, []byte("."))
	loc.Line, ok = parseUint32(line)
	if ok && dotted {
		loc.Discriminator, ok = parseUint32(discriminator)
	}
	return loc, ok
}

// cutLastField splits s at its last colon, which something must precede.
func cutLastField(s []byte) (before, field []byte) {
	if colon := bytes.LastIndexByte(s, ':'); colon > 0 {
		return s[:colon], s[colon+1:]
	}
	return s, nil
}

// cutLastCount splits "NAME:COUNT".
func cutLastCount(s []byte) (name []byte, n uint64, ok bool) {
	name, field := cutLastField(s)
	n, ok = parseCount(field)
	return name, n, ok
}

// cutTarget splits the first "NAME:COUNT" off a list of them. A name that is not
// mangled may hold spaces and colons, so it ends only at a colon and a number
// that end a word.
func cutTarget(s []byte) (name []byte, n uint64, rest []byte, ok bool) {
	for start := 0; start < len(s); {
		word, _, _ := bytes.Cut(s[start:], []byte(" "))
		end := start + len(word)
		if colon := bytes.LastIndexByte(word, ':'); colon >= 0 && start+colon > 0 {
			if n, ok := parseCount(word[colon+1:]); ok {
				return s[:start+colon], n, bytes.TrimLeft(s[end:], " "), true
			}
		}
		start = end + 1
	}
	return nil, 0, nil, false
}

// fitsText reports whether name, in each of its roles, reads back from a text
// profile as itself: here, and unless it is a hash, in LLVM.
func fitsText(name string, roles role, hashed bool) bool {
	if strings.ContainsAny(name, "\x00\n\r") || name[0] == ' ' {
		return false
	}
	return (roles&roleTop == 0 || fitsHeader(name)) &&
		(roles&roleFrame == 0 || fitsContext(name)) &&
		(roles&roleInlinee == 0 || fitsInlinee(name, hashed)) &&
		(roles&roleTarget == 0 || fitsTarget(name))
}

// fitsHeader refuses what looks like a comment, a context, a byte order mark or
// a binary file.
func fitsHeader(name string) bool {
	return !hasAnyPrefix(name, "#", "[", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff") && !hasMagic([]byte(name))
}

// fitsContext refuses even one colon, since LLVM ends a frame's name at the first.
func fitsContext(name string) bool {
	return !strings.Contains(name, ":") && !strings.Contains(name, frameSeparator)
}

func fitsInlinee(name string, hashed bool) bool {
	if _, ok := parseGUID(name); ok {
		return hashed
	}
	return !looksLikeCount(name) && !strings.HasPrefix(name, vtablesKey)
}

func fitsTarget(name string) bool {
	read, _, _, _ := cutTarget([]byte(name + ":0"))
	return name[0] != ':' && string(read) == name
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
