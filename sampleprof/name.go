package sampleprof

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/symname"
)

// GUID returns the number by which LLVM knows a name, in pseudo probes and in
// profiles with [MD5Names]: the first 8 bytes of its MD5 sum, little-endian.
func GUID(name string) uint64 { return symname.GUID(name) }

// CanonicalName returns the name under which the compiler looks a symbol up in
// a profile. It removes a final ".llvm.N", which ThinLTO adds, and then a final
// ".part.N", which partial inlining adds. It keeps ".__uniq.N", which tells
// static functions apart.
func CanonicalName(name string) string { return symname.Canonical(name) }

// compareNames orders names by their bytes, but hashes by their values.
func compareNames(a, b string) int {
	if len(a) != len(b) && startsWithDigit(a) && startsWithDigit(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}

func startsWithDigit[T string | []byte](s T) bool {
	return len(s) > 0 && '0' <= s[0] && s[0] <= '9'
}

// parseGUID returns the hash that name spells, if it is exactly what
// formatGUID would return.
func parseGUID(name string) (uint64, bool) {
	hasLeadingZero := len(name) > 1 && name[0] == '0'
	if !startsWithDigit(name) || hasLeadingZero {
		return 0, false
	}
	guid, err := strconv.ParseUint(name, 10, 64)
	return guid, err == nil
}

func formatGUID(guid uint64) string { return strconv.FormatUint(guid, 10) }

// guid returns the hash of one of the profile's names, which may be one already.
func (p *Profile) guid(name string) uint64 {
	if p.Flags&MD5Names != 0 {
		if guid, ok := parseGUID(name); ok {
			return guid
		}
	}
	return GUID(name)
}

// spell returns name as the profile holds it.
func (p *Profile) spell(name string) string {
	if p.Flags&MD5Names == 0 {
		return name
	}
	if _, ok := parseGUID(name); ok {
		return name
	}
	return formatGUID(GUID(name))
}

// memoize returns a function that calls compute once for each name.
func memoize[T any](compute func(name string) T) func(name string) T {
	known := make(map[string]T)
	return func(name string) T {
		result, ok := known[name]
		if !ok {
			result = compute(name)
			known[name] = result
		}
		return result
	}
}
