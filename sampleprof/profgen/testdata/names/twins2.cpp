#include "twins.h"

KEEP unsigned far_twin(unsigned x) {

  if (x & 2)


    sink = x + 1;
  return sink - x;
}
