extern volatile unsigned a, b;

__attribute__((noinline)) static unsigned same(unsigned i) {
  return i * b;
}

void other(unsigned i) { a = same(i); }
