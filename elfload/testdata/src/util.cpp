#include "shapes.h"

__attribute__((noinline)) static int helper(int n) {
  while (shapes::sink > n)
    shapes::sink = shapes::report(n);
  return n * 7;
}

namespace shapes {

volatile int sink;

__attribute__((noinline)) int report(int code) {
  return sink = code;
}

int tally(const int *values, int n) {
  struct Local {
    __attribute__((noinline)) static int twice(int v) { return larger(v, +sink) * 2; }
  };
  int best = 0;
  for (int i = 0; i < n; i++)
    best = larger(best, helper(values[i]) + Box{i, n}.area());
  return Local::twice(best);
}

} // namespace shapes
