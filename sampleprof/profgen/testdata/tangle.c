/* A program whose functions are hard to tell apart and to order. It needs no libc.
   tangle2.c is its second file. */
#include "tangle.h"

volatile unsigned sink = 27;

/* These three call one another. */
KEEP unsigned pong(unsigned x);
KEEP unsigned pang(unsigned x);

KEEP unsigned ping(unsigned x) {
  if (x & 1)
    sink = pong(x >> 1);
  return sink + 1;
}

KEEP unsigned pong(unsigned x) {
  if (x & 2)
    sink = pang(x >> 1);
  return sink + 2;
}

KEEP unsigned pang(unsigned x) {
  if (x & 4)
    sink = ping(x >> 1);
  else if (x & 8)
    sink = pong(x >> 2);
  return sink + 3;
}

/* Tail calls lead from fork_road to goal by two routes, and from single by one. */
KEEP unsigned goal(unsigned x) {
  if (x & 1)
    sink = x * 7;
  if (x & 2)
    sink = x * 9;
  return sink + 4;
}

KEEP unsigned left(unsigned x) { return goal(x + sink); }

KEEP unsigned right(unsigned x) { return goal(x - sink); }

KEEP unsigned fork_road(unsigned x) {
  if (x & 1)
    return left(x);
  sink = x;
  return right(x);
}

KEEP unsigned single(unsigned x) { return left(x * sink); }

/* tangle.sections moves the body of this one's condition to a cold part. */
KEEP unsigned split(unsigned x) {
  if (x & 1) {
    sink = x * 3;
    sink = shared(x);
  }
  return sink + 5;
}

/* tangle2.c has another function of this name, which never runs. */
static KEEP unsigned helper(unsigned x) {
  return x * sink + 6;
}

KEEP unsigned op_cycle(unsigned x) { return ping(x) + 1; }

KEEP unsigned op_fork(unsigned x) { return fork_road(x) + 2; }

KEEP unsigned op_single(unsigned x) { return single(x) + 3; }

KEEP unsigned op_split(unsigned x) { return split(x) + helper(x); }

unsigned (*volatile op)(unsigned) = op_cycle;

void _start(void) {
  for (;;)
    sink = op(sink);
}
