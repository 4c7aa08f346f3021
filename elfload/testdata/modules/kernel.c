/* The kernel that toy.c is a module of. */
#define KEEP __attribute__((noinline))

static volatile unsigned copied;

unsigned (*volatile driver)(unsigned);

KEEP unsigned kernel_copy(unsigned x) {
  if (x & 1)
    copied += x;
  return x + copied;
}

KEEP unsigned kernel_read(unsigned x) {
  x = driver(x);
  return x + copied;
}

KEEP void kernel_idle(void) {
  while (copied)
    copied--;
}
