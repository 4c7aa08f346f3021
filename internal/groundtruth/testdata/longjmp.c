// Jumps across frames, also to the middle of a recursion.
#include <setjmp.h>

#include "common.h"

static jmp_buf outer, inner;

NOINLINE void dive(int n, jmp_buf *to) {
  spin(2);
  if (n > 0)
    dive(n - 1, to);
  else if (to)
    longjmp(*to, 1);
  sink++;
}

NOINLINE void nest(int n) {
  if (n == 2 && setjmp(inner)) {
    spin(3);
    return;
  }
  if (n == 0)
    longjmp(inner, 1); // to a frame of this same function
  nest(n - 1);
  sink++;
}

NOINLINE void attempt(int n) {
  if (!setjmp(outer))
    dive(n, &outer);
  dive(1, 0);
  sink++;
}

int main(void) {
  for (int i = 0; i < 4; i++)
    attempt(i);
  nest(4);
  spin(40);
  return 0;
}
