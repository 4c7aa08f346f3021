// A program with each way of control that BOLT counts differently: calls through the PLT,
// callbacks, recursion, a jump table, exceptions, and calls at the ends of blocks.
#include <cstdio>
#include <cstdlib>

static int ascending(const void *a, const void *b) {
  return *static_cast<const int *>(a) - *static_cast<const int *>(b);
}

volatile unsigned sink;

__attribute__((noinline)) void note(unsigned x) { sink += x; }

__attribute__((noinline)) void descend(unsigned depth) {
  if (depth > 0)
    descend(depth - 1);
  note(depth);
  sink++;
}

__attribute__((noinline)) unsigned choose(unsigned x) {
  switch (x % 6) {
  case 0: note(x); break;
  case 1: descend(x % 4); break;
  case 2: sink ^= x; break;
  case 3: sink += rand() % 2; break;
  case 4: sink *= 3; break;
  default: if (x % 60000 == 5) throw x;
  }
  if (x % 5 == 0)
    note(1);
  return x + sink;
}

int main(int, char **argv) {
  unsigned sum = 0;
  for (unsigned i = 0, rounds = atoi(argv[1]); i < rounds; i++) {
    try {
      sum += choose(i);
    } catch (unsigned thrown) {
      sum ^= thrown;
    }
    if (i % 32 == 0) {
      int values[] = {int(sum % 7), 3, 5, 1};
      qsort(values, 4, sizeof *values, ascending);
      sum += values[1];
    }
  }
  printf("%u\n", sum);
}
