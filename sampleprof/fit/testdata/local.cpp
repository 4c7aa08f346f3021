// What GCC names in more than one way: constructors, destructors and local functions. Usage: local ROUNDS
#include <algorithm>
#include <cstdlib>

volatile unsigned sink;

#ifdef APART
#define MEMBER __attribute__((noinline))
#else
#define MEMBER
#endif

struct Table {
  unsigned keys[100];
  MEMBER Table(unsigned x) {
    for (unsigned &key : keys)
      key = x = x * 2654435761u + sink;
  }
  MEMBER ~Table() {
    for (unsigned key : keys)
      sink = key;
  }
};

int main(int argc, char **argv) {
  for (long n = atol(argv[1]); n > 0; n--) {
    Table table(n);
    std::sort(table.keys, table.keys + 100, [](unsigned a, unsigned b) {
      return (a ^ 85) < (b ^ 85);
    });
  }
}
