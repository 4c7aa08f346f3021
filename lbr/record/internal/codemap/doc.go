// Package codemap keeps track of what code a running process has mapped.
//
// The kernel tells a tracer nothing of mappings, and the list in /proc takes too
// long to read for every burst. So the list is read once, and a mapping is checked
// each time that it is used: a library may have been unloaded, or the process may
// have begun another program.
//
// The package is empty except on Linux.
package codemap
