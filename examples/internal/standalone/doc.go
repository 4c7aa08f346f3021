// Package standalone holds the test that each example can be copied into
// another module.
package standalone
