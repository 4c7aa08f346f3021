// NOINLINE keeps a function whole, and its calls as they are written.
#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif

// Work on sink cannot be optimised away; after a call, it prevents a tail call.
static volatile long sink;

// spin takes enough branches to fill part of a sample.
static NOINLINE void spin(int n) {
#pragma GCC unroll 1
  for (int i = 0; i < n; i++)
    sink += i;
}
