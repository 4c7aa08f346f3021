// With second.cc: functions that both files define, and some that nothing calls.
#include "shared.h"

volatile int total;

__attribute__((weak)) int twice_weak(int n) { return n ? 1 : 2; }
__attribute__((weak)) int overridden(int n) { return n ? 1 : 2; }
int never_called(int n) { return n ? clamp(n) : 3; }
static int local(int n) { return n & 1 ? 1 : 0; }

int main(int argc, char **) {
  Box<int> box{argc};
  for (int i = 0; i < 10 * argc; i++)
    total = total + clamp(i) + box.get() + twice_weak(i) + overridden(i) + second(i) + local(i);
  return 0;
}
