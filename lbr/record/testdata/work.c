// work MODE MILLISECONDS [ARG...] spends its CPU time in known shares.
#include "spend.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>

static double total;

// In the modes that use both, minor has a quarter of the time and major the rest.
LOOP(minor)
LOOP(major)

static volatile long sink;

NOINLINE void always(void) { sink++; }
NOINLINE void seldom(void) { sink--; }

NOINLINE void caller(long rounds) {
  for (long i = 0; i < rounds; i++) {
    always();
    if (i % 4 == 0)
      seldom();
  }
}

static void *oneOfTwo(void *number) {
  if (number == 0)
    spend(minor, total / 4);
  else
    spend(major, total * 3 / 4);
  return NULL;
}

enum { busy = 16, crowd = 200 };

static double roundsPerMillisecond;

LOOP(gauge)

static void measureRounds(void) {
  const long rounds = 5000000;
  double began = milliseconds(CLOCK_THREAD_CPUTIME_ID);
  gauge(rounds);
  roundsPerMillisecond = rounds / (milliseconds(CLOCK_THREAD_CPUTIME_ID) - began);
}

// Asking for the CPU time often would make that the place where threads are preempted.
static void *oneOfBusy(void *number) {
  ((long)number % 4 == 0 ? minor : major)(roundsPerMillisecond * total / busy);
  return NULL;
}

static void *oneOfCrowd(void *number) {
  const int turns = 40;
  for (int i = 0; i < turns; i++) {
    usleep(rand() % 100000);
    ((long)number % 4 == 0 ? minor : major)(roundsPerMillisecond * total / crowd / turns);
  }
  return NULL;
}

// decideByTheClock does what looking ahead cannot foresee.
static int decideByTheClock(void) {
  if (milliseconds(CLOCK_MONOTONIC) < 0)
    seldom();
  return 0;
}

static double userMilliseconds(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_utime.tv_sec * 1e3 + usage.ru_utime.tv_usec / 1e3;
}

// runNear runs minor in short pieces with a call between them, and then major in one piece.
static void runNear(int (*call)(void)) {
  const long piece = 2000;
  while (userMilliseconds() < total / 4) {
    for (int i = 0; i < 1000; i++) {
      minor(piece);
      call();
    }
  }
  spend(major, total * 3 / 4);
}

static void *sleepForEver(void *unused) {
  for (;;)
    pause();
}

static void *outliveFirstThread(void *unused) {
  spend(major, total * 3 / 4);
  exit(0);
}

static char **arguments;

static void execMajor(void) {
  char time[32];
  snprintf(time, sizeof time, "%f", total * 3 / 4);
  execl(arguments[3], arguments[3], "major", time, NULL);
  abort();
}

static void *execInThread(void *unused) {
  execMajor();
  return NULL;
}

static void spendInLibrary(const char *path, const char *name, double time) {
  void *library = dlopen(path, RTLD_NOW);
  spend((void (*)(long))dlsym(library, name), time);
  dlclose(library);
}

int main(int argc, char **argv) {
  const char *mode = argv[1];
  total = atof(argv[2]);
  arguments = argv;
  pthread_t thread;
  if (!strcmp(mode, "major")) {
    spend(major, total);
  } else if (!strcmp(mode, "phases")) {
    spend(minor, total / 4);
    spend(major, total * 3 / 4);
  } else if (!strcmp(mode, "period")) {
    for (int i = 0; i < total / 2; i++) {
      spend(minor, 0.5);
      spend(major, 1.5);
    }
  } else if (!strcmp(mode, "naps")) {
    for (int i = 0; i < total / 4; i++) {
      spend(minor, 1);
      usleep(2000);
    }
    spend(major, total * 3 / 4);
  } else if (!strcmp(mode, "threads")) {
    inThreads(oneOfTwo, 2);
  } else if (!strcmp(mode, "busy")) {
    measureRounds();
    inThreads(oneOfBusy, busy);
  } else if (!strcmp(mode, "crowd")) {
    measureRounds();
    inThreads(oneOfCrowd, crowd);
  } else if (!strcmp(mode, "sleepers")) {
    for (int i = 0; i < crowd; i++)
      pthread_create(&thread, NULL, sleepForEver, NULL);
    inThreads(oneOfTwo, 2);
  } else if (!strcmp(mode, "outlive")) {
    spend(minor, total / 4);
    pthread_create(&thread, NULL, outliveFirstThread, NULL);
    pthread_exit(NULL);
  } else if (!strcmp(mode, "fork")) {
    oneOfTwo((void *)(long)fork());
    wait(NULL);
  } else if (!strcmp(mode, "brief-children")) {
    for (int i = 0; i < total / 16; i++) {
      if (fork() == 0) {
        spend(minor, 4);
        _exit(0);
      }
      wait(NULL);
      spend(major, 12);
    }
  } else if (!strcmp(mode, "exec")) {
    spend(minor, total / 4);
    execMajor();
  } else if (!strcmp(mode, "thread-exec")) {
    spend(minor, total / 4);
    inThreads(execInThread, 1);
  } else if (!strcmp(mode, "libraries")) {
    spendInLibrary(argv[3], "minor", total / 4);
    spendInLibrary(argv[4], "major", total * 3 / 4);
  } else if (!strcmp(mode, "calls")) {
    spend(caller, total);
  } else if (!strcmp(mode, "near-calls")) {
    runNear(getppid);
  } else if (!strcmp(mode, "near-clock")) {
    runNear(decideByTheClock);
  } else if (!strcmp(mode, "count")) {
    caller(atol(argv[2]));
  } else if (!strcmp(mode, "family")) {
    // The child exists before any recorder comes.
    pid_t child = fork();
    if (child == 0)
      say("ready");
    getchar();
    oneOfTwo((void *)(long)child);
    wait(NULL);
  } else {
    return 2;
  }
  return 0;
}
