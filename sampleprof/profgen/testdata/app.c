/* A program with one of each thing that a profile tells apart. It needs no libc. */
#define KEEP __attribute__((noinline))

volatile unsigned sink = 27;

static unsigned mix(unsigned x) { /* inlined, with a loop */
  for (unsigned i = x & 3; i > 0; i--)
    x = x * 31 + sink;
  return x;
}

KEEP unsigned leaf(unsigned x) {
  if (x & 8)
    sink = mix(x);
  return x / 2 + sink;
}

KEEP unsigned relay(unsigned x) { /* leaves by a tail call */
  if (x & 4)
    sink = x;
  return leaf(x + 1);
}

KEEP unsigned descend(unsigned x) { /* recursive */
  if (x & 1)
    sink = descend(x >> 1);
  return mix(x) + 1;
}

KEEP unsigned op_add(unsigned x) { return relay(x) + 3; }

KEEP unsigned op_mul(unsigned x) { return descend(x) * 5; }

KEEP __attribute__((nodebug)) unsigned opaque(unsigned x) { return leaf(x) ^ sink; }

KEEP unsigned never(unsigned x) { return mix(x) * 7; }

unsigned (*volatile op)(unsigned) = op_add;

KEEP unsigned step(unsigned x) {
  x = op(x);
  if (x & 2)
    x = opaque(x);
  return mix(x) + 5;
}

void _start(void) {
  for (;;)
    sink = step(sink);
}
