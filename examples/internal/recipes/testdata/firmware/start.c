/* Start-up code for a 32-bit Arm or RISC-V board, which qemu-user stands in for. It
 * runs main, and then sends the RAM to standard output, as a debugger would copy it. */
int __llvm_profile_runtime;
extern char ram_start[], ram_end[];
int main(void);

#ifdef __arm__
enum { EXIT = 1, WRITE = 4 };
static void call(long number, long a, const char *b, long c) {
  register long r7 __asm__("r7") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = (long)b, r2 __asm__("r2") = c;
  __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
}
#else
enum { EXIT = 93, WRITE = 64 };
static void call(long number, long a, const char *b, long c) {
  register long a7 __asm__("a7") = number, a0 __asm__("a0") = a, a1 __asm__("a1") = (long)b, a2 __asm__("a2") = c;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2) : "memory");
}
#endif

void _start(void) {
  int status = main();
  call(WRITE, 1, ram_start, ram_end - ram_start);
  call(EXIT, status, 0, 0);
}
