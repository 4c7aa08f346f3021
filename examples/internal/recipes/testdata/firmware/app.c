/* Of 1000 readings, 125 are alarms and none is a fault. */
volatile unsigned readings = 1000, alarms, faults;

__attribute__((noinline)) static void fault(void) {
  faults++;
}

__attribute__((noinline)) void handle(unsigned reading) {
  if (reading % 8 == 0)
    alarms++;
  if (reading > 5000)
    fault();
}

int main(void) {
  for (unsigned i = 0; i < readings; i++)
    handle(i);
  return alarms != 125;
}
