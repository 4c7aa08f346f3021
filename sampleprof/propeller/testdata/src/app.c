// With other.c, a program that has each case that a layout must mind. It needs no C library,
// and its exit status is its result.
#define KEEP __attribute__((noinline))

volatile unsigned sink;
unsigned from_other(unsigned n);

// The compiler expects an alarm, and none is ever raised.
KEEP unsigned misjudged(unsigned n) {
  if (__builtin_expect(n > 100000, 1)) {
    sink = 0xa1a1;
    sink = n;
    n /= sink;
  }
  if (__builtin_expect(n % 16 == 0, 1)) {
    sink = 0xb2b2;
    n *= sink;
  }
  return n + sink;
}

// Only one case runs.
KEEP unsigned choose(unsigned kind, unsigned n) {
  switch (kind) {
  case 0: sink = 10; return n * 3;
  case 1: sink = n; return n / 7;
  case 2: sink += 2; return n ^ 0x55;
  case 3: sink ^= n; return n + 9;
  case 4: sink *= 5; return n << 4;
  case 5: sink -= n; return n % 11;
  }
  return 0;
}

// other.c has a namesake, whose branch goes the other way.
static KEEP unsigned helper(unsigned n) {
  if (n < 100000) {
    sink = 0xc3c3;
    return n + sink;
  }
  sink = n;
  return n / sink;
}

// The namesake in other.c never runs.
static KEEP unsigned lonely(unsigned n) {
  if (n > 100000) sink = n / sink;
  return n + sink;
}

KEEP unsigned original(unsigned n) {
  if (n > 200000) sink = n % sink;
  return n ^ sink;
}
unsigned alias(unsigned n) __attribute__((alias("original")));

// A linker can fold these.
#define TWIN(name)                        \
  KEEP unsigned name(unsigned n) {        \
    if (n > 300000) sink = sink / n + 77; \
    return n - sink;                      \
  }
TWIN(twin_a)
TWIN(twin_b)

KEEP unsigned never_called(unsigned n) { return n * n / sink; }

__attribute__((noreturn)) static void leave(long status) {
#ifdef __x86_64__
  __asm__ volatile("syscall" : : "a"(60), "D"(status));
#else
  register long number __asm__("x8") = 93, argument __asm__("x0") = status;
  __asm__ volatile("svc 0" : : "r"(number), "r"(argument));
#endif
  __builtin_unreachable();
}

volatile unsigned rounds = 200, kind = 3;

void _start(void) {
  unsigned sum = 0;
  for (unsigned n = 0; n < rounds; n++) {
    sum += misjudged(n) + choose(kind, n) + helper(n) + lonely(n);
    sum += alias(n) + twin_a(n) + twin_b(n) + from_other(n);
  }
  if (sink == 12345) sum += never_called(sum);
  leave(sum % 100);
}
