/* A loop, a local function, one that never runs, a decision for MC/DC, an
 * indirect call and a copy of varying size. It needs no C library. */
#define APART __attribute__((noinline))

char source[64], target[64];
volatile int total;

APART static int halve(int n) { return n / 2; }
APART int bump(int n) { return n + 1; }
APART int unused(int n) { return n ? bump(n) : 7; }
int (*volatile steps[])(int) = {halve, bump, bump};

APART int in_range(int n, int low, int high) { return n == 0 || (n > low && n < high); }
APART void copy(int n) { __builtin_memcpy(target, source, n); }

int main(int argc, char **argv) {
  for (int i = 0; i < 12 * argc; i++) {
    total += steps[i % 3](i);
    if (in_range(i, 3, 9))
      copy(i % 2 ? 4 : 8);
  }
  return 0;
}
