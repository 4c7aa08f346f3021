// Package loop holds the test of the whole loop that docs/fleet.md tells, and the
// benchmark behind that page's figures.
package loop
