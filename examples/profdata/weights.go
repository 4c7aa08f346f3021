package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// An input is a profile to merge, of either kind.
type input struct {
	path string

	// A whole weight is kept apart, since a float64 could not hold all of its bits.
	weight uint64  // 0 if the weight is not whole
	factor float64 // 0 if it is

	age    time.Duration
	hasAge bool
}

const day = 24 * time.Hour

// parseWeighted parses WEIGHT[@AGE],FILE.
func parseWeighted(s string) (input, error) {
	prefix, path, _ := strings.Cut(s, ",")
	number, age, hasAge := strings.Cut(prefix, "@")
	in := input{path: strings.TrimSpace(path), hasAge: hasAge}
	in.weight, in.factor = parseWeight(strings.TrimSpace(number))
	hasWeight := in.weight > 0 || in.factor > 0
	if !hasWeight || in.path == "" {
		return input{}, errors.New("expected WEIGHT,FILE with a positive weight")
	}
	if !hasAge {
		return in, nil
	}
	var err error
	in.age, err = parseAge(strings.TrimSpace(age))
	return in, err
}

// parseWeight returns a whole weight or a factor, or neither if s is not a positive, finite number.
func parseWeight(s string) (weight uint64, factor float64) {
	if weight, err := strconv.ParseUint(s, 10, 64); err == nil {
		return weight, 0
	}
	factor, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(factor) || math.IsInf(factor, 0) || factor <= 0 {
		return 0, 0
	}
	const exactUpTo = 1 << 53
	if factor == math.Trunc(factor) && factor <= exactUpTo { // as in 2.0 or 1e6
		return uint64(factor), 0
	}
	return 0, factor
}

// parseAge parses a number of days, such as 1.5d, or what [time.ParseDuration] takes.
func parseAge(s string) (time.Duration, error) {
	errBadAge := errors.New("expected an age such as 3d or 36h")
	if number, ok := strings.CutSuffix(s, "d"); ok {
		days, err := strconv.ParseFloat(number, 64)
		const mostDays = float64(math.MaxInt64 / day)
		if err != nil || math.IsNaN(days) || days < 0 || days > mostDays {
			return 0, errBadAge
		}
		return time.Duration(days * float64(day)), nil
	}
	age, err := time.ParseDuration(s)
	if err != nil || age < 0 {
		return 0, errBadAge
	}
	return age, nil
}

// String returns what [parseWeighted] takes.
func (in input) String() string {
	text := strconv.FormatUint(in.weight, 10)
	if in.factor > 0 {
		text = strconv.FormatFloat(in.factor, 'g', -1, 64)
	}
	if in.hasAge {
		text += "@" + in.age.String()
	}
	return text + "," + in.path
}
