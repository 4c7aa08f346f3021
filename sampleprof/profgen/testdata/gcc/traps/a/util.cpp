#include "../shared.h"
__attribute__((noipa)) static void helper(unsigned i) { a = i + 1; }
void first(unsigned i) { shared(i), helper(i); }
extern "C" unsigned foreign(unsigned i) { return i * 11; }
