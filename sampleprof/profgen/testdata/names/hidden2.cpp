#include "twins.h"

static KEEP unsigned remote(unsigned x) {
  return x * sink + 5;
}

KEEP unsigned far_twin(unsigned x) { return remote(x) + 2; }
