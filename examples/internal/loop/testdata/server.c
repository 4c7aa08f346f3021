// A server whose work changes from day to day. RELEASE is 1, 2 or 3.
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))
#if RELEASE == 3
#define handle handle_request
#define churn churn_faster
#define wednesday midweek
#endif

static volatile unsigned sink;

KEEP unsigned usual(unsigned x) { return sink = x * 2654435761u + 1; }

KEEP unsigned seldom(unsigned x) { return sink = x * 40503u + 7; }

static inline unsigned churn(unsigned x) {
  for (int i = 0; i < 16; i++)
    sink = x = x * 1664525u + 1013904223u;
  return x;
}

KEEP unsigned monday(unsigned x) {
  return churn(x) + 1;
}

KEEP unsigned tuesday(unsigned x) {
  return churn(x) + 2;
}

KEEP unsigned wednesday(unsigned x) {
  return churn(x) + 3;
}

#if RELEASE >= 2
KEEP void banner(void) { puts("a new function moves all that follows"); }
#endif

KEEP unsigned handle(unsigned (*work)(unsigned), unsigned request) {
  unsigned x;
  if (request % 16)
    x = usual(request);
  else
    x = seldom(request);
  return work(x) ^ request;
}

int main(int argc, char **argv) {
  unsigned (*days[])(unsigned) = {monday, tuesday, wednesday};
  unsigned (*work)(unsigned) = days[atoi(argv[1])];
  unsigned requests = atoi(argv[2]);
  unsigned sum = 0;
  for (unsigned request = 0; request < requests; request++)
    sum += handle(work, request);
  printf("%u\n", sum);
}
