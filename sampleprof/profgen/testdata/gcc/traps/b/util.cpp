#include "../shared.h"
__attribute__((noipa)) static void helper(unsigned i) { b = i + 2; }
void second(unsigned i) { shared(i), helper(i); }
