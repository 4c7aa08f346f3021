// A program whose functions compile to the same code. It needs no libc. twins2.cpp is its
// second file. Nothing that is called idle ever runs.
#include "twins.h"

volatile unsigned sink = 27;

static inline unsigned idle_mix(unsigned x) { return x * 7 + sink; }

static inline unsigned mix(unsigned x) {
  return x * 7 + sink;
}

KEEP unsigned idle_leaf(unsigned x) {
  if (x & 1)
    sink = x;
  return idle_mix(x);
}

KEEP unsigned leaf(unsigned x) {

  if (x & 1)

    sink = x;
  return mix(x);
}

// These are the same only because their callees are.
KEEP unsigned idle_outer(unsigned x) {
  return idle_leaf(x) + 3;
}

KEEP unsigned outer(unsigned x) {

  return leaf(x) + 3;
}

KEEP unsigned idle_small(unsigned x) { return x * sink + 5; }

static KEEP unsigned small(unsigned x) {
  return x * sink + 5;
}

KEEP unsigned jumps(unsigned x) { return small(x ^ sink); }

KEEP unsigned idle_twin(unsigned x) {
  if (x & 2)
    sink = x + 1;
  return sink - x;
}

// Both of these run, one twice as often as the other.
KEEP unsigned rare(unsigned x) {
  if (x & 4)
    sink = x + 2;
  return sink ^ x;
}

KEEP unsigned often(unsigned x) {

  if (x & 4)
    sink = x + 2;
  return sink ^ x;
}

// A constructor has two names, and so has this function. They are no twins.
struct Box {
  KEEP Box();
};

Box::Box() { sink = 11; }

extern "C" KEEP unsigned named_twice(unsigned x) { return x + sink * 13; }
extern "C" unsigned second_name(unsigned x) __attribute__((alias("named_twice")));

// Nothing tells which of these a pointer leads to.
extern "C" KEEP unsigned op_door(unsigned x) { return x * 9 + sink; }

extern "C" KEEP unsigned op_bell(unsigned x) { return x * 9 + sink; }

unsigned (*volatile op)(unsigned) = op_bell;

extern "C" void _start() {
  for (;;) {
    Box box;
    sink = second_name(sink);
    sink = outer(sink);
    sink = jumps(sink);
    sink = far_twin(sink);
    sink = rare(sink);
    sink = often(sink);
    sink = often(sink);
    sink = op(sink);
  }
}
