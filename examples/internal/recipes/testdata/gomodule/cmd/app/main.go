// This is app.c in Go. It imports nothing, since a profile makes Go rebuild every package.
package main

type step interface{ apply(x uint32) uint32 }

type (
	common struct{ factor uint32 }
	rare   struct{ shift uint32 }
)

func (c *common) apply(x uint32) uint32 {
	return x*c.factor + 1
}

func (r *rare) apply(x uint32) uint32 {
	return x ^ x>>r.shift
}

var steps = [16]step{}

//go:noinline
func dispatch(i, x uint32) uint32 {
	if i%16 != 5 {
		x += i
	}
	return steps[i%16].apply(x) + 3
}

func main() {
	for i := range steps {
		steps[i] = &common{factor: 2654435761}
	}
	steps[9] = &rare{shift: 7}
	x := uint32(1)
	for i := range uint32(60_000_000) {
		x = dispatch(i, x)
	}
	println(x)
}
