// watch MODE keeps busy until its input ends, and then says whether it was disturbed.
#include "spend.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

LOOP(busy)

static atomic_int isOver;

static void complain(const char *what) {
  printf("%s (errno %d)\n", what, errno);
  exit(1);
}

// waitOften runs and waits by turns, so that many stops come just as a wait begins.
static void *waitOften(void *number) {
  struct timespec moment = {0, 20000};
  struct timeval timeout = {0, 1};
  struct epoll_event event;
  int poller = epoll_create1(0), sockets[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
  setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  sigset_t none;
  sigemptyset(&none);
  char byte;
  for (long round = 0; !isOver; round++) {
    busy(round * 7919 % 20000);
    errno = 0;
    switch ((long)number) {
    case 0:
      epoll_wait(poller, &event, 1, 1);
      break;
    case 1:
      nanosleep(&moment, NULL);
      break;
    case 2:
      sigtimedwait(&none, NULL, &moment);
      break;
    case 3:
      recv(sockets[0], &byte, 1, 0);
      break;
    }
    if (errno == EINTR) {
      printf("thread %ld: ", (long)number);
      complain("a wait was interrupted");
    }
  }
  return NULL;
}

static _Thread_local volatile long traps, others;

static void count(int signal) {
  if (signal == SIGTRAP)
    traps++;
  else if (signal == SIGUSR1)
    others++;
  else
    complain(strsignal(signal));
}

// signalOften sends itself signals, and expects exactly those.
static void *signalOften(void *unused) {
  sigset_t mask, now;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR2);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  for (long round = 1; !isOver; round++) {
    busy(round * 7919 % 2000);
#ifdef __x86_64__
    __asm__ volatile("int3");
#else
    raise(SIGTRAP);
#endif
    raise(SIGTRAP);
    raise(SIGUSR1);
    if (traps != 2 * round || others != round)
      complain("a signal was lost or doubled");
    pthread_sigmask(SIG_SETMASK, NULL, &now);
    for (int signal = 1; signal < SIGRTMIN; signal++)
      if (sigismember(&now, signal) != sigismember(&mask, signal))
        complain("the mask has changed");
  }
  return NULL;
}

static void *spin(void *unused) {
  while (!isOver)
    busy(100000);
  return NULL;
}

static void *awaitEnd(void *unused) {
  say("ready");
  while (getchar() != EOF) {
  }
  isOver = 1;
  return NULL;
}

int main(int argc, char **argv) {
  const char *mode = argv[1];
  // Where Yama is on, this lets a recorder that is not an ancestor attach.
  prctl(PR_SET_PTRACER, getppid());
  if (!strcmp(mode, "undumpable"))
    prctl(PR_SET_DUMPABLE, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, awaitEnd, NULL);
  if (!strcmp(mode, "waits")) {
    inThreads(waitOften, 4);
  } else if (!strcmp(mode, "signals")) {
    struct sigaction action = {.sa_handler = count};
    for (int signal = 1; signal <= SIGRTMAX; signal++)
      sigaction(signal, &action, NULL);
    inThreads(signalOften, 2);
  } else {
    inThreads(spin, 2);
  }
  say("undisturbed");
  return 0;
}
