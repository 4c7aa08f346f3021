package cli

import (
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A FlagSet is a [flag.FlagSet] with the kinds of flag that LLVM's tools have.
// It also knows which of the library's options each flag sets.
type FlagSet struct {
	*flag.FlagSet

	// Verb begins the complaint about a bad value, as in "want one of a, b".
	Verb string

	flagOf map[string]string // by the name of a field, such as "ReadOptions.MaxDepth"
}

func newFlagSet(name string) *FlagSet {
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return &FlagSet{FlagSet: flags, Verb: "want", flagOf: make(map[string]string)}
}

// Alias gives more names to a flag that is already declared.
func (s *FlagSet) Alias(name string, aliases ...string) {
	for _, alias := range aliases {
		s.Var(s.Lookup(name).Value, alias, "the same as --"+name)
	}
}

// Repeated declares a flag that appends its value to *p each time it is given.
func (s *FlagSet) Repeated(p *[]string, name, help string) {
	s.Func(name, help, func(value string) error {
		*p = append(*p, value)
		return nil
	})
}

// Switch declares a boolean flag that calls set each time it is given.
func (s *FlagSet) Switch(name, help string, set func(on bool)) {
	s.BoolFunc(name, help, func(value string) error {
		on, err := strconv.ParseBool(value)
		if err == nil {
			set(on)
		}
		return err
	})
}

// Inverted declares a switch that is on by default, for an option that turns
// something off: --name=0 sets *off.
func (s *FlagSet) Inverted(off *bool, name, help string) {
	s.Switch(name, help, func(on bool) { *off = !on })
}

// Selector declares a switch that stores value in *p when it is turned on. Of
// several selectors for one variable, the last on the command line wins.
func Selector[T any](s *FlagSet, p *T, value T, name, help string) {
	s.Switch(name, help, func(on bool) {
		if on {
			*p = value
		}
	})
}

// Choice declares a flag whose value must be one of a few words.
func Choice[T ~string](s *FlagSet, p *T, name, help string, choices ...T) {
	s.Func(name, help, func(value string) error {
		if slices.Contains(choices, T(value)) {
			*p = T(value)
			return nil
		}
		words := make([]string, len(choices))
		for i, choice := range choices {
			words[i] = string(choice)
		}
		return fmt.Errorf("%s one of %s", s.Verb, strings.Join(words, ", "))
	})
}

// An Integer is a type that a flag's number can have.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint32 | ~uint64
}

// A Range is the numbers from Min to Max, both included.
type Range struct{ Min, Max int64 }

// AtLeast returns the numbers from least up that fit an int on every system.
func AtLeast(least int64) Range { return Range{Min: least, Max: math.MaxInt32} }

// NumberFunc declares a flag that calls set with a whole number in a range. T
// must be able to hold all of the range.
func NumberFunc[T Integer](s *FlagSet, name, help string, allowed Range, set func(T)) {
	s.Func(name, help, func(value string) error {
		n, err := strconv.ParseInt(value, 0, 64)
		if err != nil || n < allowed.Min || n > allowed.Max {
			return fmt.Errorf("%s a whole number from %d to %d", s.Verb, allowed.Min, allowed.Max)
		}
		set(T(n))
		return nil
	})
}

// Number declares a flag that stores a whole number in *p.
func Number[T Integer](s *FlagSet, p *T, name, help string, allowed Range) {
	NumberFunc(s, name, help, allowed, func(n T) { *p = n })
}

// OptionalNumber is [Number] for an option whose nil means a default.
func OptionalNumber[T Integer](s *FlagSet, p **T, name, help string, allowed Range) {
	NumberFunc(s, name, help, allowed, func(n T) { *p = &n })
}

// Group calls declare, and adds note to the help of the flags that it declares.
// It returns their names, sorted.
func (s *FlagSet) Group(note string, declare func(*FlagSet)) []string {
	earlier := make(map[string]bool)
	s.VisitAll(func(f *flag.Flag) { earlier[f.Name] = true })
	declare(s)
	var names []string
	s.VisitAll(func(f *flag.Flag) {
		if !earlier[f.Name] {
			f.Usage += " " + note
			names = append(names, f.Name)
		}
	})
	return names
}

// Given reports whether any of the named flags is on the command line.
func (s *FlagSet) Given(names ...string) bool {
	given := false
	s.Visit(func(f *flag.Flag) {
		if slices.Contains(names, f.Name) {
			given = true
		}
	})
	return given
}
