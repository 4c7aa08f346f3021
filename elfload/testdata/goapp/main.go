// This program prints the frames that the runtime reports at a few calls.
package main

import (
	"os"
	"runtime"
)

type counter struct{ n int }

//go:noinline
func trace() int {
	pcs := make([]uintptr, 1)
	runtime.Callers(2, pcs)
	frame, _ := runtime.CallersFrames(pcs).Next()
	println(frame.PC, frame.Line)
	return frame.Line
}

func (c *counter) add() {
	c.n += trace()
}

func twice[T any](v T) []T {
	trace()
	return []T{v, v}
}

var hook = func() int {
	return trace()
}

func main() {
	c := &counter{len(os.Args)}
	c.add()
	c.n = len(twice(c.n)) + hook()
}
