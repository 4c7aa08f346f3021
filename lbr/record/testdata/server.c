// server SOCKET answers each request of eight bytes with a hash of it, from a pool of
// threads that wait in epoll_wait. It treats any failed call as fatal, EINTR too.
#include "spend.h"

#include <stdint.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

static int listener, poller;

static long must(long result, const char *call) {
  if (result < 0) {
    perror(call);
    exit(1);
  }
  return result;
}

NOINLINE uint64_t answer(uint64_t x) {
  for (int i = 0; i < 50000; i++)
    x = x * 6364136223846793005u + (x >> 33) + 1;
  return x;
}

static void await(int operation, int socket) {
  struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.fd = socket};
  must(epoll_ctl(poller, operation, socket, &event), "epoll_ctl");
}

static void *serve(void *unused) {
  for (;;) {
    struct epoll_event event;
    must(epoll_wait(poller, &event, 1, -1), "epoll_wait");
    int socket = event.data.fd;
    uint64_t message;
    if (socket == listener) {
      await(EPOLL_CTL_ADD, must(accept(listener, NULL, NULL), "accept"));
    } else if (must(read(socket, &message, sizeof message), "read") == 0) {
      close(socket);
      continue;
    } else {
      message = answer(message);
      must(write(socket, &message, sizeof message), "write");
    }
    await(EPOLL_CTL_MOD, socket);
  }
}

int main(int argc, char **argv) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, argv[1], sizeof address.sun_path - 1);
  listener = must(socket(AF_UNIX, SOCK_STREAM, 0), "socket");
  must(bind(listener, (struct sockaddr *)&address, sizeof address), "bind");
  must(listen(listener, 64), "listen");
  poller = must(epoll_create1(0), "epoll_create1");
  await(EPOLL_CTL_ADD, listener);
  pthread_t thread;
  for (int i = 0; i < 16; i++)
    pthread_create(&thread, NULL, serve, NULL);
  say("ready");
  while (getchar() != EOF) {
  }
  say("undisturbed");
  return 0;
}
