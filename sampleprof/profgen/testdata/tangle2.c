#include "tangle.h"

static KEEP unsigned helper(unsigned x) {
  sink = x;
  sink = x + 1;
  sink = x + 2;
  return shared(x) + 7;
}

KEEP unsigned never(unsigned x) { return helper(x) + 8; }
