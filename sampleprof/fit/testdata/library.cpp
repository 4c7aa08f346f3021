// ThinLTO imports from_library into its caller, and so gives helper a suffix.
static volatile unsigned long salt;

__attribute__((noinline)) static unsigned long helper(unsigned long x) {
  for (unsigned long i = x & 31; i > 0; i--)
    x = x * 37 + salt;
  return x;
}

unsigned long from_library(unsigned long x) { return helper(x) + 1; }
