// Package profdata merges instrumentation profiles, and writes them in the forms
// that clang -fprofile-use, rustc -Cprofile-use and llvm-cov read. It does the
// work of llvm-profdata, for the profiles of every LLVM from 13 to 23 at once.
//
// [Merge] takes any number of raw, indexed and text profiles, of any mix of
// versions, and returns one [Profile] with a [Report] of what did not fit. It
// reads on all cores, in memory that follows the merged profile and not the
// number of inputs. A [Merger] does the same for profiles that arrive one by one.
// Profiles that hold only counters need [ReadOptions.Binaries].
//
// [Profile.Write] writes the indexed format, by default at the version that the
// compilers behind the counts read, or LLVM's text format. [Read] takes any of the three
// formats. [Profile.Summary] and [Profile.Overlap] describe profiles.
//
// Every type but [Merger] is plain data: any number of goroutines may use a value
// while none changes it. Unless its comment says otherwise, the zero value of a
// struct is an empty one.
package profdata
