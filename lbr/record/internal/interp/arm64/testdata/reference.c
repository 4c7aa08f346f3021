// Runs a few instructions at a time for the tests, under qemu-user.
//
// It writes a struct machine. Then, for each struct snapshot that it reads, it runs
// the code until a signal comes, and writes the snapshot as the signal found it.
// All of that happens in the signal's handler, whose context has every register.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

// These and the two structs are repeated in snapshot_test.go.
#define CODE 0x300000000ul
#define LITERAL_REACH 0x101000ul
#define LITERAL_FACTOR 0x9e3779b97f4a7c15ul
#define DATA 0x340000000ul
#define PAGE 4096ul
#define WINDOW (DATA + PAGE - sizeof snapshot.window / 2)

struct machine {
  uint64_t dczid, thread_pointer, signature_mask, vector_length;
};

static struct snapshot {
  uint64_t x[31], sp, pc, nzcv, fpcr, signal;
  uint8_t v[32][16];
  uint8_t window[1024];
  uint32_t code[8];
} snapshot;

static void send(const void *data, ssize_t size) {
  if (write(1, data, size) != size)
    _exit(1);
}

static void receive(void *data, size_t size) {
  while (size > 0) {
    ssize_t n = read(0, data, size);
    if (n <= 0)
      _exit(n != 0);
    data = (char *)data + n;
    size -= n;
  }
}

// With SVE, the return from a handler takes the vectors from another record of the context.
static void set_scalable_vectors(struct _aarch64_ctx *record) {
  while (record->magic != 0 && record->magic != SVE_MAGIC)
    record = (struct _aarch64_ctx *)((char *)record + record->size);
  if (record->magic == 0)
    return;
  size_t quadwords = sve_vq_from_vl(((struct sve_context *)record)->vl);
  for (int i = 0; i < 32; i++)
    memcpy((char *)record + SVE_SIG_ZREG_OFFSET(quadwords, i), snapshot.v[i], sizeof snapshot.v[i]);
}

static void on_signal(int signal, siginfo_t *info, void *context) {
  mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
  struct fpsimd_context *vectors = (struct fpsimd_context *)registers->__reserved;
  if (signal != SIGUSR1) {
    memcpy(snapshot.x, registers->regs, sizeof snapshot.x);
    memcpy(snapshot.v, vectors->vregs, sizeof snapshot.v);
    memcpy(snapshot.window, (void *)WINDOW, sizeof snapshot.window);
    snapshot.sp = registers->sp;
    snapshot.pc = registers->pc;
    snapshot.nzcv = registers->pstate & 0xf0000000;
    snapshot.fpcr = vectors->fpcr;
    snapshot.signal = signal;
    send(&snapshot, sizeof snapshot);
  }
  receive(&snapshot, sizeof snapshot);
  memcpy(registers->regs, snapshot.x, sizeof snapshot.x);
  memcpy(vectors->vregs, snapshot.v, sizeof snapshot.v);
  memcpy((void *)WINDOW, snapshot.window, sizeof snapshot.window);
  memcpy((void *)CODE, snapshot.code, sizeof snapshot.code);
  __builtin___clear_cache((char *)CODE, (char *)CODE + sizeof snapshot.code);
  registers->sp = snapshot.sp;
  registers->pc = snapshot.pc;
  registers->pstate = snapshot.nzcv;
  vectors->fpcr = snapshot.fpcr;
  set_scalable_vectors(&vectors->head);
}

static void map(uint64_t addr, size_t size, int protection) {
  if (mmap((void *)addr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
    _exit(1);
}

static struct machine describe(void) {
  const uint64_t address_bits = (1ul << 55) - 1;
  struct machine machine;
  __asm__("mrs %0, dczid_el0" : "=r"(machine.dczid));
  __asm__("mrs %0, tpidr_el0" : "=r"(machine.thread_pointer));
  uint64_t stripped;
  __asm__("mov x30, %1; xpaclri; mov %0, x30" : "=r"(stripped) : "r"(address_bits) : "x30");
  machine.signature_mask = address_bits ^ stripped;
  int length = prctl(PR_SVE_GET_VL);
  machine.vector_length = length < 0 ? 0 : length & PR_SVE_VL_LEN_MASK;
  return machine;
}

int main(void) {
  map(CODE - LITERAL_REACH, 2 * LITERAL_REACH, PROT_READ | PROT_WRITE);
  for (uint64_t addr = CODE - LITERAL_REACH; addr < CODE + LITERAL_REACH; addr += 8)
    *(uint64_t *)addr = addr * LITERAL_FACTOR;
  // The rest of this page is zeros, which are undefined instructions.
  map(CODE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
  map(DATA, 2 * PAGE, PROT_READ | PROT_WRITE);

  static char stack[1 << 17];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  const int signals[] = {SIGUSR1, SIGILL, SIGTRAP, SIGSEGV, SIGBUS};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    sigaction(signals[i], &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);

  struct machine machine = describe();
  send(&machine, sizeof machine);
  raise(SIGUSR1);
  return 1;
}
