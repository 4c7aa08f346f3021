// A program whose twins leave little behind. It needs no libc. hidden2.cpp is its second file.
#include "twins.h"

volatile unsigned sink = 27;

// This leaves probes, and no instruction.
template <int n> static inline unsigned same(unsigned x) { return x; }

template <int n> KEEP unsigned wrapper(unsigned x) {
  if (x & 1)
    sink = x;
  return same<n>(x) + 9;
}

KEEP unsigned idle_wrapper(unsigned x) { return wrapper<0>(x) + 1; }

KEEP unsigned idle_remote(unsigned x) { return x * sink + 5; }

extern "C" void _start() {
  for (;;) {
    sink = wrapper<1>(sink);
    sink = far_twin(sink);
  }
}
