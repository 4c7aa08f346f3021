// Trips into libc, and calls back from it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

NOINLINE void report(int n) {
  printf("%d\n", n);
  sink++;
}

NOINLINE void farewell(const char *text) { puts(text); } // a tail call out

NOINLINE int weigh(const char *name) {
  spin(2);
  return *name;
}

// With no padding, by_weight begins where the call of abort would return to.
#define ADJACENT __attribute__((cold, section(".text.adjacent")))

ADJACENT NOINLINE void give_up(void) {
  sink++;
  abort();
}

ADJACENT NOINLINE int by_weight(const void *a, const void *b) { return weigh(a) - weigh(b); }

NOINLINE int by_first(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

NOINLINE int by_name(const void *a, const void *b) { return strcmp(a, b); } // a tail call out

typedef int Compare(const void *, const void *);

NOINLINE void sort(Compare *compare) {
  char names[][2] = {"a", "b", "c"}; // in order, so that two comparisons do
  qsort(names, 3, sizeof *names, compare);
  sink++;
}

NOINLINE int by_sorting(const void *a, const void *b) {
  sort(by_first);
  return weigh(a) - weigh(b);
}

NOINLINE void sort_last(char (*names)[2], Compare *compare) {
  qsort(names, 3, sizeof *names, compare); // a tail call out
}

int main(int argc, char **argv) {
  if (argc > 1)
    give_up();
  report(argc);
  farewell("sorting");
  sort(by_first);
  sort(by_weight);
  sort(by_name);
  char names[][2] = {"c", "a", "b"};
  sort_last(names, by_sorting);
  sort_last(names, by_name);
  spin(40);
  return 0;
}
