// A program whose best code only a profile can tell. Of 16 calls that dispatch makes
// through a pointer, 15 go to common and 1 to rare. Its first branch is taken once in
// 16 times, and its second never.
#include <stdio.h>
#include <stdlib.h>

typedef unsigned (*step)(unsigned);

static unsigned common(unsigned x) {
  return x * 2654435761u + 1;
}

static unsigned rare(unsigned x) {
  return x ^ (x >> 7);
}

step steps[2] = {common, rare};
volatile unsigned seldom, never;

__attribute__((noinline)) unsigned dispatch(unsigned i, unsigned x) {
  if (i % 16 != 5)
    x += i;
  else
    x += seldom;
  if (never)
    x = printf("%u %u\n", i, x);
  step next = steps[i % 16 == 9];
  return next(x) + 3;
}

int main(int argc, char **argv) {
  unsigned rounds = argc > 1 ? atoi(argv[1]) : 60000000;
  unsigned x = 1;
  for (unsigned i = 0; i < rounds; i++)
    x = dispatch(i, x);
  printf("%u\n", x);
  return 0;
}
