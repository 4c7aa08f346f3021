// Loops that vectorise, atomics and branches of every kind.
#define LOOPS(T, name)                                                           \
  void name##_map(T *restrict a, T *restrict b, int *restrict at, int n) {       \
    for (int i = 0; i < n; i++)                                                  \
      a[i] = b[at[i]] > a[i] ? a[i] * b[i] + 3 : b[2 * i] - a[i] / 5;            \
  }                                                                              \
  double name##_fold(T *a, float *b, int n) {                                    \
    double sum = 0;                                                              \
    for (int i = 0; i < n; i++)                                                  \
      sum += a[n - i] * b[i];                                                    \
    return sum;                                                                  \
  }

LOOPS(signed char, i8)
LOOPS(unsigned short, u16)
LOOPS(int, i32)
LOOPS(unsigned long, u64)
LOOPS(_Float16, f16)
LOOPS(float, f32)
LOOPS(double, f64)

long outside(long);

long control(long *counter, long (*next)(long), long n) {
  switch (__atomic_fetch_add(counter, n, __ATOMIC_SEQ_CST)) {
  case 0: return next(n);
  case 1: return next(n) + 1;
  case 2: return outside(n);
  case 3: return n & 64 ? outside(3) * 2 : 0;
  case 4: return outside(n * n) ? 5 : next(2);
  case 5: return __builtin_popcountl(n);
  }
  return 0;
}
