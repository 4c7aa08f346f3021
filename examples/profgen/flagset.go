package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A flagSet adds the kinds of flag that llvm-profgen has.
type flagSet struct{ *flag.FlagSet }

func (s flagSet) paths(p *[]string, help string, names ...string) {
	for _, name := range names {
		s.Func(name, help, func(v string) error { *p = append(*p, v); return nil })
		help = "the same as --" + names[0]
	}
}

// on declares a switch that calls set.
func (s flagSet) on(name, help string, set func(bool)) {
	s.BoolFunc(name, help, func(v string) error {
		b, err := strconv.ParseBool(v)
		set(b)
		return err
	})
}

// number declares a flag that calls set with a whole number in a range.
func number[T ~int | ~int32 | ~int64 | ~uint32 | ~uint64](s flagSet, name, help string, least, most int64, set func(T)) {
	s.Func(name, help, func(v string) error {
		n, err := strconv.ParseInt(v, 0, 64)
		if err != nil || n < least || n > most {
			return fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		set(T(n))
		return nil
	})
}

const maxInt32, maxInt64 = 1<<31 - 1, 1<<63 - 1

// limit declares a flag for a number that has a default while *p is nil.
func (s flagSet) limit(p **int, name, help string, least int64) {
	number(s, name, help, least, maxInt32, func(n int) { *p = &n })
}

func choice[T any](s flagSet, p *T, name, help string, values map[string]T) {
	s.Func(name, help, func(v string) error {
		value, ok := values[v]
		if !ok {
			return errors.New("want one of " + strings.Join(slices.Sorted(maps.Keys(values)), ", "))
		}
		*p = value
		return nil
	})
}

// splitNames splits at the commas that are not inside a C++ name's brackets.
func splitNames(list string) []string {
	var names []string
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '(' || c == '<':
			depth++
		case c == ')' || c == '>':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			names, start = append(names, list[start:i]), i+1
		}
	}
	return append(names, list[start:])
}
