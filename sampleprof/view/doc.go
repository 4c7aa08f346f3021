// Package view shows a sample profile to people: as one screen of text with
// [WriteOverview], or as a pprof profile for flame graphs with [Pprof]. Both take
// every kind of profile, and demangle C++ and Rust names.
//
// A function's samples are the counts of its lines, in all of its contexts and
// inlined copies, so that they add up to [sampleprof.Summary.Total]. They tell how
// often code ran, and only roughly how long it took. Only if no line has a count
// do the functions' totals take their place.
//
// A profile holds no file names, and numbers lines from the start of their function.
package view
