//go:build !linux || !(amd64 || arm64)

package main

import "os"

func main() { println("stepprof: unsupported system: it needs Linux on x86-64 or arm64"); os.Exit(1) }
