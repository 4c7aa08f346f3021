static unsigned common(unsigned x) {
  return x * 2654435761u + 1;
}

static unsigned rare(unsigned x) {
  return x ^ (x >> 7);
}

unsigned (*volatile steps[2])(unsigned) = {common, rare};
