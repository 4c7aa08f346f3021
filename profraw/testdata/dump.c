/* Linked into an instrumented program, this saves the sections that change,
 * each to a file of its name, as the program exits. */
#include <stdio.h>

#define SAVE(name)                                                             \
  extern char __start_##name[], __stop_##name[];                               \
  save(#name, __start_##name, __stop_##name)

static void save(const char *name, const char *start, const char *stop) {
  FILE *f = fopen(name, "wb");
  fwrite(start, 1, stop - start, f);
  fclose(f);
}

__attribute__((destructor)) static void dump(void) {
  SAVE(__llvm_prf_cnts);
  SAVE(__llvm_prf_vals);
  SAVE(__llvm_prf_vnds);
}
