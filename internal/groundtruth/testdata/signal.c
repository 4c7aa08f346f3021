// Signals that arrive in libc and in the program, and a handler that jumps out.
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"

static sigjmp_buf out;

// send is kill, with the system call in this program's own code.
NOINLINE void send(long pid, long signal) {
  spin(2);
#ifdef __x86_64__
  long number = SYS_kill;
  __asm__ volatile("syscall" : "+a"(number) : "D"(pid), "S"(signal) : "rcx", "r11", "memory");
#else
  register long x0 __asm__("x0") = pid, x1 __asm__("x1") = signal, x8 __asm__("x8") = SYS_kill;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x8) : "memory");
#endif
  spin(2);
  sink++;
}

NOINLINE void handle(int signal) {
  spin(3);
  if (signal == SIGUSR2)
    siglongjmp(out, 1);
  sink++;
}

NOINLINE void provoke(int n, int signal) {
  if (n > 0)
    provoke(n - 1, signal);
  else
    send(getpid(), signal);
  sink++;
}

NOINLINE void raise_twice(void) {
  raise(SIGUSR1);
  raise(SIGUSR1);
  sink++;
}

int main(void) {
  signal(SIGUSR1, handle);
  signal(SIGUSR2, handle);
  provoke(1, 0); // no signal, only a system call
  provoke(2, SIGUSR1);
  raise_twice();
  if (!sigsetjmp(out, 1))
    provoke(1, SIGUSR2);
  spin(40);
  return 0;
}
