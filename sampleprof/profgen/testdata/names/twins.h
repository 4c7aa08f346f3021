#define KEEP __attribute__((noinline))

extern volatile unsigned sink;

KEEP unsigned far_twin(unsigned x);
