// A program that never ends, and spreads its time over libc, libm and loops that compilers vectorize.
#define _GNU_SOURCE
#include <math.h>
#include <regex.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

enum { count = 256 };

static _Thread_local uint64_t state = 88172645463325252u;
static atomic_long total;
static volatile long sink;

static uint64_t next(void) {
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return state;
}

// observe makes branches depend on the bits of a result.
static void observe(uint64_t x) {
  if (__builtin_parityll(x))
    sink++;
  if (x % 3 == 0)
    atomic_fetch_add(&total, 1);
}

static void observe_double(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  observe(bits);
}

static void random_text(char *text, size_t length) {
  for (size_t i = 0; i < length; i++)
    text[i] = "abcdeABC ,"[next() % 10];
  text[length] = 0;
}

static void strings(void) {
  static char text[8200], copy[8200];
  static wchar_t wide[200];
  size_t length = 1 + next() % 300;
  random_text(text, length);
  for (int i = 0; i < 20; i++) {
    char *start = text + next() % length;
    strcpy(copy, start);
    copy[next() % length] ^= 0x20;
    observe(strlen(start) + strnlen(start, next() % 99));
    observe(strcmp(start, copy) + strncmp(start, copy, next() % 99) + strcasecmp(start, copy));
    observe(memcmp(text, copy, next() % length));
    observe((uintptr_t)strchr(start, 'e') ^ (uintptr_t)strrchr(start, ','));
    observe((uintptr_t)memchr(text, 'C', length) ^ (uintptr_t)memrchr(text, 'a', length));
    observe((uintptr_t)strstr(text, "abc") + strspn(start, "abcd ") + strcspn(start, ", "));
    memmove(copy + next() % 64, copy + next() % 64, next() % 8000);
    memset(copy, 'a' + i, next() % 8000);
    memcpy(copy, text, next() % 8000);
  }
  observe(mbstowcs(wide, text, 199) + wcslen(wide));
}

static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void sorting(void) {
  int *values = malloc(count * sizeof *values);
  for (int i = 0; i < count; i++)
    values[i] = next() % 1000;
  qsort(values, count, sizeof *values, by_value);
  int key = next() % 1000;
  observe(bsearch(&key, values, count, sizeof key, by_value) != NULL);
  free(values);
}

static void allocating(void) {
  static void *blocks[count];
  for (int i = 0; i < count; i++) {
    void **block = &blocks[next() % count];
    if (next() % 2) {
      *block = realloc(*block, 1 + next() % 3000);
    } else {
      free(*block);
      *block = calloc(1, 1 + next() % 200);
    }
  }
}

static void formatting(void) {
  char line[200];
  for (int i = 0; i < 8; i++) {
    double x = (double)(next() % 1000000) / 37;
    long n;
    snprintf(line, sizeof line, "%ld %.9g %8s %#x %e", (long)next() >> 20, x, "text", (unsigned)next(), x);
    observe(sscanf(line, "%ld %lf", &n, &x));
    observe_double(x + n + strtod(strrchr(line, ' '), NULL));
  }
  time_t moment = next() % 2000000000;
  struct tm parts;
  observe(strftime(line, sizeof line, "%c", gmtime_r(&moment, &parts)));
}

static void mathematics(void) {
  for (int i = 0; i < 20; i++) {
    double x = (double)(next() % 100000) / 997;
    float y = x;
    observe_double(sin(x) + cos(x) * tan(x));
    observe_double(exp(x) + log(x) + pow(x, 1.3) + cbrt(x) + sqrt(x));
    observe_double(atan2(x, 3) + tanh(x / 50) + erf(x / 50) + fmod(x, 0.7) + hypot(x, 2));
    observe_double(sinf(y) + expf(y / 9) + logf(y) + powf(y, 0.3f));
    observe_double(floor(x) + round(x) + rint(x) + lrint(x) + fmax(x, 40) + fma(x, x, 0.1));
  }
}

static void long_doubles(void) {
  char line[60];
  for (int i = 0; i < 10; i++) {
    long double x = (long double)(next() % 100000) / 997;
    snprintf(line, sizeof line, "%.18Lg", x);
    observe(strtold(line, NULL) > x);
    observe_double(sqrtl(x) + expl(x / 9) * logl(x + 1) + sinl(x) + fmodl(x, 0.7L) + nearbyintl(x));
    observe((int64_t)(x * x * 1e9L));
  }
}

static void loops(void) {
  static uint8_t bytes[count];
  static int16_t shorts[count];
  static int32_t ints[count];
  static int64_t longs[count];
  static float floats[count], waves[count];
  static double doubles[count];
  for (int i = 0; i < count; i++)
    bytes[i] = next();
  for (int round = 0; round < 10; round++) {
    int sum = 0, most = 0;
    for (int i = 0; i < count; i++)
      shorts[i] = shorts[i] * 3 + bytes[i] - (bytes[count - 1 - i] >> 2);
    for (int i = 0; i < count; i++)
      ints[i] = shorts[i] < 0 ? ints[i] / 7 : shorts[i] << (i & 7);
    for (int i = 0; i < count; i++)
      floats[i] = floats[i] * 0.5f + ints[bytes[i]];
    for (int i = 0; i < count; i++)
      if (floats[i] > 10)
        doubles[i] = doubles[i] / 3 + floats[i];
    for (int i = 0; i < count; i++)
      waves[i] = logf(bytes[i] + 2) * sinf(i) / sqrtf(bytes[i] + 1);
    observe_double(waves[next() % count]);
    for (int i = 0; i < count; i++)
      longs[i] = longs[i] / 2 + (int)doubles[i] * (int64_t)shorts[i];
    for (int i = 0; i < count; i++) {
      sum += abs(bytes[i] - (uint8_t)longs[i]);
      most = ints[i] > most ? ints[i] : most;
    }
    observe(sum ^ most);
    observe((unsigned __int128)next() * next() / (next() | 1));
  }
}

static void matching(void) {
  static regex_t pattern;
  static int compiled;
  static jmp_buf again;
  char text[60];
  if (!compiled++)
    regcomp(&pattern, "(a|b)+[A-C] ?d", REG_EXTENDED);
  random_text(text, sizeof text - 1);
  observe(regexec(&pattern, text, 0, NULL, 0));
  if (!setjmp(again))
    longjmp(again, 1);
}

int main(void) {
  void (*const jobs[])(void) = {strings,     sorting,      allocating, formatting,
                                  mathematics, long_doubles, loops,      matching};
  for (;;)
    jobs[next() % (sizeof jobs / sizeof *jobs)]();
}
