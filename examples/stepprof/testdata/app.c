// The program that stepprof's tests profile: app MODE ROUNDS [LIBRARY].
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static long rounds;
static volatile long sink, handled;

NOINLINE void leaf(long n) {
  for (int i = 0; i < 3; i++)
    sink += n;
}

NOINLINE void work(void) {
  for (long i = 0; i < rounds; i++)
    leaf(i);
}

NOINLINE void late(void) {
  for (long i = 0; i < rounds; i++)
    sink ^= i;
}

NOINLINE void *worker(void *arg) {
  work();
  return arg;
}

NOINLINE void handler(int signal) { handled++; }

int main(int argc, char **argv) {
  const char *mode = argv[1];
  rounds = atol(argv[2]);
  if (!strcmp(mode, "threads")) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
      pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < 2; i++)
      pthread_join(threads[i], NULL);
  } else if (!strcmp(mode, "signals")) {
    signal(SIGUSR1, handler);
    for (long i = 0; i < rounds; i++)
      raise(SIGUSR1);
    printf("handled %ld\n", handled);
  } else if (!strcmp(mode, "library")) {
    void (*plugin)(long) = (void (*)(long))dlsym(dlopen(argv[3], RTLD_NOW), "plugin");
    plugin(rounds);
  } else if (!strcmp(mode, "phases")) {
    work();
    late();
  } else if (!strcmp(mode, "flags")) {
#ifdef __x86_64__
    // Saved and restored later, as Go's preemption does.
    unsigned long flags = __builtin_ia32_readeflags_u64();
    work();
    __builtin_ia32_writeeflags_u64(flags);
#endif
    puts("restored");
  } else if (!strcmp(mode, "endless")) {
    prctl(PR_SET_PTRACER, getppid()); // so that Yama lets a sibling attach
    puts("ready");
    fflush(stdout);
    for (;;)
      work();
  } else if (!strcmp(mode, "hang")) {
    printf("%d\n", getpid());
    fflush(stdout);
    pause();
  } else {
    work();
    puts("done");
  }
  return !strcmp(mode, "fail");
}
