// Each function has one of the shapes that GCC gives to code. The loop of _start runs 120 times.
#define KEEP __attribute__((noinline))
volatile unsigned a, b;
void other(unsigned);

// GCC makes a clone for each of the two constants.
KEEP static void cloned(unsigned i, unsigned n) {
  if (i % n == 1)
    a = i;
  else
    b = b + 1;
}

KEEP __attribute__((cold)) void report(unsigned i) { a = i; }

// The call moves to a cold section.
KEEP void withCold(unsigned i) {
  if (i % 10 == 1)
    report(i);
  b = b + 1;
}

// All but the first test becomes a part, and the test is inlined into both callers.
unsigned split(unsigned i) {
  if (i % 3 != 1)
    return 0;
  a = a + b * 3, a = a + b * 5, a = a + b * 7, a = a + b * 9, a = a + b * 11, a = a + b * 13;
  a = a + b * 3, a = a + b * 5, a = a + b * 7, a = a + b * 9, a = a + b * 11, a = a + b * 13;
  return 1;
}
KEEP void splitOne(unsigned i) { a = split(i); }
KEEP void splitTwo(unsigned i) { b = split(i + 1); }

struct Guard {
  Guard(unsigned i) {
    if (i % 4 == 1)
      a = i;
    else
      b = b + 1;
  }
};

static void once(unsigned i) {
  if (i % 8 == 1)
    a = i;
  else
    b = b + 1;
}

KEEP void inliner(unsigned i) {
  Guard guard(i);
  once(i);
  auto lambda = [](unsigned i) {
    a = i;
  };
  lambda(i);
}

KEEP void blocks(unsigned i) {
  if (i % 4 == 1) a = i; else if (i % 4 == 2) b = i; else b = b + 1;
}

// other.cpp has a function of this name too.
KEEP static unsigned same(unsigned i) {
  return i + a;
}
KEEP unsigned argument(unsigned i) { return i + b; }
unsigned (*volatile pointer)(unsigned) = same;

KEEP void indirect(unsigned i) {
  a = pointer(argument(i));
}

void neverRuns() { a = 7; }

extern "C" void _start() {
  for (unsigned i = 0; i < 120; i++) {
    cloned(i, 2);
    cloned(i, 5);
    withCold(i);
    splitOne(i);
    splitTwo(i);
    inliner(i);
    blocks(i);
    indirect(i);
    if (i % 2)
      other(i);
  }
  asm volatile("syscall" : : "a"(231), "D"(0)); // exit_group
}
