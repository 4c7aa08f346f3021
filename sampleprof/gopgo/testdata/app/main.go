// App makes each kind of call that the Go compiler looks up in a profile. It
// imports no code, so that a build with a profile compiles little else.
package main

import _ "unsafe"

//go:linkname procPin runtime.procPin
func procPin() int

// Single steps take so long that an unpinned program would be seen mostly in
// the scheduler, or on another thread.
func init() { procPin() }

type Shape interface{ Area(scale uint64) uint64 }

// An interface calls a Square's method through a generated wrapper.
type Square struct{ side, border uint64 }

func (s Square) Area(scale uint64) uint64 {
	side := (s.side + 2*s.border) * scale
	side ^= side >> 7 * scale
	side ^= side >> 9 * scale
	return side * side
}

type Circle struct{ radius uint64 }

func (c *Circle) Area(scale uint64) uint64 {
	radius := c.radius * scale
	return radius * radius * 355 / 113
}

// mix is too large to inline without a profile, and has no frame.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>29) * 0x94d049bb133111eb
	x = (x ^ x>>28) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>26) * 0x94d049bb133111eb
	x = (x ^ x>>25) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>24) * 0x94d049bb133111eb
	x = (x ^ x>>23) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>22) * 0x94d049bb133111eb
	return x ^ x>>21
}

// fold is always inlined, and its loop turns eight times for each call.
func fold(x uint64) (sum uint64) {
	for shift := 0; shift < 64; shift += 8 {
		sum += x >> shift & 0xff
	}
	return sum
}

// scramble is as large as mix, but generic.
func scramble[T ~uint32 | ~uint64](x T) T {
	x = (x ^ x>>15) * 0x2c1b3c6d
	x = (x ^ x>>12) * 0x297a2d39
	x = (x ^ x>>14) * 0x2c1b3c6d
	x = (x ^ x>>11) * 0x297a2d39
	x = (x ^ x>>13) * 0x2c1b3c6d
	x = (x ^ x>>10) * 0x297a2d39
	x = (x ^ x>>16) * 0x2c1b3c6d
	x = (x ^ x>>17) * 0x297a2d39
	x = (x ^ x>>18) * 0x2c1b3c6d
	x = (x ^ x>>19) * 0x297a2d39
	return x ^ x>>9
}

//go:noinline
func work(shapes []Shape, finish func(uint64) uint64, x uint64) uint64 {
	for _, s := range shapes {
		x = mix(x)
		x += s.Area(x)
		x += fold(x)
		x = scramble(x)
		x = finish(x)
	}
	return x
}

func main() {
	shapes := []Shape{&Circle{3}}
	for side := range uint64(63) {
		shapes = append(shapes, Square{side, 1})
	}
	finish := func(x uint64) uint64 {
		return mix(x) + 1
	}
	x := uint64(1)
	for range 150_000 {
		x = work(shapes, finish, x)
	}
	println(x)
}
