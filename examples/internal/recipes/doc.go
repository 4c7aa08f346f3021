// Package recipes holds the tests that run the commands of docs/recipes as they
// are written.
//
// # Writing a page
//
// The first line of a fenced block says what becomes of it:
//
//	block                                  what the test does
//	```sh                                  runs it in bash, and fails if a command does
//	```sh, then "# Not tested: REASON"     nothing: for what cannot run in a test
//	any other, then "# In PATH"            appends it to that file
//	any other                              nothing: it is output, or Go
//
// All blocks of a page run in one shell, so variables last. It begins in a scratch
// directory, with profgen, profdata and stepprof on its path, and LLVM 22's tools
// under their plain names.
//
// # Writing its test
//
// Each page needs a file such as gcc_linux_test.go:
//
//	func TestGCC(t *testing.T) {
//		r := follow(t, "gcc.md", "gcc")        // the page, and the tools that it needs
//		r.copy("app.c")                        // from testdata; of a directory, what is in it
//		r.section("Build, record, rebuild")    // runs the blocks up to the next heading
//		r.wantOutput("./app", appOutput)       // the test's own commands, in the same shell
//		r.wantMatch("cat app.c.*.afdo", `Indirect call -> direct call`)
//	}
//
// The test fails if it leaves a block out. It should show that the optimizer used
// the profile, since most ignore a useless one in silence. The programs in testdata
// run for a fraction of a second, and have what a profile helps with: see app.c.
package recipes
