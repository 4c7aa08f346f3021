/* A kernel module with a section of each kind. It needs no kernel headers, and cannot be loaded. */
#define KEEP __attribute__((noinline))
#define IN(name) __attribute__((section(name), used))

#ifndef NAME
#define NAME "toy_disk"
#endif
#ifndef UNLOAD
#define UNLOAD " mod_unload"
#endif
IN(".modinfo") static const char info[] = "name=" NAME "\0vermagic=6.12.0-toy SMP" UNLOAD " ";
IN(".gnu.linkonce.this_module") char this_module[64] = {1};

unsigned kernel_copy(unsigned x);
__attribute__((noreturn)) void panic(const char *why);

static volatile unsigned state;

static unsigned scramble(unsigned x) { /* inlined */
  for (unsigned i = x & 3; i > 0; i--)
    x = x * 31 + state;
  return x;
}

KEEP unsigned toy_control(unsigned command) { /* has a jump table */
  switch (command) {
  case 0: state += 3; break;
  case 1: state ^= 5; break;
  case 2: state *= 7; break;
  case 3: state <<= 1; break;
  case 4: state -= 11; break;
  case 5: state |= 64; break;
  case 6: state /= 13; break;
  case 7: state &= 99; break;
  case 8: state = ~state; break;
  case 9: state %= 17; break;
  }
  return state;
}

IN(".init.text") KEEP unsigned toy_init(void) { return toy_control(state) + 1; }

IN(".exit.text") KEEP void toy_exit(void) { state = scramble(state); }

IN(".text.unlikely") KEEP unsigned toy_fail(unsigned x) {
  if (x == 77)
    panic("toy");
  return x + state;
}

IN(".noinstr.text") __attribute__((aligned(64))) KEEP unsigned toy_poll(unsigned x) { return x ^ state; }

KEEP unsigned toy_read(unsigned x) {
#ifdef REBUILT
  state = state * 1000003 + x / 7;
#endif
  x = kernel_copy(scramble(x));
  if (x & 16)
    x = toy_fail(x);
  return toy_poll(x) + 1;
}
