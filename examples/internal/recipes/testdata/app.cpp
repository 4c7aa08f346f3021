// app.c, with a virtual call in place of the pointer.
#include <stdio.h>
#include <stdlib.h>

struct Step {
  virtual unsigned apply(unsigned x) const = 0;
};

namespace {

struct Common : Step {
  unsigned apply(unsigned x) const override {
    return x * 2654435761u + 1;
  }
} common;

struct Rare : Step {
  unsigned apply(unsigned x) const override {
    return x ^ (x >> 7);
  }
} rare;

} // namespace

const Step *steps[2] = {&common, &rare};
volatile unsigned seldom, never;

__attribute__((noinline)) unsigned dispatch(unsigned i, unsigned x) {
  if (i % 16 != 5)
    x += i;
  else
    x += seldom;
  if (never)
    x = printf("%u %u\n", i, x);
  const Step *next = steps[i % 16 == 9];
  return next->apply(x) + 3;
}

int main(int argc, char **argv) {
  unsigned rounds = argc > 1 ? atoi(argv[1]) : 60000000;
  unsigned x = 1;
  for (unsigned i = 0; i < rounds; i++)
    x = dispatch(i, x);
  printf("%u\n", x);
  return 0;
}
