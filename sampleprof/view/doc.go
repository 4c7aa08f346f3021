// Package view shows a sample profile to people. [WriteOverview] prints its hottest
// functions, lines and calls on one screen, and [Pprof] converts it for tools that draw
// flame graphs. Both take every kind of profile, and demangle C++ and Rust names.
//
//	profile, err := sampleprof.ReadFile("app.prof", nil)
//	if err != nil {
//		return err
//	}
//	return view.WriteOverview(os.Stdout, profile, nil)
//
// A function's samples are the sum of its lines' counts, under all of its callers and in
// all of its inlined copies. So the samples of all functions add up to
// [sampleprof.Summary.Total]. They tell how often code ran, and only roughly how long it
// took. If no line of the profile has a count, the functions' totals are shown instead.
//
// A line is shown as its offset from the start of its function, since a profile holds
// neither the paths of source files nor their line numbers.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: ExampleWriteOverview prints the profile of a recording, and
//     ExamplePprof prints the stacks of its flame graph.
package view
