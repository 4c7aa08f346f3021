// A program without a C library, so that its binaries are small.
#include "shapes.h"

using namespace shapes;

// util.cpp has another function of this name.
__attribute__((noinline)) static int helper(int n) {
  return sink + n;
}

int (*volatile hook)(int) = helper;

extern "C" __attribute__((noinline)) int work(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    Box box{i, sink};
    sum += sink & 1 ? box.side() : box.area();
    if (__builtin_expect(sum < 0, 0)) {
      sink = report(sum) + report(i);
      sum = helper(sink);
    }
  }
  return hook(sum) + tally(&sum, n);
}

// The linker discards this.
int unused(int n) {
  return Box{n, sink}.side();
}

extern "C" void _start() {
  for (;;)
    sink = work(sink);
}
