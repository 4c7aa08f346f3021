// Ordinary control flow: recursion, tail calls, indirect calls and a jump table.
#include "common.h"

NOINLINE long fib(int n) {
  if (n < 2)
    return sink;
  long sum = fib(n - 1) + fib(n - 2);
  sink = sum;
  return sum;
}

NOINLINE void pong(int n);

NOINLINE void ping(int n) {
  if (n > 0)
    pong(n - 1);
  sink++;
}

NOINLINE void pong(int n) {
  spin(n % 3);
  ping(n);
  sink--;
}

NOINLINE void odd(int n);

NOINLINE void even(int n) {
  spin(2);
  if (n > 0)
    odd(n - 1); // a tail call, as is the one back
}

NOINLINE void odd(int n) {
  sink += n;
  even(n - 1);
}

static void (*volatile actions[])(int) = {ping, even, spin};

NOINLINE void act(int n) { actions[n % 3](n); }

NOINLINE void choose(int n) {
  switch (n % 6) {
  case 0: ping(2); break;
  case 1: fib(3); break;
  case 2: even(4); break;
  case 3: act(n / 6); break;
  case 4: actions[n / 6 % 3](3); break;
  case 5: sink *= 3; break;
  }
  sink++;
}

int main(void) {
  fib(8);
  ping(24); // deeper than a sample is long
  for (int i = 0; i < 36; i++)
    choose(i);
  return 0;
}
