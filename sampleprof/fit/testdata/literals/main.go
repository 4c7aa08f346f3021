// Literals spends its time in an inlined function literal. It writes its CPU profile to the path given.
package main

import (
	"log"
	"os"
	"runtime/pprof"
	"time"
)

func each(s []int, f func(int) int) {
	for i := range s {
		s[i] = f(s[i])
	}
}

func hash(x int) int {
	for range 40 {
		x = x*31 + x>>3
	}
	return x
}

//go:noinline
func work(s []int) {
	// one more
	each(s[:1], func(x int) int { return x / (s[2] | 1) })
	each(s, func(x int) int { return hash(x) + 1 })
}

func main() {
	file, err := os.Create(os.Args[1])
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	s := make([]int, 100000)
	for start := time.Now(); time.Since(start) < time.Second; {
		work(s)
	}
}
