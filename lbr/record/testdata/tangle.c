// tangle MODE COUNT has threads that depend on one another in ways that a tracer can block.
#include "spend.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

LOOP(busy)

enum { workers = 4, noUserfaultfd = 77 };

static long count;

static void *napOften(void *unused) {
  for (;;) {
    busy(2000);
    usleep(50);
  }
}

// restart makes an exec while other threads run, as a server does to reload itself.
static void restart(char *self) {
  pthread_t thread;
  for (int i = 0; i < workers; i++)
    pthread_create(&thread, NULL, napOften, NULL);
  busy(2000000);
  char left[32];
  snprintf(left, sizeof left, "%ld", count - 1);
  execl(self, self, "restart", left, NULL);
  abort();
}

static int faults;

static void *servePages(void *unused) {
  struct uffd_msg fault;
  for (;;) {
    if (read(faults, &fault, sizeof fault) != sizeof fault)
      continue;
    busy(20000);
    struct uffdio_zeropage page = {.range = {fault.arg.pagefault.address, getpagesize()}};
    ioctl(faults, UFFDIO_ZEROPAGE, &page);
  }
}

static void *usePages(void *unused) {
  size_t size = 64 * getpagesize();
  volatile char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct uffdio_register served = {.range = {(long)pages, size}, .mode = UFFDIO_REGISTER_MODE_MISSING};
  ioctl(faults, UFFDIO_REGISTER, &served);
  for (long round = 0; round < count; round++) {
    for (size_t at = 0; at < size; at += getpagesize())
      busy(100 + pages[at]);
    madvise((void *)pages, size, MADV_DONTNEED);
  }
  return NULL;
}

int main(int argc, char **argv) {
  count = atol(argv[2]);
  if (!strcmp(argv[1], "restart") && count > 0)
    restart(argv[0]);
  if (!strcmp(argv[1], "pages")) {
    struct uffdio_api api = {.api = UFFD_API};
    faults = syscall(SYS_userfaultfd, 0);
    if (faults < 0 || ioctl(faults, UFFDIO_API, &api) != 0)
      return noUserfaultfd;
    pthread_t thread;
    pthread_create(&thread, NULL, servePages, NULL);
    inThreads(usePages, workers);
  }
  return 0;
}
