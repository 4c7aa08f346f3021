/* Start-up code for 32-bit Arm with no C library and no profile runtime. It
 * runs main, and sends the counters and then the bitmap to standard output. */
extern char __start___llvm_prf_cnts[], __stop___llvm_prf_cnts[];
extern char __start___llvm_prf_bits[], __stop___llvm_prf_bits[];
int __llvm_profile_runtime;
int main(int, char **);

void *memcpy(void *to, const void *from, __SIZE_TYPE__ n) {
  while (n--)
    ((volatile char *)to)[n] = ((const char *)from)[n];
  return to;
}

static void call(long number, long a, const char *b, long c) {
  register long r7 __asm__("r7") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = (long)b, r2 __asm__("r2") = c;
  __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
}

void _start(void) {
  enum { EXIT = 1, WRITE = 4 };
  main(1, 0);
  call(WRITE, 1, __start___llvm_prf_cnts, __stop___llvm_prf_cnts - __start___llvm_prf_cnts);
  call(WRITE, 1, __start___llvm_prf_bits, __stop___llvm_prf_bits - __start___llvm_prf_bits);
  call(EXIT, 0, 0, 0);
}
