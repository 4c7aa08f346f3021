// A C program in which GCC merges two functions. It needs no libc.
#define KEEP __attribute__((noinline))

volatile unsigned sink = 27;

static KEEP unsigned idle(unsigned x) { return x * sink + 5; }

static KEEP unsigned busy(unsigned x) { return x * sink + 5; }

KEEP unsigned named_twice(unsigned x) { return x + sink * 13; }
unsigned second_name(unsigned x) __attribute__((alias("named_twice")));

void *volatile keep;

KEEP unsigned idle_caller(unsigned x) { return idle(x) + 1; }

void _start(void) {
  keep = idle_caller;
  for (;;) {
    sink = busy(sink);
    sink = second_name(sink);
  }
}
