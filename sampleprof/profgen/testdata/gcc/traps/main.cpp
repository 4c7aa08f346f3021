// Each function has a shape that could give GCC a wrong profile. The loop of _start runs 120 times.
#include <stdarg.h>
#define KEEP __attribute__((noipa))
volatile unsigned a, b;
void first(unsigned), second(unsigned);

KEEP unsigned rare(unsigned i) { return i + a; }
KEEP unsigned usual(unsigned i) { return i + b; }

// GCC computes the argument before the branch, and gives that the line of the rare call.
KEEP void hoisted(unsigned i) {
  if (i % 10 == 0)
    a = rare(i * i);
  else
    b = usual(i * i);
}

// GCC copies the middle statement into both arms.
KEEP void threaded(unsigned i) {
  if (i % 4 == 0)
    a = 1;
  b = 2;
  if (i % 4 == 0)
    a = 3;
}

// All statements of a macro have one line and column.
#define BOTH(i) do { if (i % 3 == 0) a = i; else b = b + 1; } while (0)
KEEP void macro(unsigned i) {
  BOTH(i);
}

// The code of the second assignment is merged with that of the first.
KEEP void codeless(unsigned i) {
  unsigned n = i + 1;
  n = n + 2;
  a = n;
}

namespace {
struct Hot {
  void run(unsigned i) {
    if (i % 8 == 1)
      a = i;
    else
      b = b + 1;
  }
  void walk(unsigned i) {
    if (i % 8 == 1)
      a = i;
    else
      b = b + 2;
    a = 9;
  }
};
} // namespace
KEEP void inliner(unsigned i) {
  Hot().run(i);
  Hot().walk(i);
}
extern "C" KEEP void init(unsigned i) { a = i; }

// These never run.
struct Cold {
  void run();
  void init() const;
};
void Cold::run() { a = 5; }
void Cold::init() const { a = 6; }
namespace walk {
void elsewhere() { a = 7; }
} // namespace walk

// These are called through pointers.
extern "C" {
unsigned plain(unsigned i) { return i * 3; }
__attribute__((weak)) unsigned weak(unsigned i) { return i * 5; }
unsigned variadic(unsigned i, ...) { va_list list; va_start(list, i); va_end(list); return i * 7; }
unsigned allocates(unsigned i) { return *(volatile char *)__builtin_alloca(64) = i; }
__attribute__((target("sse4.2"))) unsigned extended(unsigned i) { return __builtin_ia32_crc32si(1, i); }
unsigned foreign(unsigned i);
unsigned paired(unsigned i) { return i * 9; }
}
typedef unsigned (*volatile Pointer)(unsigned);
Pointer pointers[] = {plain, weak, allocates, extended, foreign, paired};
unsigned (*volatile toVariadic)(unsigned, ...) = variadic;
unsigned (*volatile neverCalled)(double);

extern "C" KEEP void indirect(unsigned i) {
  a = pointers[0](i);
  a = pointers[1](i);
  a = pointers[2](i);
  a = pointers[3](i);
  a = pointers[4](i);
  a = toVariadic(i);
  a = neverCalled ? neverCalled(i) : pointers[5](i);
}

extern "C" void _start() {
  for (unsigned i = 0; i < 120; i++) {
    hoisted(i);
    threaded(i);
    macro(i);
    codeless(i);
    inliner(i);
    init(i);
    indirect(i);
    first(i);
    second(i);
  }
  asm volatile("syscall" : : "a"(231), "D"(0)); // exit_group
}
