#define KEEP __attribute__((noinline))

extern __attribute__((visibility("hidden"))) volatile unsigned sink;

/* Each file gets an identical copy of this. */
static KEEP unsigned shared(unsigned x) {
  if (x & 16)
    sink = x;
  return sink ^ x;
}
