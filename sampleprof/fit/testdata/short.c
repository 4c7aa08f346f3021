// Short functions without calls, whose lines all look alike. Usage: short ROUNDS
#include <stdlib.h>

unsigned data[300], out;

// above the functions

__attribute__((noinline)) void handle(unsigned seed) {
  unsigned h = seed * 31;
  data[seed % 300] = h;
  for (int i = 0; i < 300; i++)
    h = h * 33 + data[i];
  out += h;
}

__attribute__((noinline)) unsigned walk(unsigned x) {
  unsigned n = 0;
  while (x > 1 && n < 40) {
    if (x & 1)
      x = 3 * x + 1;
    else
      x /= 2;
    data[n]++;
    n++;
  }
  return n;
}

__attribute__((noinline)) void fill(unsigned x) {
  out ^= x;
  for (int i = 0; i < 8; i++)
    data[i] += x;
  for (int i = 100; i < 200; i++)
    data[i] = 0;
}

int main(int argc, char **argv) {
  for (int i = 0, n = atoi(argv[1]); i < n; i++) {
    handle(i);
    fill(walk(i + 1000));
  }
}
