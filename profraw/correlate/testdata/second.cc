// See first.cc.
#include "shared.h"

static volatile int last;

__attribute__((weak)) int twice_weak(int n) {
  if (n > 3)
    last = 1;
  if (n > 5)
    last = 2;
  return n ? 1 : 2;
}

int overridden(int n) {
  if (n > 3)
    last = 3;
  return n ? 5 : 2;
}

static int local(int n) { return n & 2 ? 1 : 0; }

int second(int n) {
  Box<int> box{n};
  return clamp(n) + box.get() + local(n);
}
