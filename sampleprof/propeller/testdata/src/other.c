// The namesakes of the static functions in app.c.
#define KEEP __attribute__((noinline))

extern volatile unsigned sink;

static KEEP unsigned helper(unsigned n) {
  if (n > 100000) {
    sink = 0xd4d4;
    return n * sink;
  }
  sink = n + 1;
  return n % sink;
}

static KEEP unsigned lonely(unsigned n) {
  if (n & 1) sink = n % sink;
  if (n & 2) sink = sink / n;
  return n * sink;
}

KEEP unsigned from_other(unsigned n) { return n > 100000 ? lonely(n) : helper(n) + 1; }
