// Writes the runtime address of probe() as a comment, and then its own maps.
// With an argument, it first moves the page of probe() onto anonymous memory,
// as programs do that put their text on huge pages.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The padding keeps probe() in a page of its own, inside the text.
__asm__(".text\n.fill 0x20000\n.globl probe\nprobe: ret\n.fill 0x20000");
__attribute__((visibility("hidden"))) void probe(void);

int run(int move) {
  if (move) {
    size_t size = sysconf(_SC_PAGESIZE);
    void *page = (void *)((uintptr_t)probe & -size);
    void *copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED || mprotect(memcpy(copy, page, size), size, PROT_READ | PROT_EXEC) ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page) == MAP_FAILED)
      return 1;
  }
  printf("# %p\n", (void *)probe);
  FILE *maps = fopen("/proc/self/smaps", "r");
  if (!maps) return 1;
  for (int c; (c = getc(maps)) != EOF;) putchar(c);
  return 0;
}
