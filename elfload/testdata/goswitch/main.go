// This program has a jump table, a panic and a function that grows its stack.
package main

//go:noinline
func pick(op, x int) int {
	switch op {
	case 0:
		return x + 1
	case 1:
		return x * 3
	case 2:
		return x >> 2
	case 3:
		return x ^ 77
	case 4:
		return pick(x, op) + 1
	case 5:
		return x * x
	case 7:
		return -x
	case 8:
		return x / 7
	case 9:
		fail()
	}
	return 0
}

//go:noinline
func fail() { panic("nine") }

func main() { println(pick(4, 1)) }
