// What the test programs share: a way to spend a known amount of CPU time in a function.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

// LOOP defines a function. All that it defines take the same time for each branch.
#define LOOP(name)                                                                                 \
  NOINLINE void name(long rounds) {                                                                \
    for (volatile long i = 0; i < rounds; i++) {                                                   \
    }                                                                                              \
  }

static inline double milliseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// spend calls a function until this thread has used so much more CPU time. It asks for the time
// seldom, since on a busy machine that call is where a thread is preempted.
static NOINLINE void spend(void (*loop)(long), double time) {
  const long leastRounds = 100000;
  double began = milliseconds(CLOCK_THREAD_CPUTIME_ID);
  double spent = 0;
  long done = 0;
  while (spent < time) {
    // Each call takes about a quarter of what is left.
    long rounds = leastRounds;
    if (spent > 0)
      rounds += done / spent * (time - spent) / 4;
    loop(rounds);
    done += rounds;
    spent = milliseconds(CLOCK_THREAD_CPUTIME_ID) - began;
  }
}

// say prints a line for the test, at once.
static inline void say(const char *line) {
  puts(line);
  fflush(stdout);
}

// inThreads runs a function in many threads, each with its number, and waits for them.
static inline void inThreads(void *(*run)(void *), long count) {
  pthread_t threads[count];
  for (long i = 0; i < count; i++)
    pthread_create(&threads[i], NULL, run, (void *)i);
  for (long i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
}
