// Package apicheck holds the tests that keep the module's promises: that its
// exported API only grows, that its packages stay independent, and that the comment of
// each shows its use and names its Examples.
package apicheck
