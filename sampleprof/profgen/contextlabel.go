package profgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// Unsymbolized text labels a context of names like this: main:1 @ foo:3.2 @ bar.
const frameSeparator = " @ "

// formatContext refuses a name that would not read back as itself.
func formatContext(frames []sampleprof.Frame) (string, error) {
	if len(frames) == 0 {
		return "", nil
	}
	var fields []string
	for _, caller := range frames[:len(frames)-1] {
		fields = append(fields, caller.Func+":"+caller.Location.String())
	}
	fields = append(fields, frames[len(frames)-1].Func)
	label := strings.Join(fields, frameSeparator)

	_, readsAsAddresses := countstext.Callers(label, 0)
	readBack, _ := parseContext(label)
	if readsAsAddresses || !slices.Equal(readBack, frames) || strings.ContainsAny(label, "\r\n") {
		return "", fmt.Errorf("%w: the context %q cannot be written as text", lbr.ErrUnsupported, label)
	}
	return label, nil
}

func parseContext(label string) ([]sampleprof.Frame, bool) {
	fields := strings.Split(label, frameSeparator)
	leaf := fields[len(fields)-1]
	if leaf == "" {
		return nil, false
	}
	var frames []sampleprof.Frame
	for _, field := range fields[:len(fields)-1] {
		caller, ok := parseCaller(field)
		if !ok {
			return nil, false
		}
		frames = append(frames, caller)
	}
	return append(frames, sampleprof.Frame{Func: leaf}), true
}

// parseCaller parses NAME:LINE or NAME:LINE.DISCRIMINATOR.
func parseCaller(field string) (sampleprof.Frame, bool) {
	colon := strings.LastIndexByte(field, ':')
	if colon <= 0 {
		return sampleprof.Frame{}, false
	}
	lineText, discriminatorText, hasDiscriminator := strings.Cut(field[colon+1:], ".")
	if !hasDiscriminator {
		discriminatorText = "0"
	}
	line, lineErr := strconv.ParseUint(lineText, 10, 32)
	discriminator, discriminatorErr := strconv.ParseUint(discriminatorText, 10, 32)
	location := sampleprof.Location{Line: uint32(line), Discriminator: uint32(discriminator)}
	return sampleprof.Frame{Func: field[:colon], Location: location}, lineErr == nil && discriminatorErr == nil
}
