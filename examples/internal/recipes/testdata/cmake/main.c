// app.c, with the hot code in a library. The call and its targets are in different files.
#include <stdio.h>

unsigned dispatch(unsigned i, unsigned x);

int main(void) {
  unsigned x = 1;
  for (unsigned i = 0; i < 60000000; i++)
    x = dispatch(i, x);
  printf("%u\n", x);
  return 0;
}
