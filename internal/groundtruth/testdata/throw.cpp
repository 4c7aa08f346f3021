// Exceptions that cross frames, run destructors, and are thrown again.
#include "common.h"

struct Guard {
  NOINLINE ~Guard() { spin(2); }
};

NOINLINE void fail(int n) {
  Guard guard;
  if (n >= 0)
    throw n;
}

NOINLINE void nest(int n) {
  if (n == 0) {
    fail(sink & 1);
  } else if (n != 2) {
    nest(n - 1);
  } else {
    try {
      nest(n - 1);
    } catch (int) { // in a frame of a function that it has crossed
      spin(2);
      throw;
    }
  }
  sink++;
}

int main() {
  fail(-1);
  try {
    nest(3);
  } catch (int) {
    spin(3);
  }
  spin(40);
  return 0;
}
