// Two processes that spin in nested calls, with no C library.
static long sys(long number) {
  long result;
  __asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(0), "S"(0), "d"(0) : "rcx", "r11", "memory");
  return result;
}

static volatile unsigned sink;

static inline __attribute__((always_inline)) void mix(unsigned i) { sink = sink * 31 + i % 7; }

__attribute__((noinline)) void inner(void) {
  for (unsigned i = 0; i < 1000; i++) mix(i);
}

__attribute__((noinline)) void outer(void) {
  for (int i = 0; i < 20000; i++) inner();
}

void _start(void) {
  enum { FORK = 57, EXIT = 60, WAIT = 61 };
  long child = sys(FORK);
  outer();
  if (child) sys(WAIT);
  sys(EXIT);
}
