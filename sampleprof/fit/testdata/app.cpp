// A workload with one of each thing that a second build may lay out differently. Usage: app ROUNDS
#include <coroutine>
#include <cstdlib>

#define KEEP __attribute__((noinline))

unsigned long from_library(unsigned long x);
volatile unsigned long sink;

// above the functions

static unsigned long tiny(unsigned long x) { return x * 3 + (sink ^ x >> 9); }

static unsigned long mix(unsigned long x) {
  x ^= x << 13;
  x ^= x >> 7;
  if (x & 64)
    sink = x;
  x ^= x << 17;
  return x + sink;
}

#define ROUND(x) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + sink
#define ROUNDS(x) ROUND(x), ROUND(x), ROUND(x), ROUND(x), ROUND(x), ROUND(x), ROUND(x), ROUND(x)

// Only a build with the profile inlines this.
unsigned long bulky(unsigned long x) {
  ROUNDS(x);
  if (x & 1)
    ROUNDS(x);
  else
    sink = x;
  ROUNDS(x);
  return x;
}

static unsigned table[256];

KEEP unsigned long scan(unsigned long x) {
  unsigned long sum = 0;
  for (unsigned i = 0; i < 64 + (x & 7); i++)
    sum += table[i] * i;
  // inside scan
  for (unsigned i = 0; i < 40; i++) {
    x = mix(x);
    if (x & 4)
      table[x & 255]++;
    else
      sum += tiny(x);
  }
  return sum + x;
}

// A linker may fold these two.
KEEP unsigned long left(unsigned long x) {
  for (unsigned long i = x & 15; i > 0; i--)
    x = x * 31 + sink;
  return x;
}

KEEP unsigned long right(unsigned long y) {

  for (unsigned long k = y & 15; k > 0; k--)

    y = y * 31 + sink;
  return y;
}

struct Shape {
  virtual unsigned long area(unsigned long x) const = 0;
};

struct Square : Shape {
  unsigned long area(unsigned long x) const override { return mix(x * x); }
};

struct Circle : Shape {
  unsigned long area(unsigned long x) const override { return bulky(x * 3); }
};

Square square;
Circle circle;
const Shape *volatile shapes[] = {&square, &square, &square, &circle};

struct Numbers {
  struct promise_type {
    unsigned long value;
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(unsigned long v) { return value = v, std::suspend_always{}; }
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

KEEP Numbers generate(unsigned long x) {
  for (;;) {
    for (unsigned long i = x & 7; i > 0; i--)
      x = mix(x);
    co_yield x++;
  }
}

KEEP unsigned long step(unsigned long x, Numbers numbers) {
  x += bulky(x);
  x += left(x);
  x += right(x);
  x += shapes[x & 3]->area(x);
  numbers.handle.resume();
  x += numbers.handle.promise().value;
  x += from_library(x);
  return scan(x) + 1;
}

KEEP long parse(int argc, char **argv) {
  // inside parse
  if (argc > 2)
    abort();
  return argc > 1 ? atol(argv[1]) : 10;
}

int main(int argc, char **argv) {
  Numbers numbers = generate(argc);
  unsigned long x = 1;
  for (long n = parse(argc, argv); n > 0; n--)
    x = step(x, numbers);
  return x == 0;
}
