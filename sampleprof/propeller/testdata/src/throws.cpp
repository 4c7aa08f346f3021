// Calls that end their blocks, and landing pads that run or do not.
#define KEEP extern "C" __attribute__((noinline))

volatile int sink;

struct Guard {
  int value;
  ~Guard() { sink = value; }
};

KEEP void may_throw(int n) {
  if (n < 0) throw n;
  sink = n;
}

// Nothing is thrown here.
KEEP void calm(int n) {
  Guard outer{1};
  may_throw(n);
  Guard inner{2};
  may_throw(n + 1);
}

// One of its two pads runs.
KEEP void stormy(int n) {
  try {
    may_throw(n);
  } catch (...) {
    sink = 3;
  }
  try {
    may_throw(n % 50 - 1);
  } catch (...) {
    sink = sink + 4;
  }
}

int main() {
  for (int n = 0; n < 100; n++) {
    calm(n);
    stormy(n);
  }
  return sink;
}
