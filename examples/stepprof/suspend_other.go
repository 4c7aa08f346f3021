//go:build !linux

package main

// refuseSuspension has nothing to do where nothing can be recorded.
func refuseSuspension() {}
