// Package profdata merges instrumentation profiles, and writes them in the formats that
// clang -fprofile-use, rustc -Cprofile-use and llvm-cov read. It does the work of
// llvm-profdata, for the profiles of every LLVM from 13 to 23.
//
//	inputs := []profdata.Input{{Path: "first.profraw"}, {Path: "second.profraw"}}
//	profile, report, err := profdata.Merge(ctx, inputs, nil)
//	if err != nil {
//		return err
//	}
//	for _, conflict := range report.Conflicts {
//		log.Print(conflict)
//	}
//	return profile.WriteFile("app.profdata", nil)
//
// There are three formats. A program writes a raw profile, a compiler reads an indexed one,
// and people can read LLVM's text. [Read] takes any of them. [Profile.Write] writes text or
// the indexed format, by default in a version that the compilers which built the program
// can read.
//
// [Merge] takes any number of profiles, in any mix of formats and versions. It returns one
// [Profile], and a [Report] of what could not be added. It reads on all cores, and its
// memory depends on the size of the merged profile, not on the number of inputs. A [Merger]
// does the same for profiles that arrive one by one. Profiles that hold only counters need
// [ReadOptions.Binaries].
//
// [Profile.Summary] describes a profile, and [Profile.Overlap] compares two.
//
// Every type but [Merger] is plain data: any number of goroutines may use a value while
// none changes it. The zero value of a struct is an empty one, unless its comment says
// otherwise.
//
// # Examples
//
// The go doc command prints no Examples, so read them in the package's directory:
//
//   - example_test.go: Example merges the profiles of two releases of clang, and
//     ExampleMerger adds profiles as they arrive. There are also ExampleProfile_Summary and
//     ExampleProfile_Overlap.
package profdata
