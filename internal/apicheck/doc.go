// Package apicheck holds the tests that keep the module's promises: that its
// exported API only grows, and that its packages stay independent.
package apicheck
