// A program with a call that never runs, of a twin of the function that does. It needs no libc.
#include "twins.h"

volatile unsigned sink = 27;

KEEP unsigned idle(unsigned x) { return x * sink + 5; }

KEEP unsigned busy(unsigned x) { return x * sink + 5; }

extern "C" void _start() {
  if (__builtin_expect(sink == 1, 1))
    sink = idle(sink);
  for (;;)
    sink = busy(sink);
}
