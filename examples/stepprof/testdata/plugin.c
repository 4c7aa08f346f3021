// A library that app.c loads while it runs.
static volatile long sink;

void plugin(long rounds) {
  for (long i = 0; i < rounds; i++)
    sink += i;
}
