extern unsigned (*volatile steps[2])(unsigned);

__attribute__((noinline)) unsigned dispatch(unsigned i, unsigned x) {
  if (i % 16 != 5)
    x += i;
  return steps[i % 16 == 9](x) + 3;
}
